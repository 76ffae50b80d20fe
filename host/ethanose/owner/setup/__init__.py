"""`ethanose setup`: finding the sensors, writing the settings, and sending a test alert."""
