"""Plays a text game with a policy that is any function from text to text.

    envpull pull pypi:textarena
    python examples/python/play_text.py textarena/TicTacToe-v0 my_model:reply --record runs/mine

The policy plays every seat. Without one, you do. A game for several needs PettingZoo.
"""

import argparse
import pkgutil
from collections.abc import Callable, Iterator

import envpull
import gymnasium
from envpull import record

Policy = Callable[[str], str]


def alone(env: gymnasium.Env, policy: Policy, seed: int) -> float:
    observation, _ = env.reset(seed=seed)
    total, is_over = 0.0, False
    while not is_over:
        observation, reward, terminated, truncated, _ = env.step(policy(observation))
        total, is_over = total + float(reward), terminated or truncated
    return total


def in_turns(env: "envpull.AECEnv", policy: Policy, seed: int) -> dict[str, float]:
    env.reset(seed=seed)
    totals = dict.fromkeys(env.agents, 0.0)
    for player in env.agent_iter():
        observation, reward, terminated, truncated, _ = env.last()
        totals[player] += reward
        env.step(None if terminated or truncated else policy(observation))
    return totals


def play(id: str, policy: Policy, episodes: int, folder: str) -> Iterator[object]:
    """Gives each episode's return, by player where there are several."""
    env, recorders, episode = envpull.make(id), record, alone
    if isinstance(env.action_space, gymnasium.spaces.Dict):
        env.close()
        env, recorders, episode = envpull.make_aec(id), record.aec, in_turns
    env = recorders.RecordEpisodeStatistics(env, path=f"{folder}/episodes.jsonl")
    env = recorders.RecordTranscripts(env, folder)
    try:
        for seed in range(episodes):
            yield episode(env, policy, seed)
    finally:
        env.close()


def ask(observation: str) -> str:
    return input(observation + "\n> ")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("id")
    parser.add_argument("policy", nargs="?", type=pkgutil.resolve_name, default=ask)
    parser.add_argument("--episodes", type=int, default=1)
    parser.add_argument("--record", default="runs/text")
    args = parser.parse_args()
    for number, total in enumerate(play(args.id, args.policy, args.episodes, args.record)):
        print(f"episode {number}: {total}")
