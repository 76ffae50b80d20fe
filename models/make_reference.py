"""Makes reference.json: `python -m ethanose.models.make_reference`."""

from statistics import fmean

from msgspec import structs

from ethanose.modelfile import REFERENCE, save_model
from ethanose.simulation import record, varied_drives
from ethanose.training.recipe import train

CARS, DRIVES = range(1000, 1006), 8


def main() -> None:
    """Several cars, so that the search cannot lean on the sensors of one."""
    drives = [record(drive) for car in CARS for drive in varied_drives(DRIVES, car)]
    model = train(drives)
    # Any sensor may be on any channel of a new car, so all get one range, the widest.
    air, count = model.conditioning.clean_air, len(model.sensors)
    air = structs.replace(
        air, centre=(fmean(air.centre),) * count, spread=(max(air.spread),) * count
    )
    conditioning = structs.replace(model.conditioning, clean_air=air)
    save_model(REFERENCE, structs.replace(model, conditioning=conditioning, calibrated=False))


if __name__ == "__main__":
    main()
