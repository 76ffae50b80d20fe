"""The shipped models, installed as `ethanose.models`."""
