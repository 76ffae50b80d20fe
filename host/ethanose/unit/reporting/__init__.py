"""Turning what the unit senses into messages. Nothing here touches the disk or the network."""
