import re
from pathlib import Path

import msgspec
import pytest

from ethanose.cabin import PLACES
from ethanose.devices import annunciator
from ethanose.errors import EthanoseError
from ethanose.messaging.broker import Broker
from ethanose.unit.identity import default_unit_id
from ethanose.unit.settings import EXAMPLE_FILE, Buzzer, Settings, Telemetry, load_settings


@pytest.fixture
def load(tmp_path):
    def load(text, **overrides):
        (tmp_path / "unit.toml").write_bytes(text.encode() if isinstance(text, str) else text)
        return load_settings(tmp_path / "unit.toml", **overrides)

    return load


def test_the_example_runs_unedited_with_no_network():
    assert load_settings(EXAMPLE_FILE) == Settings(state_dir=Path("/var/lib/ethanose").absolute())


def test_the_example_shows_every_setting_with_its_true_default(load, tmp_path):
    text = re.sub(r"(?m)^#(?=[\w\[])", "", EXAMPLE_FILE.read_text(encoding="utf-8"))
    for kind in Settings, Broker, Telemetry, Buzzer:
        for name in kind.__struct_fields__:
            assert re.search(rf"(?m)^\[?{name}\b", text), name
    settings, default = load(text), Settings()
    assert (settings.telemetry, settings.journal_mb) == (default.telemetry, default.journal_mb)
    pins = annunciator.BUZZER_GPIO, annunciator.LED_GPIO, annunciator.BUTTON_GPIO
    assert msgspec.structs.astuple(default.buzzer) == (None, *pins)
    assert settings.buzzer == Buzzer(fitted=True)
    assert settings.places == {name: place.name for name, place in PLACES.items()}
    assert settings.broker.password_file == tmp_path / "password"


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        ('modle = "m.json"', "'modle'; did you mean model?"),
        ('unit-id = "van"', "did you mean unit_id?"),
        ('[brokr]\nurl = "a"', "did you mean broker?"),
        ('[broker]\nurl = "a"\npassword = "s3cret"', "under [broker]; did you mean password_file?"),
        ('url = "a"', "it belongs under [broker]"),
        ('[places]\nmodel = "m.json"', "it belongs above the first [table]"),
        ('[telemetry]\nmodel = "m.json"', "it belongs above the first [table]"),
        ('broker = "a"', "write [broker] on a line"),
        ('[broker]\nurl = "mqtt://me:s3cret@a"', "must not hold a login"),
        ("[broker]\nkeepalive_s = 60", "missing required field `url`"),
        ('[broker]\nurl = "a"\nmqtt_version = "3"', "broker.mqtt_version"),
        ("journal_mb = 0", "journal_mb: Expected `float` >= 2"),
        ("journal_mb = nan", "journal_mb"),
        ("model = 3", "model: Expected a file's name"),
        ('unit_id = "van/1"', "use 1 to 64"),
        ("unit_id = van", "not valid TOML: Invalid value (at line 1"),
        ('unit_id = "van"'.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_mistake_gets_one_line_with_the_file_and_the_cure(load, text, cure):
    with pytest.raises(EthanoseError, match=r"^[^\n]*unit\.toml: [^\n]*$") as raised:
        load(text)
    assert cure in str(raised.value)
    assert "s3cret" not in str(raised.value)


def test_a_file_as_people_save_and_type_it_reads_the_same(load):
    settings = load('\ufeffunit_id = 12\r\n[broker]\r\nurl = "a"\r\nmqtt_version = 5\r\n')
    assert (settings.unit_id, settings.broker) == ("12", Broker("a"))


def test_options_take_the_place_of_single_settings(load, tmp_path):
    text = 'unit_id = "van"\nmodel = "m.json"\n[broker]\nurl = "a"\nusername = "van"'
    settings = load(text, unit_id=None, state_dir=Path("here"), broker={"mqtt_version": "3.1.1"})
    assert (settings.unit_id, settings.model) == ("van", tmp_path / "m.json")
    assert settings.state_dir == Path("here")
    assert settings.broker == Broker("a", "3.1.1", "van")


def test_cloned_cards_in_two_boards_have_different_and_lasting_ids(tmp_path):
    ids = []
    for serial in "10000000aaaaaaaa", "10000000bbbbbbbb", "10000000aaaaaaaa":
        (tmp_path / "serial").write_bytes(serial.encode() + b"\0")
        ids.append(default_unit_id(tmp_path / "serial"))
    assert ids[0] == ids[2] != ids[1]
