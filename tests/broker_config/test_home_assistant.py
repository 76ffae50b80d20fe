"""The Home Assistant package agrees with what units send."""

import re
from pathlib import Path

import yaml

from ethanose.detection import AlertKind
from ethanose.messaging import topics
from ethanose.messaging.payloads import AlertMessage

TEXT = (Path(__file__).parents[2] / "broker/home-assistant.yaml").read_text(encoding="utf-8")


def test_it_listens_to_alerts_and_reads_only_what_they_hold():
    (automation,) = yaml.safe_load(TEXT)["automation"]
    assert [each["topic"] for each in automation["triggers"]] == [topics.alerts(topics.ANY)]
    fields = set(re.findall(r"(?:alert|payload_json)\.(\w+)", TEXT))
    assert {"id", "kind"} <= fields <= set(AlertMessage.__struct_fields__)
    kinds = set(re.findall(r"'(\w+)'", automation["conditions"]))
    assert kinds == set(AlertKind) - {AlertKind.CLEARED}
