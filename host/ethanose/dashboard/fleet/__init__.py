"""The present: every unit as it was last heard, and which of them need attention."""
