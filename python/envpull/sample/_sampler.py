"""The synchronous sampler."""

from __future__ import annotations

import os
import weakref
from collections import abc
from collections.abc import Mapping, Sequence
from typing import Any, Callable, TypeVar

import gymnasium

from envpull import _checks, _native
from envpull.errors import ClosedError, PolicyError, UsageError
from envpull.sample import _options
from envpull.sample._envs import Envs, plain_space
from envpull.sample._episode import Episode, Hooks
from envpull.sample._filter import MeanStdFilter
from envpull.sample._postprocess import Columns, Postprocess, postprocess

Policy = Callable[[Columns], Any]
Self = TypeVar("Self", bound="Sampler")

_ONLY_POLICY = "default_policy"


class Sampler:
    """Plays environments with policies. Iterating over it gives training batches, without end.

    `env` is an id, which is made as by `make_vec(env, num_envs, **kwargs)`, or what `make_vec`
    gave, which the sampler takes over. A policy takes a dict with `"obs"`, a row for each agent
    that must act, and returns the actions, or a dict with `"actions"` and any other columns.
    A batch is a dict of arrays or, where `policy` is a dict of policies, a dict of those.

    Options have RLlib's names, and docs/sampling.md describes each.
    """

    def __init__(
        self,
        env: str | gymnasium.vector.VectorEnv[Any, Any, Any],
        policy: Policy | Mapping[str, Policy],
        num_envs: int | None = None,
        *,
        seed: int | None = None,
        rollout_fragment_length: int = 200,
        count_steps_by: str = "env_steps",
        batch_mode: str = "truncate_episodes",
        horizon: int | None = None,
        soft_horizon: bool = False,
        no_done_at_end: bool = False,
        columns: Sequence[str] = (),
        policy_mapping_fn: Callable[..., str] | None = None,
        initial_state: Sequence[Any] | Mapping[str, Sequence[Any]] | None = None,
        gae: tuple[float, float] | None = None,
        postprocess: Postprocess | Mapping[str, Postprocess] | None = None,
        clip_rewards: bool | float | None = None,
        normalize_actions: bool = False,
        clip_actions: bool = False,
        flatten: bool = False,
        observation_filter: MeanStdFilter | Mapping[str, MeanStdFilter] | None = None,
        observation_fn: Callable[[Any, Episode], Any] | None = None,
        observation_space: gymnasium.Space[Any] | None = None,
        callbacks: object = None,
        render: bool = False,
        min_ready: int | None = None,
        max_buffer_bytes: int | None = None,
        **kwargs: Any,
    ) -> None:
        policies = dict(policy) if isinstance(policy, Mapping) else {_ONLY_POLICY: policy}
        if not all(isinstance(name, str) for name in policies):
            raise UsageError("the names of policies must be text")
        if observation_fn is None and observation_space is not None:
            raise UsageError(
                "`observation_space` is that of an `observation_fn`, and there is none"
            )
        states = _options.per_policy("initial_state", initial_state, (list, tuple), policies)
        filters = _options.per_policy(
            "observation_filter", observation_filter, MeanStdFilter, policies
        )
        functions = _options.per_policy("postprocess", postprocess, abc.Callable, policies)  # type: ignore[arg-type]
        has_bound = not (clip_rewards is None or isinstance(clip_rewards, bool))
        options = {
            "policies": [
                (
                    name,
                    _options.function(f"policy {name!r}", act),
                    [_checks.array("initial_state", part) for part in states.get(name, ())],
                    filters[name]._native if name in filters else None,
                )
                for name, act in policies.items()
            ],
            "seed": _options.optional_count("seed", seed, bits=64),
            "rollout_fragment_length": _options.optional_count(
                "rollout_fragment_length", rollout_fragment_length
            )
            or 0,
            "count_agent_steps": _options.is_second(
                "count_steps_by", count_steps_by, "env_steps", "agent_steps"
            ),
            "complete_episodes": _options.is_second(
                "batch_mode", batch_mode, "truncate_episodes", "complete_episodes"
            ),
            "horizon": _options.optional_count("horizon", horizon, bits=32),
            "soft_horizon": bool(soft_horizon),
            "no_done_at_end": bool(no_done_at_end),
            "columns": [
                str(name) for name in _checks.several("columns", columns, "a list of names")
            ],
            "policy_mapping": _options.mapping(policy_mapping_fn),
            "gae": _options.gae(gae),
            "clip_rewards": _checks.real("clip_rewards", clip_rewards) if has_bound else None,
            "sign_rewards": clip_rewards is True,
            "normalize_actions": bool(normalize_actions),
            "clip_actions": bool(clip_actions),
            "flatten": bool(flatten),
            "observation_fn": _options.observer(observation_fn),
            "observation_space": None
            if observation_space is None
            else plain_space(observation_space),
            "min_ready": _options.optional_count("min_ready", min_ready),
            "max_buffer_bytes": _options.optional_count("max_buffer_bytes", max_buffer_bytes),
        }
        if isinstance(env, str):
            kwargs["_seed"] = options["seed"]
        envs = Envs(env, num_envs, render, kwargs)
        hooks = Hooks(callbacks, envs.window.show if envs.window else None)
        options.update(
            hooks.native(),
            render=bool(render or envs.window),
            may_block=envs.are_remote or min_ready is not None,
        )
        native = _native.Sampler(envs.engine, options)
        self._source = Source(native, envs, hooks, functions, isinstance(policy, Mapping))
        self._close = weakref.finalize(self, self._source.close)

    def sample(self) -> Any:
        """Plays until a batch is due, and gives it.

        After a policy has raised instead of acting, another call asks it again, and nothing is
        lost. Any other error is final.
        """
        return self._source.sample()

    def metrics(self) -> dict[str, Any]:
        """Episodes and times since the last call, under RLlib's names and ready for a logger."""
        hooks = self._source.hooks
        media, hooks.media = hooks.media, {}
        return {**self._source.native.metrics(), "episode_media": media}

    def close(self) -> None:
        """Closes the environments. It is safe to call at any time, and from any thread."""
        self._close()

    def __iter__(self: Self) -> Self:
        return self

    def __next__(self) -> Any:
        return self.sample()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Source:
    """Makes batches. A thread may hold this without keeping its sampler from being collected."""

    def __init__(
        self,
        native: Any,
        envs: Envs,
        hooks: Hooks,
        functions: Mapping[str, Postprocess],
        by_policy: bool,
    ) -> None:
        self.native, self.hooks = native, hooks
        self._envs, self._functions, self._by_policy = envs, functions, by_policy
        self._process = os.getpid()
        self._due: list[Any] = []

    def is_forked(self) -> bool:
        return os.getpid() != self._process

    def check_process(self) -> None:
        if self.is_forked():
            raise ClosedError("a sampler does not work across a fork: make one in each process")

    def sample(self) -> Any:
        self.check_process()
        if self._due:
            return self._due.pop()
        sample: list[tuple[str, Columns, list[int]]] = []
        # Where agents wait, a short fragment may complete no turn at all.
        while not sample:
            sample = self.native.sample(bool(self._functions))
        try:
            return self._finish(sample)
        except BaseException:
            # To go on would leave a gap in the trajectories that nothing shows.
            self.close()
            raise

    def _finish(self, sample: list[tuple[str, Columns, list[int]]]) -> Any:
        batches = (
            postprocess(sample, self._functions, self._envs.agents)
            if self._functions
            else {name: batch for name, batch, _ in sample}
        )
        batch = batches if self._by_policy else batches[_ONLY_POLICY]
        extra = self.hooks.extra
        if self.hooks.on_sample_end:
            try:
                extra.extend(_extra_batches(self.hooks.on_sample_end(batch)))
            except Exception as cause:
                problem = f"{type(cause).__name__}: {cause}"
                raise PolicyError(f"`on_sample_end` failed: {problem}") from cause
        while extra:
            self._due.append(extra.pop())
        return batch

    def close(self) -> None:
        if not self.is_forked():
            self._due.clear()
            self.native.close()
            if self._envs.window:
                self._envs.window.close()


def _extra_batches(returned: Any) -> list[Any]:
    if returned is None or isinstance(returned, list):
        return returned or []
    raise TypeError("it may change the batch in place, and return a list of extra batches")
