"""Trying a model on a planted exposure, in a process of its own.

The trial takes memory that the unit would never get back, and a strange model could make it take
any amount of time. The child reads the model from its input, and exits with 0 if it passes.
"""

import subprocess
import sys

import msgspec

from ethanose.detection import Model
from ethanose.errors import EthanoseError

PATIENCE_S = 120.0
_MISSED = 3  # Python itself exits with 1 or 2


def passes_trial(model: Model) -> bool:
    command, content = [sys.executable, "-P", "-m", __name__], msgspec.json.encode(model)
    try:
        done = subprocess.run(command, input=content, capture_output=True, timeout=PATIENCE_S)
    except subprocess.TimeoutExpired:
        raise EthanoseError(f"trying the model took over {PATIENCE_S:.0f} s") from None
    if done.returncode not in (0, _MISSED):
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise EthanoseError(f"the model could not be tried ({cause or done.returncode})")
    return done.returncode == 0


if __name__ == "__main__":
    from ethanose.calibration.self_test import catches_planted

    candidate = msgspec.json.decode(sys.stdin.buffer.read(), type=Model)
    sys.exit(0 if catches_planted(candidate) else _MISSED)
