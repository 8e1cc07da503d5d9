"""Writes the suites' entries of an index."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from table import Suite

# Search matches a package's summary for each of its ids, so these name none of its suites.
OF_SEVERAL = {
    "gymnasium": "The environments that come with Gymnasium.",
    "pettingzoo": "The multi-agent environments that come with PettingZoo.",
}


def write_entries(suites: list[tuple[Suite, list[dict[str, Any]]]], index: Path) -> None:
    """Each suite comes with the definitions of the ids that play in its build."""
    for package in {suite.package for suite, _ in suites}:
        own = [(suite, envs) for suite, envs in suites if suite.package == package]
        summary = OF_SEVERAL.get(package, own[0][0].summary)
        lines: dict[str, str] = {}
        for suite, envs in own:
            fields = f", extras = {json.dumps(suite.extras)}" if suite.extras else ""
            fields += f', summary = "{suite.summary}"' if suite.summary != summary else ""
            for env in (env for env in envs if env["entry"].startswith(suite.entries)):
                lines.setdefault(env["id"], f'    {{ id = "{env["id"]}"{fields} }},\n')
        text = f'source = "pypi:{package}"\nsummary = "{summary}"\n'
        path = index / "packages" / "pypi" / f"{package}.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}env = [\n{''.join(lines.values())}]\n")
