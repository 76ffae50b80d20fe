"""The error that users are meant to read."""


class EthanoseError(ValueError):
    """Bad input or a failed job. Its message is one line: the file, the cause and the cure."""
