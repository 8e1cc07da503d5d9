"""The programs in the first release's manual still run."""

import re

import envpull
import pytest
from support import ROOT

PAGES = (ROOT / "python/tests/fixtures/v1/examples.md").read_text().split("\n## ")[1:]
# What they pull, as the tests have it without a network; and fewer episodes to film.
STAND_INS = {
    "github.com/ppaquette/gym-doom": str(ROOT / "examples/maze"),
    "ppaquette/DoomBasic-v0": "example/Maze-v0",
    "episode in range(10)": "episode in range(1)",
    "./examples/tag": str(ROOT / "examples/tag"),
}
OUTCOMES = {
    "python.md": "observations.shape == (4096, 4) and envs.num_envs == 64",
    "python-libraries.md": "not env.agents and any([*terminated.values(), *truncated.values()])",
    "recording.md": "info['episode']['l'] > 100 and Path('site/index.html').exists()",
    "sampling.md": "len(batch['obs']) > 0 and any(Path('logs').iterdir())",
}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.split()[0])
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for shown, local in STAND_INS.items():
        page = page.replace(shown, local)
    names = {"envpull": envpull, "Path": type(tmp_path)}
    for example in re.findall(r"(?s)```python\n(.*?)```", page):
        exec(example, names)
    assert eval(OUTCOMES[page.split()[0]], names)
