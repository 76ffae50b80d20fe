import pytest
from msgspec.structs import replace

from ethanose.unit.service import loop
from ethanose.unit.settings import Buzzer, Settings
from support.broker import Listener


@pytest.fixture(autouse=True)
def prompt(monkeypatch):
    """The service looks around more often, and a loaded machine gets time to deliver."""
    monkeypatch.setattr(loop, "CHECK_EVERY_S", 0.02)
    monkeypatch.setattr(loop, "DELIVER_S", 60)


@pytest.fixture
def offline(tmp_path):
    return Settings(unit_id="van", state_dir=tmp_path / "state", buzzer=Buzzer(fitted=False))


@pytest.fixture
def online(offline, mosquitto):
    return replace(offline, broker=mosquitto.broker)


@pytest.fixture
def heard(mosquitto):
    with Listener(mosquitto.broker) as listener:
        yield listener
