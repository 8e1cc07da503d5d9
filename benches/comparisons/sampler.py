"""Sampling

256 CartPoles on one thread give batches of 200 steps each, to a NumPy policy that pushes the way
the pole leans. Bare stepping replays the same actions and calls no policy. RLlib's
`SingleAgentEnvRunner` has the same policy as an `RLModule`, and Gymnasium's NumPy vector CartPole,
which is its fastest form. Memory is the process's peak after 100 batches and after 3,000.
"""

from __future__ import annotations

import contextlib
import shlex
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

from harness import CACHE, ROOT, Row, Standby, Work, beside, call, turn, venv

ID = "CartPole-v1"
NUM_ENVS = 256
FRAGMENT = 200


def lean(inputs: dict[str, Any]) -> Any:
    return inputs["obs"][:, 2] > 0


def _sampler() -> Any:
    import envpull

    options: dict[str, Any] = {"rollout_fragment_length": FRAGMENT, "num_threads": 1}
    return envpull.Sampler(ID, lean, NUM_ENVS, seed=0, **options)


def sampling() -> Work:
    sampler = _sampler()
    yield sampler.sample, NUM_ENVS * FRAGMENT


def stepping() -> Work:
    import envpull

    envs = envpull.make_vec(ID, num_envs=NUM_ENVS, num_threads=1)
    obs, actions = envs.reset(seed=0)[0], []
    for _ in range(10 * FRAGMENT):
        actions.append(lean({"obs": obs}).astype("int64"))
        obs = envs.step(actions[-1])[0]

    def play() -> None:
        envs.reset(seed=0)
        for action in actions:
            envs.step(action)

    yield play, len(actions) * NUM_ENVS


def row_bytes() -> int:
    return sum(column[:1].nbytes for column in _sampler().sample().values())


def peaks() -> list[int]:
    import resource

    sampler, sizes = _sampler(), []
    for count in (100, 2900):
        for _ in zip(range(count), sampler):
            pass
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        sizes.append(peak if sys.platform == "darwin" else peak * 1024)
    return sizes


def rllib() -> Work:
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.rl_module.rl_module import RLModuleSpec
    from ray.rllib.core.rl_module.torch import TorchRLModule
    from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner

    class Lean(TorchRLModule):  # type: ignore[misc]
        def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, Any]:
            return {"actions": lean(batch).long()}

    config = PPOConfig().environment(ID).rl_module(rl_module_spec=RLModuleSpec(module_class=Lean))
    config.env_runners(
        num_envs_per_env_runner=NUM_ENVS, gym_env_vectorize_mode="vector_entry_point"
    )
    runner, steps = SingleAgentEnvRunner(config=config), NUM_ENVS * FRAGMENT
    yield partial(runner.sample, num_timesteps=steps, explore=False), steps


def run() -> Iterator[Row]:
    ours, what = venv("sampler", "gymnasium", envpull=True), f"`Sampler`, CartPole x{NUM_ENVS}"
    # An env runner starts no cluster, but nothing of Ray's runs here with a network.
    theirs = CACHE / "offline-ray-python"
    python = venv("rllib", "ray[rllib]", "torch")
    command = shlex.join([str(ROOT / "scripts/offline-ray"), str(python)])
    theirs.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    theirs.chmod(0o755)
    with contextlib.ExitStack() as stack:
        works = [(ours, sampling), (ours, stepping), (theirs, rllib)]
        each = [stack.enter_context(contextlib.closing(Standby(*work))) for work in works]
        turn(each, 0.1)
        sampled, bare, peer = beside(*(partial(turn, [it], 0.2) for it in each), rounds=9)
    yield Row(what, sampled, "bare `make_vec` stepping", bare, target=0.25)
    yield Row(what, sampled, "RLlib's env runner", peer, target=100)
    traffic = sampled * call(ours, row_bytes)
    yield Row("Its batches, as traffic", traffic, "a 10 Gbit/s link", 10e9 / 8, unit="B/s")

    early, late = call(ours, peaks)
    yield Row("Peak memory after 3,000 batches", late, "after 100", early, target=0.95, unit="B")
