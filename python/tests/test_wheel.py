"""What a user installs."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, run, script, uv
from uv import find_uv_bin

COMMAND = "import sys, _envpull_command; code = _envpull_command.main(); {}; sys.exit(code)"


def test_the_command_does_not_wait_for_gymnasium():
    *listed, loaded = script(
        COMMAND.format("print('gymnasium' in sys.modules)"), "list", "--json"
    ).splitlines()
    assert "envpull/CartPole-v1" in [item["id"] for item in json.loads("".join(listed))]
    assert loaded == "False"


@pytest.mark.parametrize(("arguments", "code"), [(["info", "No-v0"], 1), (["--wrong"], 2)])
def test_the_command_keeps_its_exit_codes(arguments, code):
    command = [sys.executable, "-c", COMMAND.format("pass"), *arguments]
    assert subprocess.run(command, capture_output=True).returncode == code


def test_the_uv_that_the_wheel_brings_is_found_off_the_path():
    report = script(COMMAND.format("pass"), "doctor", env={"PATH": ""})
    assert f"at {Path(find_uv_bin()).resolve()}" in report


@pytest.mark.slow
def test_pip_installs_a_git_url_of_this_repository(tmp_path):
    uv("venv", "--seed", "--python", sys.executable, tmp_path / "venv")
    programs = tmp_path / "venv" / "bin"
    run(programs / "pip", "install", f"git+{ROOT.as_uri()}", timeout=3600)
    away = {"cwd": tmp_path, "env": {"PYTHONPATH": ""}}
    assert "return" in run(programs / "envpull", "run", "CartPole-v1", "--json", **away)
    source = """
        import importlib.metadata, pathlib, envpull
        print(envpull.make("CartPole-v1").reset()[0].shape)
        print((pathlib.Path(envpull.__file__).parent / "py.typed").exists())
        print("cp39-abi3" in importlib.metadata.distribution("envpull").read_text("WHEEL"))
    """
    assert script(source, python=programs / "python", **away) == "(4,)\nTrue\nTrue\n"
