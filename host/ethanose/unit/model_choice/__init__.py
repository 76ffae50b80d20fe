"""Which model the unit uses: the one in its settings, or one that its owner has sent."""
