"""Makes reference.json: `python -m ethanose.models.make_reference`."""

from msgspec import structs

from ethanose.modelfile import REFERENCE, save_model
from ethanose.simulation import record, varied_drives
from ethanose.training.recipe import train

CARS, DRIVES = range(1000, 1006), 8


def main() -> None:
    """Several cars, so that the search cannot lean on the sensors of one."""
    drives = [record(drive) for car in CARS for drive in varied_drives(DRIVES, car)]
    save_model(REFERENCE, structs.replace(train(drives), calibrated=False))


if __name__ == "__main__":
    main()
