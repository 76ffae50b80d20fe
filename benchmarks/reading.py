"""Reading a week of samples in each shape, and ten weeks, beside the table libraries alone."""

import gzip
import tempfile
import time
from collections.abc import Callable
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

from ethanose.cabin import RATE_HZ, SENSORS
from ethanose.recordings.reader import read_recording
from ethanose.recordings.writer import write_recording

WEEK = int(7 * 86_400 * RATE_HZ)


def samples(rows: int) -> pl.DataFrame:
    counts = np.random.default_rng(0).integers(150, 400, (len(SENSORS), rows), dtype=np.int16)
    return pl.DataFrame(
        {"time_s": np.arange(rows) / RATE_HZ} | dict(zip(SENSORS, counts, strict=True))
    )


def write_shapes(folder: Path) -> dict[str, Path]:
    week = samples(WEEK)
    moment = pl.datetime(2026, 3, 14) + pl.duration(milliseconds=pl.col("time_s") * 1000)
    pairs = pl.concat_str([pl.format(f"{name}:{{}}", name) for name in SENSORS], separator=",")
    names = {
        "plain": "plain.csv",
        "; and decimal commas": "european.csv",
        "all in quotes": "quoted.csv",
        "date-times": "dated.csv",
        "gzip": "plain.csv.gz",
        "serial monitor": "monitor.txt",
        "JSON lines": "lines.jsonl",
    }
    paths = {shape: folder / name for shape, name in names.items()}
    week.write_csv(paths["plain"])
    week.write_csv(paths["; and decimal commas"], separator=";", decimal_comma=True)
    week.write_csv(paths["all in quotes"], quote_style="always")
    week.select(moment.alias("when"), *SENSORS).write_csv(paths["date-times"])
    paths["gzip"].write_bytes(gzip.compress(paths["plain"].read_bytes(), 1))
    monitor = week.select(pl.format("{} -> {}", moment.dt.strftime("%H:%M:%S%.3f"), pairs))
    monitor.write_csv(paths["serial monitor"], include_header=False, quote_style="never")
    week.write_ndjson(paths["JSON lines"])
    return paths


def with_polars(path: Path) -> None:
    pl.read_csv(path).to_numpy()


def with_numpy(path: Path) -> None:
    np.loadtxt(path, delimiter=",", skiprows=1)


def read_and_write(path: Path) -> None:
    write_recording(path.with_name("out.csv"), read_recording(path))


def once(job: Callable[[Path], object], path: Path) -> tuple[float, float]:
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    job(path)
    return time.perf_counter() - wall_s, time.process_time() - cpu_s


def timed(what: str, path: Path, job: Callable[[Path], object] = read_recording) -> None:
    """In a new process, as a command reads: a second reading would reuse the first's memory."""
    with get_context("spawn").Pool(1) as pool:
        wall_s, cpu_s = pool.apply(once, (job, path))
    print(f"{what:<46}{wall_s:>8.3f}{cpu_s:>8.3f}", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        paths = write_shapes(folder)
        plain, small, large = paths["plain"], folder / "small.csv", folder / "large.csv"
        samples(3600).write_csv(small)
        samples(10 * WEEK).write_csv(large)
        print(f"{f'A week is {WEEK:,} rows of 7 sensors':<46}{'wall s':>8}{'CPU s':>8}")
        timed("half an hour, plain", small)
        for shape, path in paths.items():
            timed(f"a week, {shape}", path)
        timed("ten weeks, plain", large)
        timed("a week, plain, read and written again", plain, read_and_write)
        timed("a week, plain, polars alone (no checks)", plain, with_polars)
        timed("a week, plain, numpy.loadtxt (no checks)", plain, with_numpy)


if __name__ == "__main__":
    main()
