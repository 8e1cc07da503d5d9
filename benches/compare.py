"""Measures envpull beside its peers, and prints the tables behind docs/performance.md.

Each file in benches/comparisons is a section: the first line of its docstring is the heading, the
rest says how it measures, and its `run()` yields `harness.Row`s. Builds and virtual environments
are kept in target/benches.
"""

from __future__ import annotations

import argparse
import importlib
import sys
import traceback
from pathlib import Path

from harness import report, setup

SECTIONS = sorted(path.stem for path in (Path(__file__).parent / "comparisons").glob("[!_]*.py"))


def print_section(name: str) -> list[str]:
    """Runs one section, and gives the rows that fall short of their targets."""
    section = importlib.import_module(f"comparisons.{name}")
    heading, _, method = (section.__doc__ or name).strip().partition("\n")
    rows = []
    for row in section.run():
        print(f"{name}: {' | '.join(report.cells(row))}", file=sys.stderr)
        rows.append(row)
    parts = [f"## {heading.rstrip('.')}", method.strip(), report.table(rows)]
    print(*filter(None, parts), sep="\n\n", end="\n\n", flush=True)
    return [report.shortfall(row) for row in rows if not row.meets_target()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--binary", type=Path, help="measure this envpull instead of building one")
    parser.add_argument("--wheel", type=Path, help="measure this wheel instead of building one")
    arguments = parser.parse_args()
    for name in set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {name!r}; choose from {', '.join(SECTIONS)}")
    setup.use_prebuilt(binary=arguments.binary, wheel=arguments.wheel)

    print(f"Measured on {report.hardware()}.", end="\n\n", flush=True)
    failed = []
    for name in arguments.sections or SECTIONS:
        try:
            failed += [f"{name}: {shortfall}" for shortfall in print_section(name)]
        except Exception:  # One peer that cannot be installed must not cost the other tables.
            traceback.print_exc()
            failed.append(f"{name}: it could not run")
    if failed:
        print(*failed, sep="\n", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
