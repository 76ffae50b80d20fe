"""What the unit keeps on disk: alerts, raw samples and what it has learned."""
