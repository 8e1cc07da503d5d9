"""The driver of test_cluster.py. It runs in a project, under scripts/offline-ray."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from unittest import mock

import envpull
import ray
from ray.cluster_utils import Cluster
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.connectors.env_to_module import FlattenObservations

NODES = ("head", "other")
MAZE, TAG = "example/Maze-v0", "example/Tag-v0"


def start_node(cluster, home):
    home.mkdir()
    with mock.patch.dict(os.environ, ENVPULL_HOME=str(home), XDG_CACHE_HOME=f"{home}-cache"):
        sizes = {"num_cpus": 1, "object_store_memory": 200_000_000}
        cluster.add_node(resources={home.name: 1}, include_dashboard=False, **sizes)


def builds():
    return {id: envpull.spec(id).build for id in (MAZE, TAG)}


def home_of(_=None):
    return Path(os.environ["ENVPULL_HOME"]).name


@ray.remote
def survey():
    return {"home": home_of(), "builds": builds(), "project": os.environ["ENVPULL_PROJECT"]}


def train(id):
    envpull.rllib.register(id, max_episode_steps=20)
    config = (
        PPOConfig()
        .environment(id)
        .env_runners(num_env_runners=2, sample_timeout_s=300)
        .env_runners(
            env_to_module_connector=lambda *_, **__: FlattenObservations(multi_agent=id == TAG)
        )
        .training(train_batch_size_per_learner=400, minibatch_size=200, num_epochs=1)
        .rl_module(model_config={"fcnet_hiddens": [16]})
    )
    if id == TAG:
        config.multi_agent(
            policies={"chase", "flee"},
            policy_mapping_fn=lambda agent, *_, **__: "chase" if agent == "chaser" else "flee",
        )
    algorithm = config.build_algo()
    before = str(algorithm.learner_group.get_weights())
    sampled = [algorithm.train()["env_runners"] for _ in range(2)][-1]
    weights = algorithm.learner_group.get_weights()
    homes = algorithm.env_runner_group.foreach_env_runner(home_of, local_env_runner=False)
    algorithm.stop()
    return {
        "steps": int(sampled["num_env_steps_sampled_lifetime"]),
        "episodes": int(sampled["num_episodes_lifetime"]),
        "weights_changed": str(weights) != before,
        "policies": sorted(weights),
        "runner_homes": sorted(homes),
    }


def main(root):
    project = Path.cwd()
    homes = [project.parent / name for name in NODES]
    # The nodes start outside the project, and know nothing of it.
    os.chdir(project.parent)
    cluster = Cluster()
    for home in homes:
        start_node(cluster, home)
    os.chdir(project)
    report = {"interfaces": [name for _, name in socket.if_nameindex()], "builds": builds()}
    report["before"] = [os.listdir(home) for home in homes]

    # The nodes are on this machine, so the lock is sent from a folder that is then taken away.
    unshared = Path(shutil.copytree(project, project.parent / "unshared"))
    runtime_env = envpull.cluster.runtime_env(unshared)
    shutil.rmtree(unshared)
    ray.init(cluster.address, runtime_env=runtime_env)
    report["nodes"] = ray.get([survey.options(resources={name: 1}).remote() for name in NODES])
    report["trained"] = {id: train(id) for id in (MAZE, TAG)}
    ray.shutdown()

    example = [sys.executable, root / "examples/sampling/ray_actors.py", MAZE]
    printed = subprocess.check_output(
        example, env={**os.environ, "RAY_ADDRESS": cluster.address}, text=True
    )
    report["example"] = [line for line in printed.splitlines() if " rows from " in line]

    unshared.mkdir()
    (unshared / "envpull.lock").write_text("not a lock")
    ray.init(cluster.address, runtime_env=envpull.cluster.runtime_env(unshared))
    try:
        ray.get(survey.options(max_retries=0).remote(), timeout=120)
    except ray.exceptions.RayError as error:
        report["broken_lock"] = str(error)
    ray.shutdown()
    print(json.dumps(report))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
