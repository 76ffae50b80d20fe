"""Every public function, on a small and a large input. `n` is the size, in their code."""

from jobs.commands import DRIVES, SETS
from jobs.kinds import SEED, calls

SAMPLES = {1800: "half an hour", 86_400: "24 hours"}
TABLES = {300: "300 x 20", 3000: "3,000 x 20"}
AIR = f"air = simulate('open-drink', {SEED}, {SEED}, n)"
TABLE = "X = rng.normal(size=(n, 20)); y = X[:, :3].sum(axis=1) + rng.normal(size=n) > 0"
MODEL = "model = ethanose.load_model()"
MEMORY = f"from rigs.driving import memory_after; memory = memory_after(model, n, {SEED})"

FUNCTIONS = [
    *calls("load_model", "ethanose.load_model()", "pass", {1: "the shipped model"}),
    *calls("simulation.simulate", AIR, "pass", SAMPLES),
    *calls(
        "simulation.stream",
        "[next(blocks) for _ in range(n // 600)]",
        f"from ethanose.simulation import stream; blocks = stream('clean', {SEED}, {SEED})",
        SAMPLES,
    ),
    *calls(
        "simulation.record_power_ons",
        "record_power_ons(drive)",
        "from ethanose.simulation import describe, record_power_ons; "
        f"drive = describe('restart', {SEED}, {SEED}, duration_s=n)",
        SAMPLES,
    ),
    *calls(
        "simulation.write_data_set",
        f"write_data_set(Path(mkdtemp(dir='.')), varied_drives(n, car={SEED}))",
        "from tempfile import mkdtemp; from ethanose.simulation import varied_drives; "
        "from ethanose.simulation.saving import write_data_set",
        SETS,
    ),
    *calls(
        "read_dataset",
        "read_dataset(Path('drives8' if n == 8 else 'drives100'))",
        "from ethanose.recordings.dataset import read_dataset",
        SETS,
    ),
    *calls(
        "read_table",
        "read_table(Path('30.csv' if n == 30 else '1440.csv'))",
        "from ethanose.tables.table import read_table",
        DRIVES,
    ),
    *calls(
        "read_recording",
        "ethanose.read_recording('air.csv')",
        "from ethanose.recordings.writer import write_recording; "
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
        "detection.window_features",
        "window_features(model, air)",
        f"from ethanose.detection import window_features; {AIR}; {MODEL}",
        SAMPLES,
    ),
    *calls(
        "calibration.dose.measure",
        "measure(air, FrontEnd())",
        "from ethanose.calibration.dose import measure; from ethanose.detection import FrontEnd; "
        f"air = simulate('dose', {SEED}, {SEED}, n, knee_ppm=2, air_changes_per_h=0.1)",
        {1800: "half an hour", 18_000: "5 hours"},
    ),
    *calls(
        "calibration.catches_planted",
        "assert catches_planted(model)",
        f"from ethanose.calibration.self_test import catches_planted; {MODEL}",
        {1: "the shipped model"},
    ),
    *calls(
        "calibration.learning",
        "learning(model, memory)",
        f"from ethanose.calibration.progress import learning; {MODEL}; {MEMORY}",
        {3: "after 3 drives", 30: "after 30 drives"},
    ),
    *calls(
        "payloads.decode",
        "for _ in range(n): decode(Telemetry, payload)",
        "from ethanose.messaging.payloads import Telemetry, decode; "
        "from support.fleet_messages import window, wire; _, payload = wire(window())",
        {10_000: "10,000 windows", 100_000: "100,000 windows"},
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
