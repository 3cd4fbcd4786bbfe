"""Fixed zone data, so that tests of an upgrade do not depend on what governments decide."""

import struct

from daybreak.core.zones import ZoneData


def fixed_offset(hours):
    """A TZif file for a zone that has always had one offset."""
    block = (
        b"TZif2" + bytes(15) + struct.pack(">6l", 0, 0, 0, 0, 1, 4) + struct.pack(">lBB", hours * 3600, 0, 0)
    )
    return (block + b"FIX\0") * 2 + f"\nFIX{-hours}\n".encode()


def release(folder, version, offsets):
    for name, hours in offsets.items():
        (folder / version / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / version / name).write_bytes(fixed_offset(hours))
    (folder / version / "tzdata.zi").write_text(f"# version {version}\n")
    return ZoneData(version, folder / version, list(offsets))
