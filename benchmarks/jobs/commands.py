"""Every command, on a small and a large input. A job comes after those that make its input."""

import shlex
from pathlib import Path

from jobs.kinds import SEED, Job, Preparation, each

CAR = f"--car {SEED} --seed {SEED}"
BROKER = "--broker BROKER_URL --mqtt-version 3.1.1"
PEOPLE = f"--seed {SEED} --people"
SHIPPED = Path(__file__).resolve().parents[2] / "broker"
DRIVES = {30: "half an hour", 1440: "24 hours"}
SETS = {8: "8 half-hour drives", 100: "100 half-hour drives"}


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


def notify(count):
    file, urls = f"notify{count}.txt", "".join(f"WEBHOOK_URL/{n}\n" for n in range(count))
    return [
        Preparation(file, f"Path({file!r}).write_text({urls!r}, 'utf-8')"),
        Job("notify test", f"{count} webhooks", file),
    ]


def server(cars, alerts):
    """The server's files are under a scratch root, so these need no sudo."""
    root, names = f"server{cars}", " ".join(f"van-{number}" for number in range(cars))

    def job(name, size, words="", makes=""):
        return Job(f"server {name}", size, words, makes, group_options=f"--root {root}")

    history = f"history{cars}"
    return [
        job("configure", "a new server", f"{shlex.quote(str(SHIPPED))} 127.0.0.1", root),
        job("add", f"{cars:,} cars at once", f"{names} --out cars{cars}", root),
        job("add", f"one more than {cars:,} cars", f"spare --out cars{cars}"),
        job("add-subscriber", f"{cars:,} cars", "reader"),
        job("list", f"{cars:,} cars"),
        job("remove", f"one of {cars:,} cars", "van-7"),
        Preparation(
            f"{history}.tgz",
            "from rigs.history import fill_history; "
            f"fill_history(Path('{root}/var/lib/ethanose-server'), {alerts})",
        ),
        job("backup", f"{cars:,} cars and {alerts:,} alerts", f"{history}.tgz"),
    ]


COMMANDS = [
    Job("--help", "", most_s=0.2),
    Job("train-ga --help", "", most_s=0.2),
    *each("simulate", f"open-drink {CAR} --minutes {{0}} --out {{0}}.csv", DRIVES, "{}.csv"),
    *each("simulate", f"{CAR} --drives {{0}} --out drives{{0}}", SETS, "drives{}"),
    Job("simulate", "the paper's 4 half-hour drives", f"{CAR} --paper --out paper", "paper"),
    *each("import", "{0}.csv --out imported{0}.csv --plot {0}.html", DRIVES),
    *each(
        "import", "drives{0} --out imported{0}", {n: f"a folder of {s}" for n, s in SETS.items()}
    ),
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
    Job(
        "setup",
        "mock sensors, with a test alert",
        f"--yes --source mock --build full --unit-id van-1 {BROKER} "
        "--config unit.toml --state-dir installed",
        "unit.toml",
    ),
    Job("replaced", "one sensor, with the unit stopped", "ch1 --config unit.toml"),
    *notify(2),
    *notify(20),
    Job("run", "start", "--source mock --state-dir started", until="has begun"),
    *each(
        "run",
        "--source mock:{0}.csv --model 8.json --speed inf --state-dir unit{0}",
        {minutes: f"{size}, unpaced" for minutes, size in DRIVES.items()},
        "unit{}",
    ),
    *each("export", "last --state-dir unit{0} --out exported{0}.csv", DRIVES),
    Job("dashboard", "start", f"{BROKER} --port 0 --state-dir page", until="is at"),
    *server(cars=100, alerts=30_000),
    *server(cars=1000, alerts=300_000),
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
]
