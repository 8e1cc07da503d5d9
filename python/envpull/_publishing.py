"""Checks packages, and publishes them to an index."""

from __future__ import annotations

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from envpull import _checks
from envpull._packages import Source, build_flags, installing, source_text
from envpull._progress import Display
from envpull.errors import UsageError, _error


@dataclass(frozen=True)
class Finding:
    """A rule that `check` found broken, or that may be."""

    id: str | None
    """The environment, unless the finding is about its whole package."""
    rule: str
    """Such as `spaces` or `seed-repeats`."""
    broken: bool
    """False for a warning: a sound environment could look the same."""
    message: str

    def __str__(self) -> str:
        text = f"{'broken' if self.broken else 'warning'} [{self.rule}]: {self.message}"
        return f"{self.id}: {text}" if self.id else text


@dataclass(frozen=True)
class Publication:
    """What `publish` or `yank` did."""

    source: str
    version: str | None
    index: str
    changed: bool
    """False if the index was that way already."""


def check(
    target: Source = ".",
    *,
    against: str | None = None,
    steps: int | None = None,
    frames: bool = False,
    rounding: bool = False,
    strict: bool = True,
    offline: bool = False,
    quiet: bool = False,
) -> list[Finding]:
    """Plays a package's environments against the rules of `envpull check`, and gives the findings.

    A call of it makes a whole test for your package, since a broken rule raises.

    Args:
        target: A folder or another source, which is built but not installed, or an installed id.
        against: Another installed id. In place of the rules, both play the same seeds and actions,
            and their first difference is the finding.
        steps: With `against`, how many steps to play; 10,000 by default.
        frames: With `against`, also compare the pixels after every step.
        rounding: With `against`, let floats differ by one part in 100,000.
        strict: Whether a broken rule raises a `PackageError` of the kind `nonconforming`, which
            names every breach. Otherwise breaches are returned like warnings.
    """
    other = None
    if against is not None:
        count = 10_000 if steps is None else _checks.count("steps", steps)
        if not count:
            raise UsageError("`steps` must be 1 or more")
        other = _checks.text("against", against), count, bool(frames), bool(rounding)
    elif steps is not None or frames or rounding:
        raise UsageError("`steps`, `frames` and `rounding` need `against`")
    with installing(offline, quiet) as installer:
        findings = installer.check(source_text(target, "target"), other)
    if strict and (breaches := [str(finding) for finding in findings if finding.broken]):
        raise _error("nonconforming", "\n  ".join(["these rules are broken:", *breaches]))
    for finding in () if quiet else findings:
        Display().line(str(finding))
    return findings


def publish(
    source: Source = ".",
    *,
    index: str | None = None,
    accept_changes: bool = False,
    adopt: bool = False,
    requirements: str | Sequence[str] = (),
    env: Mapping[str, str] | None = None,
    python: str | None = None,
    as_of: str | datetime.date | None = None,
    quiet: bool = False,
) -> Publication:
    """Checks a package, and lists it in an index that `envpull index add` has added.

    The keywords from `adopt` to `as_of` are those of `pull`, and apply to every pull by id.

    Args:
        source: A repository, `pypi:NAME`, or a folder, which stands for its checked-out commit at
            `origin`.
        index: The name of the index, if several have been added.
        accept_changes: Publish even if an id plays differently than in its last published version.
    """
    flags = build_flags(adopt, requirements, env, python, as_of)
    flags["accept_changes"] = bool(accept_changes)
    with installing(False, quiet) as installer:
        done = installer.publish(source_text(source), _index(index), flags)
    return _report(done, "Published" if done.changed else "Already published:", quiet)


def yank(
    source: str, *, index: str | None = None, undo: bool = False, quiet: bool = False
) -> Publication:
    """Hides a published version from searches and new pulls. Locks that pin it keep working.

    Args:
        source: The package and its version, as in `github.com/alice/mazes@1.2.0`.
        index: The name of the index, if several have been added.
        undo: Offer the version again.
    """
    with installing(False, quiet) as installer:
        done = installer.yank(_checks.text("source", source), _index(index), not undo)
    verbs = ("Not yanked:", "Restored") if undo else ("Already yanked:", "Yanked")
    return _report(done, verbs[done.changed], quiet)


def _index(name: str | None) -> str | None:
    return None if name is None else _checks.text("index", name)


def _report(done: Publication, verb: str, quiet: bool) -> Publication:
    if not quiet:
        Display().line(" ".join(filter(None, (verb, done.source, done.version, "in", done.index))))
    return done
