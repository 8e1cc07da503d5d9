"""Finds the extra of a released package that would install a missing module."""

import glob
import os
import re
import sys
from typing import Dict, List

REQUIREMENT = re.compile(r"""^Requires-Dist: *([\w.-]+).*\bextra *== *["']([\w.-]+)["']""", re.M)
# The package's source, once the host has told it.
SOURCE: List[str] = []


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def offered(distribution: str) -> Dict[str, List[str]]:
    """The distributions that each of its extras requires."""
    extras: Dict[str, List[str]] = {}
    for folder in sys.path:
        for path in glob.glob(os.path.join(glob.escape(folder), "*.dist-info", "METADATA")):
            if normalised(os.path.basename(os.path.dirname(path)).split("-")[0]) == distribution:
                with open(path, encoding="utf-8", errors="replace") as file:
                    for name, extra in REQUIREMENT.findall(file.read()):
                        extras.setdefault(normalised(extra), []).append(normalised(name))
    return extras


def remedy(module: str) -> str:
    """How to add `module`: by the smallest extra that requires a distribution named like it."""
    kind, _, distribution = "".join(SOURCE).partition(":")
    extras = offered(distribution) if kind == "pypi" else {}
    name = normalised(module)
    fitting = [
        extra
        for extra, required in extras.items()
        if any(each == name or each.startswith(name + "-") for each in required)
    ]
    if not fitting:
        return f"pull it again, and add whatever provides `{module}` with `--with`"
    best = min(fitting, key=lambda extra: (extra != name, len(extras[extra]), extra))
    return f"an extra has it: run `envpull pull 'pypi:{distribution}[{best}]'`"
