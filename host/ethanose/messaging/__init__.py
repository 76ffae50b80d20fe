"""Topics, payloads and the MQTT client."""
