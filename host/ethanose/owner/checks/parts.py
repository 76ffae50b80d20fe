"""Checking every part of a unit. It changes nothing, and disturbs no unit that is running."""

import math
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import date

from ethanose.cures import SWAB_CURE, SWAB_EVERY_DAYS, part_cure
from ethanose.detection import Model, State
from ethanose.devices.annunciator import Annunciator
from ethanose.devices.power import undervoltage
from ethanose.errors import EthanoseError
from ethanose.messaging import topics
from ethanose.messaging.broker import Broker
from ethanose.messaging.client import PATIENCE_S, Client
from ethanose.messaging.clock import time_source
from ethanose.messaging.payloads import LearningInfo, ModelInfo
from ethanose.modelfile import load_model
from ethanose.notifying.notifier import Notifier
from ethanose.owner.checks.sensors import listen, sampled_s, sensor_findings
from ethanose.owner.export import reading
from ethanose.owner.findings import Finding, Grade
from ethanose.owner.probe import probing
from ethanose.unit.journal import notes
from ethanose.unit.journal.database import FILE_NAME
from ethanose.unit.journal.recovery import DISK_CURE
from ethanose.unit.sensor_socket import Tick
from ethanose.unit.settings import Settings

_BEEP_S = 0.4
_NO_BROKER = Finding("broker", Grade.NOTE, "no broker is set, so no dashboard hears this unit")


def examine(settings: Settings, source: str | None = None) -> list[Finding]:
    """`source` is as for `probing`."""
    model, unusable = _model_to_listen_with(settings)
    with probing(settings, model, source, speed=math.inf) as probe:
        heard = listen(probe.ticks)
    last, running = heard[-1], probe.link is not None
    faults = {fault.part: fault.message for fault in last.state.faults}
    if running:
        unit = Finding("unit", Grade.OK, f"{last.state.unit} has run for {sampled_s(heard):.0f} s")
    else:
        cure = "on a Pi: sudo systemctl start ethanose; if it stops: journalctl -u ethanose"
        unit = Finding("unit", Grade.WARN, f"not running in {settings.state_dir}; {cure}")
    waiting, last_swab, unreadable = _read_journal(settings, last.state.unit)
    return [
        unit,
        _failed("model", unusable or faults.get("model"))
        or _model(settings, model, last.state.model if running else None),
        *_learning(last.state.learning),
        *sensor_findings(heard, probe.front_end),
        _failed("power", faults.get("power")) or _power(),
        _failed("gpio", faults.get("buzzer")) or _gpio(settings, running),
        _failed("disk", faults.get("journal") or unreadable) or _disk(settings),
        _clock(),
        _failed("broker", faults.get("broker"))
        or (_units_broker(last) if running else _try_broker(settings.broker, settings.unit_id)),
        *_outbox(waiting, bool(last.broker_url if running else settings.broker)),
        *notification_findings(settings),
        _swab(last.state.last_swab or last_swab),
    ]


def _failed(part: str, fault: str | None) -> Finding | None:
    return Finding(part, Grade.FAIL, fault) if fault else None


def _model_to_listen_with(settings: Settings) -> tuple[Model, str | None]:
    try:
        return load_model(settings.model), None
    except EthanoseError as error:
        return load_model(), str(error)


def _model(settings: Settings, on_disk: Model, in_use: ModelInfo | None) -> Finding:
    if in_use and in_use.sent:
        return Finding("model", Grade.OK, f"{in_use.id}, which the owner sent from the dashboard")
    if in_use and settings.model and on_disk.id != in_use.id:
        message = f"{settings.model} is not the one in use; run: sudo systemctl reload ethanose"
        return Finding("model", Grade.WARN, message)
    model = in_use or on_disk
    message = f"{model.id}, trained on {'simulated' if model.simulated else 'real'} drives"
    if on_disk.calibrated and not on_disk.for_unit(settings.unit_id).calibrated:
        message += f"; its calibration belongs to {on_disk.unit_id}, so this unit learns its own"
        return Finding("model", Grade.NOTE, message)
    return Finding("model", Grade.OK, message)


def _learning(learned: LearningInfo | None) -> Iterator[Finding]:
    if learned is None:  # the running unit is of an older release
        return
    reach = "Vapour that rises during a drive is sensed. Vapour that is there at the start is"
    strength = learned.power_on_strength
    reach += f" sensed from about {strength:g} times clean air" if strength else " not yet sensed"
    if learned.drives >= learned.needed:
        yield Finding("learning", Grade.OK, f"the unit has calibrated itself. {reach}.")
        return
    again = f" since {', '.join(learned.replaced)} was replaced" if learned.replaced else ""
    progress = f"the unit has learned from {learned.drives:g} of {learned.needed:g} drives{again}"
    yield Finding("learning", Grade.NOTE, f"{progress}, so drive as usual. {reach}.")


def _power() -> Finding:
    if undervoltage() is None:
        return Finding("power", Grade.NOTE, "this machine cannot tell whether its supply is low")
    return Finding("power", Grade.OK, "the Pi reports no undervoltage")


