"""The Pi's own warning that its supply is low."""

from contextlib import suppress
from pathlib import Path


def undervoltage(sysfs: Path = Path("/sys")) -> bool | None:
    """Whether the supply sagged in the last two seconds; None where nothing can tell."""
    with suppress(OSError):
        # A Zero has no detector, though it has the driver, which always says that all is well.
        if b" Zero" in (sysfs / "firmware/devicetree/base/model").read_bytes():
            return None
    for alarm in sysfs.glob("class/hwmon/hwmon*/in0_lcrit_alarm"):
        with suppress(OSError):
            if alarm.with_name("name").read_bytes().strip() == b"rpi_volt":
                return alarm.read_bytes().strip() == b"1"
    return None
