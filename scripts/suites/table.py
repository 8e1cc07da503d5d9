"""The benchmark suites, and the three ids of each that are played."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Task:
    # As the package registers it or, for PettingZoo, its module.
    registered: str
    kwargs: dict[str, Any] = field(default_factory=dict)
    # One of `gymnasium`, `gym`, `vector`, `parallel` and `aec`.
    api: str = "gymnasium"


@dataclass(frozen=True)
class Suite:
    name: str
    requirement: str
    summary: str
    # What a direct run imports.
    module: str = ""
    # The first is also filmed, and played again from the lock. A suite with none is only listed.
    tasks: tuple[Task, ...] = ()
    # The index lists under this suite the ids whose entry points start so.
    entries: str = ""

    @property
    def package(self) -> str:
        return self.requirement.partition("[")[0]

    @property
    def extras(self) -> list[str]:
        return list(filter(None, self.requirement.partition("[")[2].rstrip("]").split(",")))

    def id_of(self, task: Task) -> str:
        name = task.registered.rpartition("/")[2]
        if task.api in ("parallel", "aec"):
            name = "-v".join(name.rsplit("_v", 1))
        return f"{self.package}/{name}" + ("" if name.rpartition("-v")[2].isdigit() else "-v0")


def tasks(names: str, api: str = "gymnasium", **kwargs: Any) -> tuple[Task, ...]:
    return tuple(Task(name, kwargs, api) for name in names.split())


# An id goes to the first suite of its package in which it plays.
SUITES = [
    Suite(
        "mujoco",
        "gymnasium[mujoco]",
        "Gymnasium's MuJoCo tasks: locomotion and continuous control.",
        "gymnasium",
        tasks("HalfCheetah-v5 Hopper-v4 Humanoid-v5"),
        entries="gymnasium.envs.mujoco",
    ),
    Suite(
        "box2d",
        "gymnasium[box2d]",
        "Gymnasium's Box2D tasks: landing, walking and racing.",
        "gymnasium",
        tasks("LunarLander-v3 BipedalWalker-v3 CarRacing-v3"),
        entries="gymnasium.envs.box2d",
    ),
    Suite(
        "atari",
        "ale-py",
        "Atari 2600 games, in the Arcade Learning Environment (ALE).",
        "ale_py",
        tasks("ALE/Pong-v5 BreakoutNoFrameskip-v4 ALE/MontezumaRevenge-v5"),
    ),
    Suite(
        "robotics",
        "gymnasium-robotics",
        "Fetch, Shadow Hand, Adroit, Franka Kitchen and mazes, on MuJoCo.",
        "gymnasium_robotics",
        tasks("FetchPickAndPlace-v4 PointMaze_UMaze-v3 AdroitHandDoor-v1"),
    ),
    Suite(
        "dm-control",
        "shimmy[dm-control]",
        "The DeepMind Control Suite (dm_control, DMC), on MuJoCo.",
        "shimmy",
        tasks("dm_control/cheetah-run-v0 dm_control/walker-walk-v0 dm_control/cartpole-swingup-v0"),
        entries="shimmy.registration:_register_dm_control",
    ),
    Suite(
        "meta-world",
        "metaworld",
        "Meta-World: fifty tasks for a robot arm, for multi-task and meta-learning, on MuJoCo.",
        "metaworld",
        (
            Task("Meta-World/MT1", {"env_name": "drawer-open-v3", "seed": 0}),
            Task("Meta-World/goal_observable", {"env_name": "push-v3", "seed": 0}),
            Task("Meta-World/MT10", {"num_envs": 10, "seed": 0}, "vector"),
        ),
    ),
    Suite(
        "minigrid",
        "minigrid",
        "Grid worlds with keys, doors and missions in words.",
        "minigrid",
        tasks("MiniGrid-DoorKey-8x8-v0 MiniGrid-Dynamic-Obstacles-8x8-v0 BabyAI-BossLevel-v0"),
    ),
    Suite(
        "procgen",
        "procgen",
        "Sixteen arcade games with generated levels.",
        "procgen",
        # It takes its seed from the constructor alone.
        tasks("procgen-coinrun-v0 procgen-starpilot-v0 procgen-maze-v0", "gym", rand_seed=0),
    ),
    Suite(
        "vizdoom",
        "vizdoom",
        "ViZDoom's scenarios and levels, seen in the first person.",
        "vizdoom.gymnasium_wrapper",
        tasks("VizdoomBasic-v1 VizdoomDefendCenter-v1 VizdoomHealthGatheringSupreme-v1"),
    ),
    Suite(
        "panda",
        "panda-gym",
        "Goals for a Franka Emika Panda arm, on PyBullet.",
        "panda_gym",
        tasks("PandaPickAndPlace-v3 PandaReach-v3 PandaPush-v3"),
    ),
    Suite(
        "mo-gymnasium",
        "mo-gymnasium",
        "Multi-objective tasks, whose reward is a vector.",
        "mo_gymnasium",
        tasks("deep-sea-treasure-v0 four-room-v0 mo-mountaincar-v0"),
    ),
    Suite("mo-mujoco", "mo-gymnasium[mujoco]", "Multi-objective locomotion, on MuJoCo."),
    Suite("mo-minecart", "mo-gymnasium[minecart]", "Multi-objective mining."),
    Suite("mo-highway", "mo-gymnasium[highway]", "Multi-objective driving."),
    Suite("mo-box2d", "mo-gymnasium[box2d]", "Multi-objective landing, on Box2D."),
    Suite(
        "highway",
        "highway-env",
        "Driving decisions on highways, junctions and car parks.",
        "highway_env",
        tasks("parking-v0 merge-v0 highway-fast-v0"),
    ),
    Suite(
        "classic",
        "pettingzoo[classic]",
        "PettingZoo's classic board and card games, played in turns.",
        "pettingzoo.classic",
        tasks("connect_four_v3 chess_v6 texas_holdem_v4", "aec"),
        entries="pettingzoo.classic",
    ),
    Suite(
        "butterfly",
        "pettingzoo[butterfly]",
        "PettingZoo's butterfly games, for agents that cooperate.",
        "pettingzoo.butterfly",
        tasks("knights_archers_zombies_v11 pistonball_v6 cooperative_pong_v6", "parallel"),
        entries="pettingzoo.butterfly",
    ),
    Suite(
        "mpe2",
        "mpe2",
        "The multi-agent particle environments (MPE), for PettingZoo.",
        "mpe2",
        tasks("simple_spread_v4 simple_tag_v4 simple_speaker_listener_v4", "parallel"),
    ),
    Suite(
        "magent2",
        "magent2",
        "Battles and hunts among hundreds of agents on a grid, for PettingZoo.",
        "magent2.environments",
        tasks("battle_v4 adversarial_pursuit_v4 tiger_deer_v4", "parallel"),
    ),
]
