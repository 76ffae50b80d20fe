"""Wall time and peak memory of every command and public function, on a small and a large input.

    python benchmarks/commands.py [NAME ...]      such as: replay "watch score" Detector

The jobs are listed in jobs/. Each runs in a new process. A command's time includes its start, and a
function's does not. Memory is the most that the job and its workers held together. Every input is
simulated afresh, from a seed that nothing was tuned on. This needs the `dev` and `impairment`
extras, and the `server` jobs need openssl and mosquitto_passwd.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread

import psutil
from jobs.commands import COMMANDS
from jobs.functions import FUNCTIONS
from jobs.kinds import Call

from ethanose.demo.broker import embedded_broker

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.destinations import Webhook

JOBS = [*COMMANDS, *FUNCTIONS]
HELPERS = sys.path[:2]  # the jobs import rigs/ from this folder, and support/ from the tests


def watch_memory(process, peaks_mb):
    with suppress(psutil.Error):
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):  # a worker may end between the two looks
                family = [process, *process.children(recursive=True)]
                peaks_mb.append(sum(each.memory_info().rss for each in family) / 1e6)
            time.sleep(0.01 if len(peaks_mb) < 100 else 0.05)


def environment(folder):
    """`ethanose server` runs systemctl. This one does nothing, and leaves the machine's alone."""
    systemctl = folder / "systemctl"
    systemctl.write_text("#!/bin/sh\n", encoding="utf-8")
    systemctl.chmod(0o755)
    return os.environ | {
        "PATH": os.pathsep.join([str(folder), os.environ["PATH"]]),
        "PYTHONIOENCODING": "utf-8",
        "PYTHONPATH": os.pathsep.join(filter(None, [*HELPERS, os.environ.get("PYTHONPATH")])),
    }


def measure(job, folder, servers):
    """Seconds and MB."""
    command = [re.sub(r"[A-Z]+_URL", lambda name: servers[name[0]], w) for w in job.command()]
    env = environment(folder)
    began, peaks_mb, said = time.perf_counter(), [0.0], []
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with psutil.Popen(command, cwd=folder, env=env, encoding="utf-8", **pipes) as child:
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
        named = " ".join(
            f"{each.words} {each.group_options} {getattr(each, 'setup', '')}" for each in needed
        )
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
    wanted = [job for job in JOBS if job.name and job.name.startswith(tuple(names) or "")]
    if not wanted:
        sys.exit(f"Choose from: {', '.join(dict.fromkeys(job.name for job in JOBS if job.name))}")
    print("| Job | Input | Seconds | Peak MB | Must be under |\n| --- | --- | ---: | ---: | --- |")
    with tempfile.TemporaryDirectory() as scratch, embedded_broker() as broker, Webhook() as hook:
        servers = {"BROKER_URL": broker.url, "WEBHOOK_URL": hook.start().url}
        for job in with_inputs(wanted):
            took_s, peak_mb = measure(job, Path(scratch), servers)
            if job in wanted:
                cells = f"`{job.name}`", job.size, f"{took_s:.3g}", f"{peak_mb:,.0f}"
                print("|", " | ".join([*cells, floor(job, took_s, peak_mb)]), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
