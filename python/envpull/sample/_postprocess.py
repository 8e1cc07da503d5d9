"""Shows a postprocessing function each trajectory of a sample, and joins what it returns."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Callable

import numpy as np

from envpull.errors import PolicyError

Columns = dict[str, Any]
Postprocess = Callable[[Columns, dict[str, Columns]], Any]


def postprocess(
    sample: Sequence[tuple[str, Columns, list[int]]],
    functions: Mapping[str, Postprocess],
    agents: Sequence[str],
) -> dict[str, Columns]:
    """`sample` has each policy's name, batch and the row after each of its trajectories."""
    trajectories = {
        policy: [_rows(batch, slice(start, end)) for start, end in zip([0, *ends], ends)]
        for policy, batch, ends in sample
    }
    # An agent that leaves and returns has several trajectories in one episode.
    by_agent: dict[tuple[int, str], list[Columns]] = defaultdict(list)
    if agents:
        for part in (part for parts in trajectories.values() for part in parts):
            by_agent[part["eps_id"][0], agents[part["agent_index"][0]]].append(part)
    episodes: dict[int, dict[str, Columns]] = defaultdict(dict)
    for (episode, agent), parts in by_agent.items():
        episodes[episode][agent] = parts[0] if len(parts) == 1 else _join(parts)

    def process(function: Postprocess, part: Columns) -> Columns:
        own = agents[part["agent_index"][0]] if agents else None
        others = {name: it for name, it in episodes[part["eps_id"][0]].items() if name != own}
        trajectory = dict(part)
        changes = function(trajectory, others)
        return trajectory if changes is None else {**trajectory, **changes}

    batches = {}
    for policy, batch, _ in sample:
        batches[policy] = batch
        if policy in functions:
            try:
                parts = [process(functions[policy], part) for part in trajectories[policy]]
                batches[policy] = _join(parts)
            except Exception as cause:
                problem = f"{type(cause).__name__}: {cause}"
                raise PolicyError(
                    f"postprocessing failed for policy {policy!r}: {problem}"
                ) from cause
    return batches


def _rows(column: Any, rows: slice) -> Any:
    if isinstance(column, dict):
        return {key: _rows(part, rows) for key, part in column.items()}
    if isinstance(column, tuple):
        return tuple(_rows(part, rows) for part in column)
    return column[rows]


def _join(trajectories: list[Columns]) -> Columns:
    if any(trajectory.keys() != trajectories[0].keys() for trajectory in trajectories):
        raise ValueError("every trajectory must have the same columns")
    lengths = [len(trajectory["rewards"]) for trajectory in trajectories]

    def join(name: str, parts: Sequence[Any]) -> Any:
        if isinstance(parts[0], dict):
            return {key: join(name, [part[key] for part in parts]) for key in parts[0]}
        if isinstance(parts[0], tuple):
            return tuple(join(name, same) for same in zip(*parts))
        if any(np.shape(part)[:1] != (rows,) for part, rows in zip(parts, lengths)):
            raise ValueError(f"{name!r} must have a row for each reward of the trajectory")
        return np.concatenate(parts)

    return {name: join(name, [part[name] for part in trajectories]) for name in trajectories[0]}
