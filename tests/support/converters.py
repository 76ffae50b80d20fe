"""Made-up converters of the three kinds, which the real drivers read."""

import os

from serial.tools.list_ports_common import ListPortInfo

from ethanose.devices.mockchip import MockMcp3008


def write_files(folder, **files):
    """Each file changes at once, as those of sysfs do."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        (folder / "draft").write_text(f"{value}\n", encoding="ascii")
        (folder / "draft").replace(folder / name)
    return folder


def ads1115(folder, *counts, range_v=4.096):
    """The files of the kernel's ti-ads1015 driver. Spare inputs are grounded."""
    write_files(folder, name="ads1015", **{"in_voltage0-voltage1_raw": 77})
    for channel in range(4):
        write_files(folder, **{f"in_voltage{channel}_scale": f"{range_v / 32.768:.9f}"})
        write_files(folder / "scan_elements", **{f"in_voltage{channel}_type": "le:s16/16>>0"})
    return set_inputs(folder, *counts, *[-1] * (4 - len(counts)))


def set_inputs(folder, *counts):
    """Each count is written over the last, which is as sudden as a rename and far quicker."""
    folder.mkdir(parents=True, exist_ok=True)
    for channel, count in enumerate(counts):
        raw = os.open(folder / f"in_voltage{channel}_raw", os.O_WRONLY | os.O_CREAT)
        os.write(raw, b"%6d\n" % count)
        os.close(raw)
    return folder


def mcp3008(monkeypatch, *inputs):
    """Puts a chip behind the source `spi`. None floats, and the inputs not given are grounded."""
    chip = MockMcp3008()
    chip.inputs = [*inputs, *[0] * (8 - len(inputs))]
    monkeypatch.setattr("ethanose.unit.sources.open_spidev", chip.open)
    return chip


def usb_port(path, product=0x7523, location="1-1"):
    port = ListPortInfo(os.path.realpath(path))
    port.vid, port.pid, port.location = 0x1A86, product, location
    return port
