"""An MQTT subscriber with a web page."""