def _gpio(settings: Settings, running: bool) -> Finding:
    pins = settings.buzzer
    if not pins.in_use:
        return Finding("gpio", Grade.NOTE, "no buzzer or LED is used on this machine")
    if running:
        return Finding("gpio", Grade.OK, "the unit holds the pins; the swab test sounds the buzzer")
    with closing(Annunciator(pins.buzzer_gpio, pins.led_gpio, pins.button_gpio)) as buzzer:
        buzzer.show(State.ALCOHOL)
        if buzzer.fault:
            return Finding("gpio", Grade.FAIL, buzzer.fault)
        time.sleep(_BEEP_S)
    message = f"beeped once; if you heard nothing, check the buzzer on GPIO {pins.buzzer_gpio}"
    return Finding("gpio", Grade.OK, message)


def _read_journal(settings: Settings, unit_id: str) -> tuple[int, date | None, str | None]:
    """How many alerts wait, the last swab test, and why neither is known."""
    if not (settings.state_dir / FILE_NAME).exists():
        return 0, None, None
    try:
        with reading(settings.state_dir) as journal:
            waiting = sum(1 for _ in journal.outbox(unit_id=unit_id))
            swab = notes.last_swab(simulated=settings.source.startswith("mock"))
            return waiting, notes.recall(journal.notes(), swab, date), None
    except EthanoseError as error:
        return 0, None, str(error)


def _disk(settings: Settings) -> Finding:
    folder = settings.state_dir.absolute()
    existing = next(each for each in (folder, *folder.parents) if each.exists())
    try:
        with tempfile.TemporaryFile(dir=existing, buffering=0) as trial:
            trial.write(bytes(4096))
            os.fsync(trial.fileno())
    except OSError as error:
        message = f"{folder}: cannot be written ({error.strerror}); {DISK_CURE}"
        return Finding("disk", Grade.FAIL, message)
    free_mb = shutil.disk_usage(existing).free / 1e6
    used_mb = sum(path.stat().st_size for path in folder.glob(FILE_NAME)) / 1e6
    message = f"{free_mb:,.0f} MB free; the journal has {used_mb:.0f} of {settings.journal_mb:g} MB"
    if free_mb + used_mb < settings.journal_mb:
        return Finding("disk", Grade.WARN, f"{message}; free some space, or lower journal_mb")
    return Finding("disk", Grade.OK, message)


def _clock() -> Finding:
    if source := time_source():
        return Finding("clock", Grade.OK, f"the time comes from a {source}")
    cure = "fit a clock chip, or give it a network and run: sudo timedatectl set-ntp true"
    message = f"the time is not known, so alerts have no sure time and TLS may fail; {cure}"
    return Finding("clock", Grade.WARN, message)


def _units_broker(tick: Tick) -> Finding:
    """A broker may allow a login one connection, so a second could throw the unit off."""
    if tick.broker_url is None:
        return _NO_BROKER
    connected = Finding("broker", Grade.OK, f"the unit is connected to {tick.broker_url}")
    return _failed("broker", tick.broker_problem) or connected


def _try_broker(broker: Broker | None, unit_id: str) -> Finding:
    if broker is None:
        return _NO_BROKER
    topic = f"{topics.ROOT}/{unit_id}/doctor"  # under the unit's ACL, but read by nobody
    try:
        with Client(broker, f"ethanose-{unit_id}-doctor") as client:
            client.require_connection()
            client.deliver(topic, b"").result(PATIENCE_S)
    except EthanoseError as error:
        return Finding("broker", Grade.FAIL, str(error))
    except TimeoutError:
        return Finding("broker", Grade.FAIL, f"{broker.url}: stopped answering; check the network")
    if broker.mqtt_version != "5":
        message = f"{broker.url} answers, but under MQTT 3.1.1 it cannot say if its ACL refuses"
        return Finding("broker", Grade.NOTE, message)
    return Finding("broker", Grade.OK, f"{broker.url} accepts messages from {unit_id}")


def _outbox(waiting: int, has_broker: bool) -> Iterator[Finding]:
    if waiting and has_broker:
        message = f"{waiting} not yet delivered; they go when the unit reaches its broker"
        yield Finding("alerts", Grade.WARN, message)


def notification_findings(settings: Settings, waiting: Grade = Grade.WARN) -> Iterator[Finding]:
    """How the latest attempt to reach each destination went. Nothing is sent from here."""
    if settings.notify_file is None:
        if settings.broker is None:
            message = "nobody is told of alerts; `sudo ethanose setup` can add a phone or a server"
            yield Finding("notify", Grade.NOTE, message)
        return
    statuses = Notifier(settings.notify_file, settings.state_dir).statuses()
    if not statuses:
        yield Finding("notify", Grade.WARN, f"{settings.notify_file} holds no URL; add one")
    for each in statuses:
        if each.problem:
            message = f"{each.name}: {each.problem}. {part_cure('notify')}"
            yield Finding("notify", Grade.FAIL, message)
        elif each.waiting:
            yield Finding("notify", waiting, f"{each.name}: {each.waiting} not yet delivered")
        else:
            yield Finding("notify", Grade.OK, f"{each.name}: nothing has failed or is waiting")


def _swab(last: date | None) -> Finding:
    if last is None:
        return Finding("swab", Grade.WARN, f"the swab test has never passed. {SWAB_CURE}")
    if (date.today() - last).days > SWAB_EVERY_DAYS:
        return Finding("swab", Grade.WARN, f"the swab test last passed on {last}. {SWAB_CURE}")
    return Finding("swab", Grade.OK, f"last passed on {last}")
