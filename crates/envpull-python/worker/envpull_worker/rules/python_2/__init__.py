"""Packages of gym's time may be Python 2, which no build can have.

`imports` has `source` compile each file that is, by its own syntax or by its package's. A package
divides and rounds as Python 2 did if a module that it imports has that syntax, or its classifiers
name only Python 2, provided that no file has syntax that only Python 3 has.
"""

from typing import Any, Dict

from ... import imports


def applies(settings: Dict[str, Any]) -> bool:
    return bool(settings["gym"])


def install() -> None:
    imports.MAY_BE_PYTHON_2.update(imports.OWN)
