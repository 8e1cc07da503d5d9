"""The same scripts, on a package imported in its build's Python and through envpull."""

import functools
import json
import os
from pathlib import Path

import differential
import envpull
import pytest
from support import run


@functools.cache
def seen_directly(owner, id):
    build = envpull.spec(id).build
    home = Path(os.environ["ENVPULL_HOME"])
    (python,) = home.glob(f"v1/builds/*/{build}/venv/bin/python")
    env = {"PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1"}
    # MuJoCo writes a log into the working folder.
    return json.loads(run(python, differential.__file__, owner, env=env, cwd=home))


def compare(way, owner, id, name):
    expected = seen_directly(owner, id)[name]
    seen = differential.seen(way(owner), *differential.SCRIPTS[owner][name])
    assert len(seen) == len(expected) > 0
    for at, (ours, theirs) in enumerate(zip(seen, expected)):
        assert ours == theirs, f"at result {at}"


@pytest.mark.parametrize("name", differential.SCRIPTS["kinds"])
def test_a_script_cannot_tell_a_pulled_package(kinds, name):
    compare(differential.Pulled, "kinds", kinds, name)


@pytest.mark.parametrize(
    "name", ["attributes", "kwargs_and_options", "endings_and_exceptions", "frames-depth_array"]
)
def test_nor_can_it_under_gymnasium_make(kinds, name):
    compare(differential.ThroughGymnasium, "kinds", kinds, name)


@pytest.mark.parametrize("name", differential.SCRIPTS["real"])
def test_nor_with_real_packages(real, name):
    compare(differential.Pulled, "real", real, name)
