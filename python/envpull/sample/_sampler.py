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

    ```python
    sampler = envpull.Sampler("CartPole-v1", lambda inputs: inputs["obs"][:, 2] > 0, num_envs=64)
    batch = sampler.sample()  # batch["obs"] has the shape (12800, 4)
    ```

    Options and columns have the names of RLlib's classic sampler.

    Args:
        env: An id, which is made as by `make_vec(env, num_envs, **kwargs)`. Or what `make_vec`
            gave, which the sampler takes over: that is how to set a kwarg whose name is used here.
        policy: Called once a step with a dict whose `"obs"` has a row for each agent that must act.
            It returns the actions, or a dict with `"actions"` and other arrays, such as `vf_preds`.
            Those become columns, and must be the same in every call. Or a dict of policies.
        seed: Member `i` gets `seed + i`, and so does its constructor if the sampler makes it.
        rollout_fragment_length: A batch is due after this many steps times `num_envs`.
        count_steps_by: `"agent_steps"` counts rows. With several agents, a batch may then be up to
            one step longer.
        batch_mode: `"complete_episodes"` gives only whole episodes, so batches vary in length and
            may hold steps from before the last one.
        horizon: Truncates episodes. It may not exceed the environment's time limit.
        soft_horizon: At the horizon, a new `eps_id` and new metrics begin, with no reset and no
            ending. Recurrent state carries on. An action whose reward is still to come moves to the
            new episode, with `t` 0.
        no_done_at_end: Both ending columns stay false.
        columns: Adds any of `prev_actions`, `prev_rewards`, `infos`, `env_id`, `agent_index`,
            `eps_id` and `t` to the policy's inputs and to the batch. Previous actions and rewards
            start at zero. In a batch, `infos` belong to `new_obs`.
        policy_mapping_fn: Takes an agent and its episode when the agent first acts, and names its
            policy. Without it, an agent has the policy of its own name, or the only one.
        initial_state: A list of arrays of recurrent state. The policy gets `state_in_0` and so on,
            and returns `state_out_0` and so on.
        gae: `(gamma, lambda)` adds `advantages` and `value_targets` from `vf_preds`. To value the
            trajectories that did not terminate, the policy is called once more for each batch.
        postprocess: After GAE, `f(trajectory, others)` returns columns to add or replace. `others`
            has the other agents' trajectories from the same episode and batch, by name.
        clip_rewards: `True` keeps the sign, and a number is a bound. Metrics stay unclipped.
        normalize_actions: Stretches float actions from ±1 to their box, and clips them. Unbounded
            elements are not stretched.
        clip_actions: Clips actions to their box.
        observation_fn: `f(observation, episode)` replaces the observation, which is a dict of the
            agents present where there are several. Give `observation_space` if the space changes.
        flatten: After that, makes one float32 vector, as `gymnasium.spaces.flatten` does.
        observation_filter: Last, a `MeanStdFilter` normalises. It needs a `Box`, or `flatten`.
        callbacks: An object or a dict with any of `on_episode_start`, `on_episode_step` and
            `on_episode_end`, which take an `Episode`. `on_sample_end` takes the batch, may change
            it, and may return a list of extra batches.
        render: Gives member 0's drawing to callbacks, as `episode.frame`.
        min_ready: Goes on as soon as this many members are ready, so that a slow one holds up only
            those on its own thread or worker. Fast members then give more of a batch, and a seed
            no longer repeats it.
        max_buffer_bytes: Unfinished batches that are larger raise `LimitError`; by default a
            quarter of the memory. While it waits for complete episodes, the sampler warns at a
            quarter of this, or when an episode with no time limit reaches 10,000 steps.

    **Batches.** A batch is a dict of NumPy arrays that you own. Rows are in order of member, agent
    and time, so by default a column reshapes to `(num_envs, rollout_fragment_length, -1)`. Nested
    spaces give nested dicts and tuples, and text and infos give arrays of objects.

    - `obs` and `new_obs` are what the policy saw, and what the same agent saw next. At an ending
      that is the true final observation. A reset is never a row.
    - `actions` are what the policy gave, in the dtype of the action space, in which they are also
      played, before stretching or clipping. If the environment reports
      `info["off_policy_action"]`, that is recorded instead, scaled back under `normalize_actions`.
    - `rewards` are float32: all that the agent got until its next turn. A vector or dict reward
      needs `reward_weights`.
    - `terminateds` and `truncateds` are the agent's ending. Under `restart_failed`, a step that
      fails gives a warning, and a truncated row with no reward whose `new_obs` repeats its `obs`.
    - `eps_id` counts episodes up from a start that the seed picks, and `t` is the step within one.

    **Several agents.** With a dict of policies, a batch is a dict by policy, without those that
    have no rows. `initial_state`, `postprocess` and `observation_filter` take such a dict too.
    Agents that share a policy need the same spaces. `agent_index` is an agent's place in the
    environment's list. Its `infos` are `info[agent]`, with all other keys under `"__common__"`.

    Agents may join, wait, leave and return. A row is complete at the agent's next turn or its
    ending, so it can fall in a later batch than its action. A reward before an agent's first action
    counts only in the metrics.

    **Metrics.** `metrics()` has these keys. Statistics of no episodes are NaN.

    - `episodes_this_iter`, `env_steps_this_iter` and `episode_len_mean`.
    - `episode_reward_mean`, `_min` and `_max`. With several agents, `agent_reward_` and
      `policy_reward_` have the same three, and `custom_metrics` has them for each name.
    - `hist_stats`: the latest 10,000 returns, lengths and values of each `hist_data` key.
    - `episode_media`: the latest under each key.
    - `sampler_perf`: milliseconds for a step of all members, as `mean_raw_obs_processing_ms`,
      `mean_inference_ms`, `mean_action_processing_ms`, `mean_env_wait_ms` and `mean_env_render_ms`.

    Where a wrapper ends an episode at each lost life, returns and lengths are those of the whole
    game. Its sign is a termination in which `info["lives"]` falls but stays above zero, with no
    lives regained by the reset.

    **Errors.** A policy, mapping or callback that raises or returns the wrong shape gives a
    `PolicyError`, with the original as its cause. An action outside a discrete space gives an
    `ActionError`.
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
