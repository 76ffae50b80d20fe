"""Measures a drive. An indicator is one number about it, such as the mean speed."""

# The sources that a model may read, and the second way to use both: ask each, and fuse the answers.
VEHICLE, CAMERA, BOTH = "vehicle", "camera", "data fusion"
INTERPRETATIONS = "interpretation fusion"
