"""The package operations. Each does what the command of the same name does."""

from __future__ import annotations

import builtins
import contextlib
import datetime
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Union

from envpull import _checks, _native
from envpull._options import Wrapper, named
from envpull._progress import Display
from envpull._registration import register_ids
from envpull._spec import Spec
from envpull.errors import UsageError

Source = Union[str, "os.PathLike[str]"]


@dataclass(frozen=True)
class Change:
    """One package that an operation was about."""

    outcome: str
    """`installed`, `updated`, `unchanged` or `removed`."""
    source: str
    version: str | None
    commit: str | None
    ids: builtins.list[str]
    notes: builtins.list[str]
    """Each dependency that was overridden or substituted, and the ids that went unplayed."""


@dataclass(frozen=True)
class Found:
    """An environment that a search found. A built-in one has no source, version or index."""

    id: str
    source: str | None
    version: str | None
    group: str | None
    summary: str | None
    index: str | None


def list() -> builtins.list[Spec]:
    """The spec of every id that can be made, the built-in ones included."""
    return _native.specs()


def spec(id: str) -> Spec:
    """The spec of one id. Nothing is run."""
    return _native.spec(id)


def pull(
    source: Source,
    *more_sources: Source,
    adopt: bool = False,
    editable: bool = False,
    probe: bool = True,
    accept_changes: bool = False,
    requirements: str | Sequence[str] = (),
    env: Mapping[str, str] | None = None,
    python: str | None = None,
    as_of: str | datetime.date | None = None,
    constraints: Source | None = None,
    offline: bool = False,
    quiet: bool = False,
) -> builtins.list[Change]:
    """Installs packages, all or none. This runs their code.

    Args:
        source: A repository, a folder, `pypi:NAME`, or an id that an index lists, with a version
            as for `envpull pull`.
        adopt: Give every id of a Python package its source's owner.
        editable: Follow a folder as it is edited.
        probe: If false, install without playing, as on a machine with no display or GPU.
        accept_changes: Replace an installed build even if an id then plays differently.
        requirements: Add these to a Python package, or override its own. This is `--with`.
        env: Maps an id to the `module:callable` of an environment that the package does not
            register.
        python: Build on this version of Python, such as `"3.10"`.
        as_of: Use the dependencies of this day, and override nothing.
        constraints: Use the versions in this pip constraints file, and override nothing.
    """
    sources = [source_text(each) for each in (source, *more_sources)]
    flags = {
        **build_flags(adopt, requirements, env, python, as_of),
        "editable": bool(editable),
        "probe": bool(probe),
        "accept_changes": bool(accept_changes),
        "constraints": None if constraints is None else source_text(constraints, "constraints"),
    }
    with installing(offline, quiet) as installer:
        return _report(installer.pull(sources, flags), quiet)


def remove(source: Source, *, quiet: bool = False) -> builtins.list[Change]:
    """Removes a package, named by its source or one of its ids, or a derived id."""
    with installing(False, quiet) as installer:
        return _report(installer.remove(source_text(source)), quiet)


def update(
    source: Source | None = None,
    *,
    accept_changes: bool = False,
    offline: bool = False,
    quiet: bool = False,
) -> builtins.list[Change]:
    """Moves one package, or all, to the newest version that is asked for."""
    chosen = None if source is None else source_text(source)
    with installing(offline, quiet) as installer:
        return _report(installer.update(chosen, bool(accept_changes)), quiet)


def sync(
    *,
    locked: bool = False,
    probe: bool = True,
    accept_changes: bool = False,
    offline: bool = False,
    quiet: bool = False,
) -> builtins.list[Change]:
    """Builds what the project's lock pins. With `locked`, it fails if the lock would change."""
    with installing(offline, quiet) as installer:
        return _report(installer.sync(bool(locked), bool(probe), bool(accept_changes)), quiet)


def derive(
    base_id: str,
    new_id: str,
    *,
    kwargs: Mapping[str, Any] | None = None,
    max_episode_steps: int | None = None,
    wrappers: Sequence[Wrapper] = (),
    probe: bool = True,
) -> Spec:
    """Gives `base_id` with other settings an id of its own, which a project's lock keeps."""
    ids = _checks.text("base_id", base_id), _checks.text("new_id", new_id)
    with installing(False, True) as installer:
        return installer.derive(*ids, kwargs, max_episode_steps, named(wrappers), bool(probe))


def search(text: str) -> builtins.list[Found]:
    """The environments that match every word: built in, installed, or listed in an index."""
    return _native.Installer(True, None).search(_checks.text("text", text))


def refresh(*, quiet: bool = False) -> dict[str, int]:
    """Updates the local copy of each added index, and gives its number of packages."""
    with installing(False, quiet) as installer:
        return dict(installer.refresh())


def init(folder: Source = ".") -> None:
    """Makes `folder` a project.

    A process looks for its project only once. For this one to use the new project, set
    `os.environ["ENVPULL_PROJECT"]` to the folder.
    """
    _native.Installer(False, None).init(source_text(folder, "folder"))


def gc(*, caches: bool = False, forget: bool = False) -> int:
    """Deletes the builds that nothing uses, and gives the bytes freed.

    Args:
        caches: Also delete fetched repositories and the build tools' caches.
        forget: Also delete the builds that are kept for projects which have moved or are gone.
    """
    return _native.Installer(False, None).gc(bool(caches), bool(forget))


def build_flags(
    adopt: bool, requirements: object, env: object, python: object, as_of: object
) -> dict[str, Any]:
    """The keywords that say how a Python package is built, as the native module takes them."""
    if not isinstance(env, (Mapping, type(None))):
        raise UsageError(f"env must be a dict of ids and their `module:callable`, not {env!r}")
    extras = requirements if isinstance(requirements, (builtins.list, tuple)) else [requirements]
    return {
        "adopt": bool(adopt),
        "requirements": [_checks.text("requirements", extra) for extra in extras],
        "env": [
            (_checks.text("env", id), _checks.text("env", to)) for id, to in (env or {}).items()
        ],
        "python": None if python is None else _checks.text("python", python),
        "as_of": None if as_of is None else str(as_of),
    }


@contextlib.contextmanager
def installing(offline: bool, quiet: bool) -> Iterator[_native.Installer]:
    display = None if quiet else Display()
    try:
        yield _native.Installer(bool(offline), display)
    finally:
        if display:
            display.clear()
    register_ids()


def _report(changes: builtins.list[Change], quiet: bool) -> builtins.list[Change]:
    display = Display()
    for change in () if quiet else changes:
        ids = ", ".join(change.ids[:5])
        more = f" and {len(change.ids) - 5} more" if len(change.ids) > 5 else ""
        name = " ".join(filter(None, (change.source, change.version)))
        display.line(f"{change.outcome.capitalize()} {name}: {ids}{more}")
        for note in change.notes:
            display.line(f"  {note}")
    return changes


def source_text(source: Source, name: str = "source") -> str:
    # `Path("./mazes")` loses its dot, and would read as an address.
    return (
        os.path.abspath(source) if isinstance(source, os.PathLike) else _checks.text(name, source)
    )
