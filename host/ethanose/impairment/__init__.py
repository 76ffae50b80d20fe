"""The driver's side: watch, gait, driving, gaze and their fusion."""
