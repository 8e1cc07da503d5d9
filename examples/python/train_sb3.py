"""Trains Stable-Baselines3's PPO on envpull environments.

python train_sb3.py cartpole    # until CartPole's reward threshold is reached
python train_sb3.py doom        # a few CnnPolicy updates, once gym-doom is pulled
"""

from __future__ import annotations

import argparse
import sys

import envpull
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy


def cartpole() -> None:
    id = "CartPole-v1"
    threshold = envpull.spec(id).reward_threshold
    assert threshold is not None
    # The networks are so small that more threads only get in each other's way.
    torch.set_num_threads(1)
    model = PPO(
        "MlpPolicy",
        envpull.sb3.make_vec(id, num_envs=8),
        n_steps=32,
        batch_size=256,
        n_epochs=20,
        gamma=0.98,
        gae_lambda=0.8,
        learning_rate=1e-3,
        seed=0,
        device="cpu",
    )
    trial = envpull.sb3.make_vec(id, num_envs=100, seed=1000)
    while model.num_timesteps < 200_000:
        model.learn(5120, reset_num_timesteps=False)
        mean, _ = evaluate_policy(model, trial, n_eval_episodes=100)
        print(f"{model.num_timesteps:>6} steps: mean return {mean:.1f} over 100 episodes")
        if mean >= threshold:
            print(f"reached the threshold of {threshold:g}")
            return
    sys.exit(f"stayed below the threshold of {threshold:g}")


def doom() -> None:
    wrappers = [
        "ppaquette_gym_doom.wrappers:SetResolution('160x120')",
        "ppaquette_gym_doom.wrappers:ToDiscrete('minimal')",
    ]
    envs = envpull.sb3.make_vec("ppaquette/DoomBasic-v0", num_envs=2, wrappers=wrappers)
    model = PPO("CnnPolicy", envs, n_steps=64, batch_size=64, n_epochs=2, seed=0, verbose=1)
    model.learn(512)
    envs.close()
    print(f"trained on {model.num_timesteps} frames of shape {envs.observation_space.shape}")


if __name__ == "__main__":
    tasks = {"cartpole": cartpole, "doom": doom}
    parser = argparse.ArgumentParser(description="Trains PPO on an envpull environment.")
    parser.add_argument("task", choices=tasks)
    tasks[parser.parse_args().task]()
