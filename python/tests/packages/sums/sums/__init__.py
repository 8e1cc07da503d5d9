import dataclasses
import random

from reasoning_gym import register_dataset
from reasoning_gym.dataset import ProceduralDataset


@dataclasses.dataclass
class SumsConfig:
    highest: int = 10**6
    seed: int | None = None
    size: int = 500


class Sums(ProceduralDataset):
    """Adds two numbers"""

    def __init__(self, config):
        super().__init__(config, config.seed, config.size)
        # Like gsm_symbolic, it has nothing past its size.
        self.seeds = range(self.seed, self.seed + self.size)

    def __getitem__(self, index):
        rng = random.Random(self.seeds[index])
        terms = rng.randint(0, self.config.highest), rng.randint(0, self.config.highest)
        question = "{} + {}".format(*terms)
        return {"question": question, "answer": str(sum(terms)), "metadata": {"terms": terms}}


register_dataset("sums", Sums, SumsConfig)
