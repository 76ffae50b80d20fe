"""Wall time and peak memory of every command and public function, on a small and a large input.

    python benchmarks/commands.py [NAME ...]      such as: replay "watch score" Detector

Each job runs in a new process. A command's time includes its start; a function's does not.
Memory is the most that the job and its workers held together. Every input is simulated afresh,
from a seed that nothing was tuned on. Needs the `dev` and `impairment` extras.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Thread

import psutil

from ethanose.demo.broker import embedded_broker

SEED = 7919
CAR = f"--car {SEED} --seed {SEED}"
BROKER = "--broker BROKER --mqtt-version 3.1.1"
PEOPLE = f"--seed {SEED} --people"


@dataclass(frozen=True)
class Job:
    """`makes` is a file that other jobs name. A server is timed `until` it prints that."""

    name: str
    size: str
    words: str = ""
    makes: str = ""
    until: str = ""
    most_s: float | None = None
    most_mb: float | None = None

    def command(self, broker):
        words = shlex.split(f"{self.name} {self.words}".replace("BROKER", broker))
        if words[0] == "train-ga":
            words[0] = "train"
        return [sys.executable, "-m", "ethanose", *words]


@dataclass(frozen=True)
class Call(Job):
    """`words` is the call, after `setup`. An untimed first call, with n = `warm`, compiles."""

    setup: str = ""
    n: int = 0
    warm: int = 0

    def command(self, broker):
        script = f"""
import timeit, numpy as np, ethanose
from ethanose.simulation import simulate
rng = np.random.default_rng({SEED})
for n in {self.warm}, {self.n}:
    {self.setup}
    took_s = timeit.timeit({self.words!r}, number=1, globals=globals())
