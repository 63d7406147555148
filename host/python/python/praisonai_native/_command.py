"""Finds the command that was installed with this package, which runs isolated plugins."""

import csv
import functools
import os
from pathlib import Path

NAME = "praisonai-native.exe" if os.name == "nt" else "praisonai-native"


@functools.cache
def find() -> Path:
    """Returns its path. `PATH` is not searched, since it may lead to another version."""
    site = Path(__file__).absolute().parent.parent
    # `pip install --target` puts it here, and records another path.
    beside = site / "bin" / NAME
    if beside.is_file():
        return beside
    for record in site.glob("praisonai_native-*.dist-info/RECORD"):
        with record.open(encoding="utf-8", newline="") as lines:
            for row in csv.reader(lines):
                if row and Path(row[0]).name == NAME:
                    return (site / row[0]).resolve()
    return beside
