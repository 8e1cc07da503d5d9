"""What the sections of the comparison command share. It needs only the standard library."""

from .report import Row
from .setup import CACHE, ROOT, binary, fresh_home, output, uv, venv, wheel
from .standby import Standby, Work, turn
from .timing import bench, bench_report, beside, call, rate, seconds

__all__ = [
    "CACHE",
    "ROOT",
    "Row",
    "Standby",
    "Work",
    "bench",
    "bench_report",
    "beside",
    "binary",
    "call",
    "fresh_home",
    "output",
    "rate",
    "seconds",
    "turn",
    "uv",
    "venv",
    "wheel",
]
