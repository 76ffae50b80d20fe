"""What several benchmarks set up before they measure. It builds on the tests' support/ folder."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))
