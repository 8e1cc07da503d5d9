"""The quick part of `scripts/suites`, and what a lock and a server mean for MuJoCo.

The README's example, in `test_manual.py`, pulls MuJoCo by an id and has an upgrade of it stopped.
"""

import ctypes.util
import sys

import pytest
from machine import Machine
from support import ROOT, missing, run

ID = "lab/Ant-v0"
MANIFEST = f"""
[[env]]
id = "{ID}"
entry = "gymnasium.envs.mujoco.ant_v5:AntEnv"
kwargs = {{ width = 64, height = 64 }}
max_episode_steps = 100
"""
NO_DISPLAY = dict.fromkeys(["DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL", "PYOPENGL_PLATFORM"], "")
NO_EGL = {"__EGL_VENDOR_LIBRARY_FILENAMES": "/nowhere"}


def require(library):
    if not ctypes.util.find_library(library):
        missing(f"lib{library}")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A project that has locked a robot."""
    machine = Machine(tmp_path_factory.mktemp("lab"))
    robot = machine.folder / "robot"
    robot.mkdir()
    (robot / "envpull.toml").write_text(MANIFEST)
    (robot / "requirements.txt").write_text("gymnasium[mujoco]")
    (robot / "robot.py").write_text("import gymnasium")
    machine.envpull("init")
    machine.envpull("pull", "./robot")
    return machine


def test_a_suite_plays_as_it_does_directly_and_from_its_lock(tmp_path):
    require("EGL")
    table = run(sys.executable, ROOT / "scripts/suites", "mujoco", "--steps=200", "--out", tmp_path)
    assert "`HalfCheetah-v5`, `Hopper-v4`, `Humanoid-v5` | 480x480" in table


def test_a_lock_holds_no_pixels_of_one_machines_driver(lab):
    assert "frames:none" in (lab.folder / "envpull.lock").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_mujoco_draws_with_no_display_or_names_what_is_missing(lab):
    require("EGL")
    require("OSMesa")
    unloadable = lab.folder / "libraries"
    unloadable.mkdir()
    for ending in ["", ".6", ".8"]:
        (unloadable / f"libOSMesa.so{ending}").touch()
    no_osmesa = {"LD_LIBRARY_PATH": str(unloadable)}

    def film(folder, status=0, **env):
        args = ["run", ID, "--max-episode-steps=2", "--record", folder, "--video"]
        said = lab.envpull(*args, status=status, env={**NO_DISPLAY, **env}).stderr
        assert status or (lab.folder / folder / "rl-video-episode-0.mp4").stat().st_size > 1000
        return said

    film("egl", **no_osmesa)
    film("osmesa", **NO_EGL)
    said = film("neither", 1, **NO_EGL, **no_osmesa)
    assert all(text in said for text in ["error[missing-tool]", "libegl1", "libosmesa6"])
    said = film("chosen", 1, MUJOCO_GL="osmesa", **no_osmesa)
    assert "libosmesa6" in said and "libegl1" not in said
    # What draws nothing needs neither.
    lab.envpull("run", ID, env={**NO_DISPLAY, **NO_EGL, **no_osmesa})
