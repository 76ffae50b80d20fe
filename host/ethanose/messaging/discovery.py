"""The message that makes a unit appear in Home Assistant."""

import math
from typing import Any

from ethanose import __version__
from ethanose.detection import State
from ethanose.messaging import topics

# Home Assistant shows "None" as unknown, so `fault` and `warming_up` are never "off".
_VAPOUR = "{{ {'alcohol': 'ON', 'clear': 'OFF'}.get(value_json.state, 'None') }}"
_PROBLEM = (
    "{{ 'ON' if value_json.state == 'fault' or value_json.faults or value_json.sensors"
    " | rejectattr('health', 'in', ['ok', 'saturated']) | list else 'OFF' }}"
)
_ENTITIES: dict[str, dict[str, Any]] = {
    "vapour": {
        "platform": "binary_sensor",
        "name": "Alcohol vapour",
        "device_class": "gas",
        "value_template": _VAPOUR,
    },
    "state": {
        "platform": "sensor",
        "name": "State",
        "device_class": "enum",
        "options": list(State),
        "value_template": "{{ value_json.state }}",
    },
    "strength": {
        "platform": "sensor",
        "name": "Strength over clean air",
        "state_class": "measurement",
        "suggested_display_precision": 1,
        "value_template": "{{ value_json.strength }}",
    },
    "problem": {
        "platform": "binary_sensor",
        "name": "Needs attention",
        "device_class": "problem",
        "entity_category": "diagnostic",
        "value_template": _PROBLEM,
    },
    "last_swab": {
        "platform": "sensor",
        "name": "Last swab test",
        "device_class": "date",
        "entity_category": "diagnostic",
        "value_template": "{{ value_json.last_swab }}",
    },
}


def discovery(unit: str, heartbeat_s: float) -> dict[str, Any]:
    """Its entities go unavailable when the unit is offline or misses three heartbeats."""
    device = f"ethanose_{unit}"
    return {
        "device": {"identifiers": [device], "name": f"Ethanose {unit}", "sw_version": __version__},
        "origin": {"name": "Ethanose", "sw_version": __version__},
        "state_topic": topics.state(unit),
        "availability_topic": topics.status(unit),
        "components": {
            key: {
                **entity,
                "unique_id": f"{device}_{key}",
                "expire_after": math.ceil(3 * heartbeat_s),
            }
            for key, entity in _ENTITIES.items()
        },
    }
