"""`envpull.openenv` needs OpenEnv, which the other tests are spared."""

import importlib

import pytest
from envpull import errors
from support import run_tests, venv_python


@pytest.mark.slow
def test_openenvs_own_client_plays_what_is_served(talk, notebook):
    python = venv_python("openenv", "gymnasium", "pytest")
    assert "5 passed" in run_tests(python, "serving_checks.py")


def test_without_openenv_the_extra_is_named():
    with pytest.raises(errors.MissingDependencyError, match=r"envpull\[openenv\]"):
        importlib.import_module("envpull.openenv")
