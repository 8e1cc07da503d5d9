"""A package's own vector environment: what a registration names as its `vector_entry_point`.

For Python's `make_vec` it is one environment whose values are batches, so nothing is taken apart
on the way. To every other caller its members are agents, who play one episode each.
"""

import importlib
from typing import Any, Dict, List, Optional, Tuple

from .. import imports, registrations, rewards, spaces
from ..failures import Failure
from ..spaces import Node
from .gym import Player, five_results
from .team import ACTS, PRESENT, Team, Turn, status


def find(id: str, request: Dict[str, Any]) -> registrations.Found:
    modules, caller = request["settings"]["modules"], request.get("caller") or {}
    spec = registrations.find(id, modules) if id else most_like(request)
    point = getattr(spec, "vector_entry_point", None)
    if point is None:
        hint = "leave `vectorization_mode` out, and envpull makes the vector"
        raise Failure("argument", "the package registers no `vector_entry_point` for it", hint)
    if spec.additional_wrappers:
        problem = "it is registered with wrappers, which its own vector would be without"
        raise Failure("argument", problem, "leave `vectorization_mode` out")
    if any(wrapper["entry"] == rewards.ENTRY for wrapper in request["wrappers"]):
        raise Failure("argument", "a package's own vector takes no reward weights")
    limit = {"max_episode_steps": spec.max_episode_steps} if spec.max_episode_steps else {}
    count = {"num_envs": caller.get("num_envs", 1)}
    kwargs = {**limit, **registrations.kwargs_of(spec), **count, **request["kwargs"]}
    return imports.load(point) if isinstance(point, str) else point, spec, kwargs


def most_like(request: Dict[str, Any]) -> Any:
    """The registration of an entry that was stored without its id."""
    entry, stored = request["entry"], request["caller"]["stored_kwargs"]
    for name in [*request["settings"]["modules"], entry.partition(":")[0]]:
        importlib.import_module(name)
    if not registrations.specs_of(entry):
        registrations.run_hooks()
    specs = registrations.specs_of(entry)
    # A derived id has kwargs that no registration has.
    specs = [spec for spec in specs if registrations.kwargs_of(spec) == stored] or [
        spec for spec in specs if getattr(spec, "vector_entry_point", None)
    ]
    if len({getattr(spec, "vector_entry_point", None) for spec in specs} - {None}) > 1:
        raise Failure("argument", "the package registers several different vectors for it")
    return next(iter(sorted(specs, key=lambda it: not getattr(it, "vector_entry_point", 0))), None)


class Vector(Player):
    is_vector = True

    def reset(self, seed: Optional[int], options: Optional[Dict[str, Any]]) -> Tuple[Any, Any]:
        given: Dict[str, Any] = {"seed": seed, "options": options or None}
        if self.form == "vector":
            # The caller's own two arguments, since the seeds may be a list.
            given = options or {}
        if seed is not None:
            self.seed(seed)
        observations, infos = self.env.reset(**given)
        return observations, infos

    def picture(self) -> Any:
        frames = self.render()
        return self.as_picture(frames[0] if frames is not None and len(frames) else None)

    def team(self) -> Optional[Team]:
        return None if self.form == "vector" else Members(self)


PLAYER = Vector


class Members(Team):
    """The vector resets a member that has ended, which then plays on unseen."""

    def __init__(self, player: Player) -> None:
        super().__init__(player, [f"env_{number}" for number in range(player.env.num_envs)])
        self.batching = importlib.import_module("gymnasium.vector.utils")
        self.actions: Dict[int, Any] = {}
        self.ended: List[bool] = []

    def space(self, which: str) -> Node:
        single = getattr(self.player.env, f"single_{which}_space")
        return spaces.branch("dict", {name: spaces.read(single) for name in self.names})

    def reset(self, seed: Optional[int], options: Optional[Dict[str, Any]]) -> Turn:
        observations, infos = self.player.reset(seed, options)
        self.ended = [False] * len(self.names)
        agents = [(each, 0.0, PRESENT | ACTS) for each in self.split(observations)]
        return agents, {name: row_of(infos, at) for at, name in enumerate(self.names)}

    def step(self, actions: Dict[int, Any]) -> Turn:
        env, count = self.player.env, len(self.names)
        self.actions.update(actions)
        batch = self.batching.concatenate(
            env.single_action_space,
            [self.actions[at] for at in range(count)],
            self.batching.create_empty_array(env.single_action_space, count),
        )
        observations, paid, terminated, truncated, infos = five_results(env.step(batch))
        agents: List[Tuple[Any, Any, int]] = []
        own = {}
        for at, observation in enumerate(self.split(observations)):
            if self.ended[at]:
                agents.append((None, 0.0, 0))
                continue
            info = row_of(infos, at)
            self.ended[at] = bool(terminated[at] or truncated[at])
            if self.ended[at]:
                # A vector that resets in the same step keeps the episode's end in its infos.
                observation = info.get("final_obs", info.get("final_observation", observation))
                info = info.get("final_info", info)
            agents.append((observation, paid[at], status(terminated[at], truncated[at])))
            own[self.names[at]] = info
        return agents, own

    def split(self, observations: Any) -> List[Any]:
        return list(self.batching.iterate(self.player.env.observation_space, observations))


def row_of(infos: Dict[Any, Any], row: int) -> Dict[Any, Any]:
    """One member's info. Under `_key`, a vector says which members have `key`."""
    own = {}
    for key, column in infos.items():
        is_mask = isinstance(key, str) and key[:1] == "_" and key[1:] in infos
        mask = infos.get(f"_{key}")
        if not is_mask and (mask is None or mask[row]):
            if isinstance(column, dict):
                own[key] = row_of(column, row)
            else:
                is_array = len(getattr(column, "shape", ())) > 0
                is_column = is_array or isinstance(column, (list, tuple))
                own[key] = column[row] if is_column else column
    return own
