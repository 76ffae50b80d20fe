"""Change the code in hundreds of small ways, with mutmut, and count the changes that tests notice.

`make mutation` runs this for every part. To run one, name it: `python tests/mutation_check.py
journal`. The changes that no test noticed are written to build/mutation/PART/survivors.diff.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
LEAST_KILLED = 0.85
# Each part's code, and the quick tests that have to notice a change in it.
PARTS = {
    "detection": ("ethanose/detection", ["tests/detection"]),
    "journal": ("ethanose/unit/journal", ["tests/journal"]),
}


def lay_out(folder, code, tests):
    """mutmut finds a module by its path, so the package is copied out of host/."""
    shutil.rmtree(folder, ignore_errors=True)
    copies = {"host/ethanose": "ethanose", "models": "ethanose/models", "tests": "tests"}
    for source, target in copies.items():
        shutil.copytree(
            ROOT / source, folder / target, ignore=shutil.ignore_patterns("__pycache__")
        )
    settings = {
        "source_paths": ["ethanose"],
        "only_mutate": [f"{code}/*"],
        "pytest_add_cli_args_test_selection": tests,
        # SQL means the same in either case, and so does a message.
        "disable_mutation_types": ["string.lower", "string.upper"],
        "use_git_change_detection": False,
    }
    lines = [f"{name} = {json.dumps(value)}" for name, value in settings.items()]
    project = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    (folder / "pyproject.toml").write_text("\n".join([project, "[tool.mutmut]", *lines]), "utf-8")


def share_killed(part):
    folder = ROOT / "build/mutation" / part
    lay_out(folder, *PARTS[part])
    env = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

    def python(*words, **how):
        return subprocess.run([sys.executable, *words], cwd=folder, env=env, check=True, **how)

    python("-m", "mutmut", "run")
    python("-m", "mutmut", "export-cicd-stats", capture_output=True)
    counts = json.loads((folder / "mutants/mutmut-cicd-stats.json").read_bytes())
    results = python("-m", "mutmut", "results", capture_output=True, text=True).stdout
    survivors = [line.split(":")[0].strip() for line in results.splitlines() if "survived" in line]
    # One process shows them all, since starting mutmut for each would take minutes.
    show = "import sys, mutmut.__main__ as m\nfor name in sys.argv[1:]: m.show.callback(name)"
    with (folder / "survivors.diff").open("wb") as diff:
        python("-c", show, *survivors, stdout=diff)
    killed = counts["killed"] + counts["timeout"]
    print(f"{part}: {killed} of {counts['total']} killed; the rest are in {diff.name}")
    return killed / counts["total"]


if __name__ == "__main__":
    weak = [part for part in sys.argv[1:] or PARTS if share_killed(part) < LEAST_KILLED]
    sys.exit(f"under {LEAST_KILLED:.0%} killed: {', '.join(weak)}" if weak else 0)
