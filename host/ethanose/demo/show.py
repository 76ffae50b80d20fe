"""The demo from start to end: train, start everything, and say what a subscriber receives."""

import queue
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

from ethanose.calibration.fitting import calibrate
from ethanose.dashboard.fleet.upkeep import repairs
from ethanose.dashboard.server import Dashboard
from ethanose.demo.broker import embedded_broker
from ethanose.demo.cars import CARS, OPEN_DRINK, driving
from ethanose.detection import AlertKind
from ethanose.errors import EthanoseError
from ethanose.messaging import payloads, topics
from ethanose.messaging.client import Client
from ethanose.messaging.payloads import AlertMessage, UnitState
from ethanose.modelfile import save_model
from ethanose.progress import progress
from ethanose.simulation import record, simulate, varied_drives
from ethanose.training.recipe import Options, train

TRAINING_DRIVES = 8
_PATIENCE_S = 900.0  # of the drive; the drink is opened at 240 s

Say = Callable[[str], object]
Inbox = queue.SimpleQueue[tuple[str, bytes]]


def run(say: Say, *, port: int, speed: float, keep_going: bool) -> None:
    """Ends at the open drink's alert, or with `keep_going` only on KeyboardInterrupt."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ethanose-demo-")))
        broker = stack.enter_context(embedded_broker())
        notice = (
            f"This is a demo. The cars are simulated, and their time runs {speed:g} times as fast."
        )
        dashboard = Dashboard(broker, folder / "dashboard", port=port, notice=notice)
        stack.enter_context(dashboard)
        _make_models(folder, say)

        inbox: Inbox = queue.SimpleQueue()
        filters = topics.state(topics.ANY), topics.alerts(topics.ANY)
        handlers = dict.fromkeys(filters, lambda topic, payload, _: inbox.put((topic, payload)))
        subscriber = stack.enter_context(Client(broker, "demo", subscriptions=handlers))
        for client in subscriber, dashboard.client:
            client.require_connection()
        owner_key = dashboard.monitor.dispatcher.owner_key
        for car in CARS:
            model = folder / f"{car.name}.json"
            stack.enter_context(driving(car, model, broker, folder / car.name, speed, owner_key))

        say(f"{len(CARS)} simulated cars are driving at {speed:g} times real time.")
        say(f"\nThe dashboard is at {dashboard.url}{' (Ctrl-C stops it)' * keep_going}\n")
        say(f"A subscriber to {broker.url} receives this, timed in minutes of the drive:")
        raised = False
        for message in _news(inbox, say):
            if message.unit != OPEN_DRINK.name:
                continue
            if isinstance(message, AlertMessage) and message.kind is AlertKind.RAISED:
                if not raised:
                    say(f"\nThat alert in full:\n{payloads.encode(message).decode()}\n")
                raised = True
                if not keep_going:
                    return
            if not raised and message.time_s > _PATIENCE_S:
                raise EthanoseError("the open drink raised no alert; please report this as a bug")


def _make_models(folder: Path, say: Say) -> None:
    say(f"Simulating {TRAINING_DRIVES} half-hour drives of one car, and training on them...")
    drives = [record(drive) for drive in varied_drives(TRAINING_DRIVES)]
    with progress("Genetic searches", None) as advance:
        model = train(drives, Options(on_search=advance))
    first, count = ", ".join(model.svm.features[:3]), len(model.svm.features)
    say(f"The search chose {count} features, such as: {first}.")
    say("Calibrating it for each car, on half an hour of clean air from another day...")
    for car in CARS:
        clean_air = simulate("clean", car.sensors, drive=1)
        save_model(folder / f"{car.name}.json", calibrate(model, [clean_air]))


def _news(inbox: Inbox, say: Say) -> Iterator[UnitState | AlertMessage]:
    """Yield each message, and first print it if it says something new."""
    told: dict[str, str] = {}
    while True:
        try:
            topic, payload = inbox.get(timeout=0.5)  # on Windows, Ctrl-C cannot end a wait
        except queue.Empty:
            continue
        message: UnitState | AlertMessage
        if topics.split(topic)[1] == "state":
            message = payloads.decode(UnitState, payload)
            words = "  ".join([message.state, *(job.problem for job in repairs(message))])
        else:
            message = payloads.decode(AlertMessage, payload)
            words = f"ALERT {message.kind}: up to {message.peak:.1f} times clean air"
            words += f", at the {message.peak_place}" if message.peak_place else ""
        if told.get(topic) != words:
            told[topic] = words
            minutes, seconds = divmod(round(message.time_s), 60)
            say(f"{minutes:3}:{seconds:02}  {topic:31} {words}")
        yield message
