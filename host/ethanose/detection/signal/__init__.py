"""From raw readings to the statistics of each window."""
