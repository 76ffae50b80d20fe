"""Install Ethanose outside the checkout as a user would, and run its main job from there.

`make install-check` runs this. It needs git, uv (in the `dev` extra) and the package index. Both
installs are of the working tree as it stands, committed or not. One takes the newest version of
each library, and the other the lowest that pyproject.toml allows.
"""

import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars

from support.destinations import Webhook, notify_file

ROOT = Path(__file__).resolve().parents[1]
PYTHONS = "3.11", "3.13"
PLATFORMS = "x86_64-pc-windows-msvc", "aarch64-apple-darwin", "aarch64-manylinux_2_36"  # Bookworm
UV = sys.executable, "-m", "uv", "--quiet"
LOWEST = "--resolution", "lowest-direct", "--requirement"
# uv has its own list of authorities, which lacks that of a company's package mirror.
ENVIRONMENT = {"UV_SYSTEM_CERTS": "1", **os.environ, "OMP_NUM_THREADS": "1", "PYTHONPATH": ""}


def attempt(*words, cwd=None):
    words = [str(word) for word in words]
    return subprocess.run(
        words, cwd=cwd, env=ENVIRONMENT, capture_output=True, encoding="utf-8", timeout=900
    )


def run(*words, cwd=None):
    done = attempt(*words, cwd=cwd)
    require(done.returncode == 0, f"{' '.join(done.args)}\n{done.stdout}{done.stderr}")
    return done.stdout


def require(condition, complaint):
    if not condition:
        sys.exit(f"FAILED: {complaint}")


def pythons(version, scratch):
    """Where this release of Python may be, the cheapest first."""
    if sys.version.startswith(f"{version}."):
        yield sys.executable
    yield shutil.which(f"python{version}")
    yield attempt(*UV, "python", "find", "--no-project", version).stdout.strip()
    if shutil.which("pyenv"):
        yield Path(attempt("pyenv", "prefix", version).stdout.strip(), "bin", f"python{version}")
    if shutil.which("micromamba"):
        prefix = scratch / f"python{version}"
        attempt("micromamba", "create", "-yp", prefix, "-c", "conda-forge", f"python={version}")
        yield prefix / "bin" / "python"


def find_python(version, scratch):
    for python in pythons(version, scratch):
        # A pyenv shim is on PATH even where it has nothing to run.
        if python and shutil.which(python) and attempt(python, "--version").returncode == 0:
            return python
    print(f"NOT TRIED: Python {version} was not found, so this Python takes its place")
    return sys.executable


def commit_copy(repository):
    """Make a repository of the files that a commit of everything would hold."""
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name)
    git = "git", "-c", "user.name=check", "-c", "user.email=", "-c", "commit.gpgsign=false"
    for step in ["init"], ["add", "."], ["commit", "--no-verify", "-m", "The working tree"]:
        run(*git, *step, cwd=repository)


def build_wheel(repository, folder):
    """Built from the source distribution, so that what that lacks is missed too."""
    run(*UV, "build", "--out-dir", folder, repository)
    (wheel,) = folder.glob("*.whl")
    sources = run("git", "ls-files", "host", "models", cwd=repository).splitlines()
    wanted = {
        name.removeprefix("host/") if name.startswith("host/") else f"ethanose/{name}"
        for name in sources
    }
    with zipfile.ZipFile(wheel) as archive:
        missing = wanted - set(archive.namelist())
    require(not missing, f"the wheel lacks {sorted(missing)}; see [tool.setuptools]")
    print(f"ok: the wheel holds all {len(wanted)} modules and data files")
    return wheel


def write_workbook(recording, path):
    polars.read_csv(recording).select("time_s", "^ch.$").write_excel(path)


def check_setup(shell, folder):
    """Its test alert loads Apprise, which nothing else here does."""
    with Webhook().start() as phone:
        options = f"--notify-file {notify_file(folder, phone).name} --state-dir unit --yes"
        shell(f"ethanose setup --source mock --config unit.toml {options}")
        require(phone.got, "the test alert of `ethanose setup` did not arrive")


def check_install(kind, requirements, python, folder):
    run(*UV, "venv", "--python", python, folder / "venv")
    run(*UV, "pip", "install", "--python", folder / "venv", *requirements)
    scripts = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")

    def shell(line):
        program, *words = line.split()
        return run(scripts / program, *words, cwd=folder)

    shell("ethanose --help")
    shell("ethanose simulate --out drives --drives 6")
    shell("train-ga drives --out trained.json --searches 10 --jobs 1")
    require((folder / "trained.html").is_file(), "train-ga wrote no report")
    shell("ethanose simulate clean --seed 7 --out clean.csv")
    shell("ethanose simulate open-drink --seed 8 --out drink.csv")
    shell("ethanose calibrate clean.csv --out calibrated.json")
    for model in "trained.json", "calibrated.json":
        lines = shell(f"ethanose replay clean.csv drink.csv --model {model} --json").splitlines()
        alerted = {each["file"] for each in map(json.loads, lines) if each["state"] == "alcohol"}
        require(alerted == {"drink.csv"}, f"{model} alerts on {alerted}, not on the drink alone")
    write_workbook(folder / "clean.csv", folder / "clean.xlsx")
    require("clear" in shell("ethanose replay clean.xlsx"), "a workbook is not read")
    check_setup(shell, folder)
    require('"kind":"raised"' in shell("ethanose demo --speed 100"), "the demo showed no alert")

    for source in "watch", "gait", "driving":
        done = attempt(scripts / "ethanose", source, "train", ".", "--out", "model", cwd=folder)
        said = (done.stdout + done.stderr).strip()
        clear = done.returncode == 1 and "[impairment]" in said and "\n" not in said
        require(clear, f"without its extra, `ethanose {source} train` says:\n{said}")
    print(f"ok: the main job runs from {kind} on {shell('python --version').strip()}")


def check_resolves(repository, platform, version):
    options = f"--python-platform {platform} --python-version {version} --only-binary :all:"
    extras = "--extra impairment --extra dask"
    run(*UV, "pip", "compile", "pyproject.toml", *f"{options} {extras}".split(), cwd=repository)
    print(f"ok: the dependencies resolve to wheels for {platform} on Python {version}")


def main():
    with tempfile.TemporaryDirectory(prefix="ethanose-install-") as name:
        scratch = Path(name)
        repository = scratch / "repository"
        commit_copy(repository)
        wheel = build_wheel(repository, scratch / "dist")
        ways = {
            "a wheel with the lowest versions": [wheel, *LOWEST, repository / "pyproject.toml"],
            "a git URL": [f"git+{repository.as_uri()}"],
        }
        with ThreadPoolExecutor(len(ways)) as pool:
            checks = [
                pool.submit(check_install, *way, find_python(version, scratch), scratch / version)
                for way, version in zip(ways.items(), PYTHONS, strict=True)
            ]
            for platform, version in itertools.product(PLATFORMS, PYTHONS):
                check_resolves(repository, platform, version)
            for check in checks:
                check.result()


if __name__ == "__main__":
    main()
