"""Results, and their form in Markdown."""

from __future__ import annotations

import os
import platform
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .setup import output

_COSTS = ("s", "B")


@dataclass(frozen=True)
class Row:
    """One comparison. Its ratio says how many times better envpull is, whatever the unit.

    Less is better in the units "s" and "B" (seconds and bytes), and more in any other.
    """

    what: str
    ours: float
    peer_name: str
    peer: float
    target: float | None = None
    unit: str = "steps/s"
    most: float | None = None
    """A target for our own figure, in place of one for the ratio."""

    def ratio(self) -> float:
        return self.peer / self.ours if self.unit in _COSTS else self.ours / self.peer

    def meets_target(self) -> bool:
        if self.most is not None:
            return self.ours <= self.most
        return self.target is None or self.ratio() >= self.target


def _figure(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}"


def _quantity(value: float, unit: str) -> str:
    prefixes = {"G": 1e9, "M": 1e6, "k": 1e3, "": 1.0}
    if unit == "s":
        prefixes = {"": 1.0, "m": 1e-3, "µ": 1e-6, "n": 1e-9}
    prefix = next((name for name, size in prefixes.items() if value >= size), "")
    number = _figure(value / prefixes[prefix])
    return f"{number} {prefix}{unit}" if unit in _COSTS else f"{number}{prefix} {unit}"


def cells(row: Row) -> list[str]:
    ours, peer = _quantity(row.ours, row.unit), _quantity(row.peer, row.unit)
    return [row.what, ours, row.peer_name, peer, _figure(row.ratio())]


def shortfall(row: Row) -> str:
    aim = f"a ratio of {row.target}" if row.most is None else _quantity(row.most, row.unit)
    return f"{row.what}, beside {row.peer_name}, does not reach {aim}"


def table(rows: Sequence[Row]) -> str:
    head = "| Case | envpull | Beside | Its figure | Ratio |\n|---|--:|---|--:|--:|"
    return "\n".join([head, *(f"| {' | '.join(cells(row))} |" for row in rows)])


def hardware() -> str:
    if sys.platform == "linux":
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        cpu, cores = model[1] if model else "an unnamed CPU", len(os.sched_getaffinity(0))
    else:
        cpu, cores = output("sysctl", "-n", "machdep.cpu.brand_string").strip(), os.cpu_count() or 1
    rust = output("rustc", "--version").split()[1]
    system = f"{platform.system()} {platform.machine()}"
    return f"{cores} cores of {cpu}, {system}, Rust {rust}, Python {platform.python_version()}"
