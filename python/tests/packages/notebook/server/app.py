import random

from models import Note, Page  # As many do, it counts on being started in its own folder.
from openenv.core.env_server import Environment, create_app
from openenv.core.env_server.types import State


class Notebook(Environment):
    def __init__(self, length=4):
        super().__init__()
        self.length, self.lines = length, []

    def reset(self, seed=None, episode_id=None, title="Notes"):
        self.lines = [f"{title} {random.Random(seed).randint(0, 99)}"]
        return self.page(None)

    def step(self, action):
        self.lines += [f"{action.ink}: {action.text}"] * action.times
        return self.page(None if action.text == "" else len(action.text))

    def page(self, reward):
        count = len(self.lines)
        about = {"size": (count, count / 8), "metadata": {"count": count}}
        return Page(lines=self.lines, reward=reward, done=count >= self.length, **about)

    @property
    def state(self):
        return State(episode_id="one", step_count=len(self.lines) - 1, length=self.length)


app = create_app(Notebook, Note, Page)
