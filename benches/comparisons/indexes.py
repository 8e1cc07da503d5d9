"""An index of 10,000 packages

Each figure is a whole process, from start to exit, against a budget of 200 ms. The index is a local
git repository in which each package has three ids and five releases. The resolve is an `update` of
a package that was pulled by id and depends on four others by ranges: it asks the index for news,
chooses every version anew, and finds the builds in the store.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from harness import Row, beside, binary, fresh_home, output, seconds

from .packages import commit

PACKAGES = 10_000
DEPENDENCIES = 4
BUDGET = 0.2


def entry(number: int, source: str, revision: str) -> str:
    ids = [f"owner{number}/{name}-v0" for name in ["Pole", "LongPole", "ShortPole"]]
    text = f'source = "{source}"\nsummary = "Poles of kind {number}, to be kept upright."\n'
    text += "".join(f'[[env]]\nid = "{id}"\nsummary = "Balance a pole on a cart."\n' for id in ids)
    release = f'commit = "{revision}"\nids = {ids}\n'
    return text + "".join(f'[[release]]\nversion = "1.{minor}.0"\n{release}' for minor in range(5))


def write_index(folder: Path) -> str:
    """Gives the index's address. Only the packages that the resolve reaches have repositories."""
    (folder / "index" / "packages").mkdir(parents=True)
    needs = ""
    for number in reversed(range(PACKAGES)):
        source, revision = f"git.example.invalid/owner{number}/poles", f"{number:040}"
        if number <= DEPENDENCIES:
            package = folder / f"package{number}"
            package.mkdir()
            manifest = f'[[env]]\nid = "owner{number}/Pole-v0"\nbase = "CartPole-v1"\n'
            manifest += f"[dependencies]\n{needs}" if number == 0 else ""
            (package / "envpull.toml").write_text(manifest)
            source, revision = commit(package).rsplit("@", 1)
            needs += f'"{source}" = "^1.1"\n'
        (folder / "index" / "packages" / f"{number}.toml").write_text(
            entry(number, source, revision)
        )
    output(binary(), "index", "init", folder / "index")
    return commit(folder / "index").rsplit("@", 1)[0]


def row(what: str, *arguments: str) -> Row:
    ours, budget = beside(lambda: seconds(binary(), *arguments), lambda: BUDGET, rounds=9)
    return Row(what, ours, "the budget", budget, 1, "s")


def run() -> Iterator[Row]:
    with fresh_home() as folder:
        output(binary(), "index", "add", "large", write_index(folder))
        yield row("`search` that finds 33 ids", "search", "owner123")
        yield row("`search` that finds all 30,000", "search", "balance", "--json")
        output(binary(), "pull", "owner0/Pole-v0")
        yield row("Resolving five packages", "update")
