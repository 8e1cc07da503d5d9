"""Runs the other tests on the oldest versions that envpull serves, and on real old gyms."""

import pytest
from support import run_tests, script, venv_python

OLDEST = ("gymnasium==0.29.1", "numpy<2", "pettingzoo==1.24.3", "pygame-ce", "pytest")
# The metadata of gym 0.21 is malformed in a way that only the tools of its day let pass.
OLD_TOOLS = ("pip==23.3.2", "setuptools==65.5.0", "wheel==0.38.4")


def test_gymnasium_0_29_with_numpy_1_on_python_3_9(maze, tag, turns, echo):
    files = ["env", "vector", "bad_input", "registration", "multi_agent"]
    report = run_tests(venv_python(*OLDEST, python="3.9"), *(f"test_{name}.py" for name in files))
    assert " passed" in report


RECORDING = """
    import os, sys, envpull, gymnasium
    from envpull.record import RecordEpisodeStatistics, RecordVideo, parallel

    def make(id, maker=gymnasium.make, **options):
        return maker(id, render_mode="rgb_array", max_episode_steps=2, **options)

    def record(env, name, action, stats=RecordEpisodeStatistics, video=RecordVideo):
        folder = os.path.join(sys.argv[1], name)
        env = stats(video(env, folder), path=folder + "/episodes.jsonl")
        env.reset(seed=0)
        env.step(action), env.step(action), env.close()
        print(list(env.length_queue), sorted(os.listdir(folder)))

    record(make("envpull/CartPole-v1"), "one", 0)
    stay = {"chaser": [1, 1], "runner_0": 0, "runner_1": 0}
    tag = make(sys.argv[2], envpull.make_parallel)
    record(tag, "agents", stay, parallel.RecordEpisodeStatistics, parallel.RecordVideo)
    try:
        record(make("CartPole-v1", envpull.make_vec), "many", [0])
    except envpull.errors.MissingDependencyError as error:
        print(error)
"""


def test_the_recorders_on_gymnasium_0_29(tmp_path, tag):
    report = script(RECORDING, tmp_path, tag, python=venv_python(*OLDEST, python="3.9"))
    one, agents, many, *_ = report.splitlines()
    assert [one, agents] == ["[2] ['episodes.jsonl', 'rl-video-episode-0.mp4']"] * 2
    assert "Gymnasium 1.0" in many


def test_gym_0_21(tag, echo):
    python = venv_python(*OLDEST, *OLD_TOOLS, python="3.9", then_pip=("gym==0.21.0",))
    assert "skipped" not in run_tests(python, "test_compat.py")


def test_gym_0_26(tag, echo):
    python = venv_python(*OLDEST, "gym==0.26.2", python="3.9")
    assert "skipped" not in run_tests(python, "test_compat.py")


@pytest.mark.slow
def test_old_rllib_samples_from_the_class(tag):
    rllib = ("ray==1.13.0", "dm-tree", "lz4", "pandas<2", "scikit-image", "tabulate", "numpy<1.24")
    python = venv_python(
        "gymnasium==0.29.1", *rllib, *OLD_TOOLS, python="3.9", then_pip=("gym==0.21.0",)
    )
    # A rollout worker that is made directly starts no cluster.
    source = """
        import sys, envpull
        from ray.rllib.agents.trainer import COMMON_CONFIG
        from ray.rllib.evaluation import RolloutWorker
        from ray.rllib.examples.policy.random_policy import RandomPolicy
        from ray.rllib.policy.policy import PolicySpec

        config = {**COMMON_CONFIG, "framework": "torch"}  # The default would import TensorFlow.
        pole = RolloutWorker(
            env_creator=envpull.compat.to_gym("CartPole-v1"),
            policy_spec=RandomPolicy,
            rollout_fragment_length=200,
            policy_config=config,
        )
        print(pole.sample()["obs"].shape)
        Tag = envpull.compat.to_gym(sys.argv[1])
        env = Tag()
        policies = {
            agent: PolicySpec(RandomPolicy, space, env.action_space[agent], {})
            for agent, space in env.observation_space.spaces.items()
        }
        tag = RolloutWorker(
            env_creator=Tag,
            policy_spec=policies,
            policy_mapping_fn=lambda agent, *args, **kwargs: agent,
            rollout_fragment_length=300,
            policy_config=config,
        )
        batches = tag.sample().policy_batches
        print(sorted((agent, bool(batch["dones"].any())) for agent, batch in batches.items()))
    """
    assert script(source, tag, python=python).splitlines()[-2:] == [
        "(200, 4)",
        "[('chaser', True), ('runner_0', True), ('runner_1', True)]",
    ]


def test_an_optional_package_that_is_missing_is_named():
    report = script(
        """
        import envpull
        for use in (lambda: envpull.make_parallel("a/B-v0"), lambda: envpull.sb3):
            try:
                use()
            except envpull.errors.MissingDependencyError as error:
                print(error.hint)
        """,
        python=venv_python("gymnasium"),
    )
    assert report == "pip install pettingzoo\npip install stable-baselines3\n"
