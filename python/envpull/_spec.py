"""All that is known about an id without running it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Spec:
    """What `envpull.list` and `envpull.spec` give. Later releases may add fields."""

    id: str
    kind: str
    """`core`, `crate`, `dylib`, `python` or `derived`."""
    source: str | None
    version: str | None
    """The package's version, which is not the id's `-vN`."""
    commit: str | None
    build: str = field(repr=False)
    """A hash that names the exact build."""
    pull_command: str | None = field(repr=False)
    """The command that installs this exact build."""
    entry: str = field(repr=False)
    kwargs: dict[str, Any] = field(repr=False, hash=False)
    wrappers: list[dict[str, Any]] = field(repr=False, hash=False)
    """The `entry`, `args` and `kwargs` of each wrapper inside the worker, innermost first."""
    max_episode_steps: int | None = field(repr=False)
    reward_threshold: float | None = field(repr=False)
    nondeterministic: bool = field(repr=False)
    group: str | None = field(repr=False)
    summary: str | None = field(repr=False)
    description: str | None = field(repr=False)
    working_copy: str | None = field(default=None, repr=False, compare=False)
    """For an environment made from an editable package, a hash of its files at that time."""
    obstacle: str | None = field(default=None, repr=False, compare=False)
    """What kept it from playing when it was pulled: a fault, or a need such as a kwarg."""


def entry_points(id: str) -> tuple[str, str]:
    """The single and the vector entry point of `id`, which `envpull._registration` serves.

    They are text so that a spec can be saved as JSON, and they hold the id because Gymnasium 0.29
    gives a vector entry point none of the spec's kwargs.
    """
    return f"envpull._registration:Env/{id}", f"envpull._registration:VectorEnv/{id}"