print(took_s)"""
        return [sys.executable, "-c", script]


def each(name, words, sizes, makes=""):
    """A job for each size, with `{}` standing for its key."""
    return [Job(name, size, words.format(key), makes.format(key)) for key, size in sizes.items()]


def calls(name, call, setup, sizes):
    return [Call(name, size, call, setup=setup, n=n, warm=min(sizes)) for n, size in sizes.items()]


DRIVES = {30: "half an hour", 1440: "24 hours"}
SETS = {8: "8 half-hour drives", 100: "100 half-hour drives"}
SAMPLES = {1800: "half an hour", 86_400: "24 hours"}
TABLES = {300: "300 x 20", 3000: "3,000 x 20"}
AIR = f"air = simulate('open-drink', {SEED}, {SEED}, n)"
TABLE = "X = rng.normal(size=(n, 20)); y = X[:, :3].sum(axis=1) + rng.normal(size=n) > 0"


def driver(source, lasting=""):
    """Both studies are trained on. Only the small one is evaluated: each person adds a fold."""
    sizes = {people: f"{people} people x 3{lasting}" for people in (5, 50)}
    named = {people: f"{source}, {size}" for people, size in sizes.items()}
    study = f"{source}{{0}}"
    return [
        *each(
            "study simulate", f"{study} --source {source} {PEOPLE} {{0}} --minutes 4", named, study
        ),
        *each(f"{source} train", f"{study} --out {study}.model", sizes, f"{study}.model"),
        Job(f"{source} evaluate", sizes[5], f"{source}5 --report {source}.html"),
    ]


JOBS = [
    Job("--help", "", most_s=0.2),
    Job("train-ga --help", "", most_s=0.2),
    *each("simulate", f"open-drink {CAR} --minutes {{0}} --out {{0}}.csv", DRIVES, "{}.csv"),
    *each("simulate", f"{CAR} --drives {{0}} --out drives{{0}}", SETS, "drives{}"),
    Job("simulate", "the paper's 4 half-hour drives", f"{CAR} --paper --out paper", "paper"),
    *each("import", "{0}.csv --out imported{0}.csv --plot {0}.html", DRIVES),
    Job("train-ga", "the paper's 4 half-hour drives", "paper --out paper.json", most_s=60),
    Job("train-ga", SETS[8], "drives8 --out 8.json", "8.json"),
    Job("train-ga", SETS[100], "drives100 --out 100.json", most_s=300, most_mb=1000),
    Job("replay", DRIVES[30], "30.csv --model 8.json"),
    Job("replay", DRIVES[1440], "1440.csv --model 8.json", most_s=5),
    Job("replay", f"{DRIVES[1440]}, as JSON", "1440.csv --model 8.json --json", most_s=5),
    *each("simulate", f"clean {CAR} --minutes {{0}} --out clean{{0}}.csv", DRIVES, "clean{}.csv"),
    *each("calibrate", "clean{0}.csv --out clean{0}.json", DRIVES),
    Job("train-ga", f"{SETS[8]}, with --compare", "drives8 --out new.json --compare 8.json"),
    Job("evaluate", f"{SETS[8]}, with --plant", "drives8 --model 8.json --plant 1.6"),
    Job("evaluate", SETS[8], "drives8"),
    Job("evaluate", f"{SETS[100]}, after training on 8", "drives100 --train drives8"),
    Job("record", "half an hour, unpaced", "clean --source mock --speed inf --state-dir none"),
    Job("doctor", "mock sensors", f"--source mock --state-dir none --unit-id doctor {BROKER}"),
    Job("run", "start", "--source mock --state-dir started", until="has begun"),
    *each(
        "run",
        "--source mock:{0}.csv --model 8.json --speed inf --state-dir unit{0}",
        {minutes: f"{size}, unpaced" for minutes, size in DRIVES.items()},
        "unit{}",
    ),
    *each("export", "last --state-dir unit{0} --out exported{0}.csv", DRIVES),
    Job("dashboard", "start", f"{BROKER} --port 0 --state-dir page", until="is at"),
    Job("fuse", "start", BROKER, until="Waiting"),
    Job("demo", "start, with training", until="http://"),
    *driver("watch", " drives of 4 minutes"),
    Job("watch train", "CNN, 5 people x 3 drives of 4 minutes", "watch5 --method cnn --out cnn"),
    *driver("gait", " walks, 4 devices"),
    *driver("driving", " drives of 4 minutes"),
    Job("study simulate", "all, 2 people x 3 hours", f"long {PEOPLE} 2 --minutes 60", "long"),
    *each("study check", "watch{}", {5: "5 people", 50: "50 people"}),
    *each(
        "watch score",
        "{0}/watch/p01/severe --sober {0}/watch/p01/sober --model watch5.model",
        {"watch5": "4 minutes", "long": "an hour"},
    ),
    Job(
        "gait score", "two walks", "gait5/gait/p01/sober gait5/gait/p01/severe --model gait5.model"
    ),
    *each(
        "driving score",
        "{}/driving/p01/severe --model driving5.model",
        {"driving5": "4 minutes", "long": "an hour"},
    ),
    *calls("load_model", "ethanose.load_model()", "pass", {1: "the shipped model"}),
    *calls("simulation.simulate", AIR, "pass", SAMPLES),
    *calls(
        "read_recording",
        "ethanose.read_recording('air.csv')",
        "from ethanose.recordings.writer import write_recording; from pathlib import Path; "
        f"{AIR}; write_recording(Path('air.csv'), air)",
        SAMPLES,
    ),
    *calls(
        "Detector.feed",
        "ethanose.Detector(model).feed(air.samples)",
        f"{AIR}; model = ethanose.load_model('8.json')",
        SAMPLES,
    ),
    *calls(
        "subset_scores",
        "ethanose.subset_scores(X, y, subsets, 3)",
        f"{TABLE}; subsets = [rng.permutation(20)[:5] for _ in range(20)]",
        {n: f"20 subsets of {size}" for n, size in TABLES.items()},
    ),
    *calls(
        "GeneticSelector.fit", "ethanose.GeneticSelector(random_state=0).fit(X, y)", TABLE, TABLES
    ),
    *calls(
        "watch.window_features",
        "window_features(x)",
        "from ethanose.impairment.watch import window_features; x = rng.normal(size=n)",
        {4500: "4,500 samples", 45_000: "45,000 samples"},
    ),
    *calls(
        "gaze.label_samples",
        "label_samples(np.arange(n) / 500, *gaze)",
        "from ethanose.impairment.gaze import label_samples; "
        "gaze = rng.normal(0, 5, (2, n // 150)).repeat(150, 1) + rng.normal(0, 0.02, (2, n))",
        {180_000: "6 minutes at 500 Hz", 1_800_000: "an hour at 500 Hz"},
    ),
]


def watch_memory(process, peaks_mb):
    with suppress(psutil.Error):
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):  # a worker may end between the two looks
                family = [process, *process.children(recursive=True)]
                peaks_mb.append(sum(each.memory_info().rss for each in family) / 1e6)
            time.sleep(0.01 if len(peaks_mb) < 100 else 0.05)


def measure(job, folder, broker):
    """Seconds and MB."""
    began, peaks_mb, said = time.perf_counter(), [0.0], []
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    env = os.environ | {"PYTHONIOENCODING": "utf-8"}
    with psutil.Popen(job.command(broker), cwd=folder, env=env, encoding="utf-8", **pipes) as child:
        Thread(target=watch_memory, args=(child, peaks_mb), daemon=True).start()
        for line in child.stdout:
            said.append(line)
            if job.until and job.until in line:
                took_s = time.perf_counter() - began
                child.terminate()
                child.communicate()
                return took_s, max(peaks_mb)
        child.communicate()
        if child.returncode or job.until:
            sys.exit(f"{job.name} ({job.size}) failed:\n{''.join(said[-20:])}")
    return float(said[-1]) if isinstance(job, Call) else time.perf_counter() - began, max(peaks_mb)


def with_inputs(jobs):
    """The jobs in order, after those that make what they name."""
    needed = list(jobs)
    for job in reversed(JOBS):
        named = " ".join(f"{each.words} {getattr(each, 'setup', '')}" for each in needed)
        if job.makes in re.findall(r"[\w.]+", named):
            needed.append(job)
    return [job for job in JOBS if job in needed]


def floor(job, took_s, peak_mb):
    limits = [(took_s, job.most_s, "s"), (peak_mb, job.most_mb, "MB")]
    return ", ".join(
        f"{most:,g} {unit}: {'met' if found < most else 'MISSED'}"
        for found, most, unit in limits
        if most
    )


def main(names):
    wanted = [job for job in JOBS if not names or job.name.startswith(tuple(names))]
    if not wanted:
        sys.exit(f"Choose from: {', '.join(dict.fromkeys(job.name for job in JOBS))}")
    print("| Job | Input | Seconds | Peak MB | Must be under |\n| --- | --- | ---: | ---: | --- |")
    with tempfile.TemporaryDirectory() as scratch, embedded_broker() as broker:
        for job in with_inputs(wanted):
            took_s, peak_mb = measure(job, Path(scratch), broker.url)
            if job in wanted:
                cells = f"`{job.name}`", job.size, f"{took_s:.3g}", f"{peak_mb:,.0f}"
                print("|", " | ".join([*cells, floor(job, took_s, peak_mb)]), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
