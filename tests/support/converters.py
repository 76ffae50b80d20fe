"""Made-up converters of the three kinds, which the real drivers read."""

from ethanose.devices.mockchip import MockMcp3008


def write_files(folder, **files):
    """Each file changes at once, as those of sysfs do."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        (folder / "draft").write_text(f"{value}\n", encoding="ascii")
        (folder / "draft").replace(folder / name)
    return folder


def ads1115(folder, *counts):
    """The files of the kernel's ti-ads1015 driver, at a range of 4.096 V. Spare inputs are at 0."""
    write_files(folder, name="ads1015", **{"in_voltage0-voltage1_raw": 77})
    for channel in range(4):
        write_files(folder, **{f"in_voltage{channel}_scale": "0.125000000"})
        write_files(folder / "scan_elements", **{f"in_voltage{channel}_type": "le:s16/16>>0"})
    return set_inputs(folder, *counts, *[-1] * (4 - len(counts)))


def set_inputs(folder, *counts):
    return write_files(folder, **{f"in_voltage{at}_raw": round(n) for at, n in enumerate(counts)})


def mcp3008(monkeypatch, *inputs):
    """Puts a chip behind the source `spi`. None floats, and the inputs not given are grounded."""
    chip = MockMcp3008()
    chip.inputs = [*inputs, *[0] * (8 - len(inputs))]
    monkeypatch.setattr("ethanose.unit.sources.open_spidev", chip.open)
    return chip
