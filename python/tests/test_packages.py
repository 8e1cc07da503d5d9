import io
import os
import pty
import select
import shutil
import signal
import subprocess
import sys

import envpull
import gymnasium
import pytest
from envpull import errors
from support import ROOT, run, script

ID = "example/Corridor-v0"


@pytest.fixture
def corridor(tmp_path):
    """A package that is built already, so that a pull of it is quick."""
    folder = tmp_path / "corridor"
    shutil.copytree(ROOT / "examples" / "corridor", folder)
    run("make", f"SDK={ROOT / 'crates/envpull-sdk/include'}", cwd=folder)
    return folder


def test_pull_list_and_remove_keep_gymnasium_up_to_date(home, corridor, capsys):
    [change] = envpull.pull(corridor)
    assert (change.outcome, change.ids) == ("installed", [ID])
    shown = capsys.readouterr()
    assert shown.err.splitlines()[-1] == f"Installed {change.source} {change.version}: {ID}"
    assert (shown.out, "\r" in shown.err) == ("", False)
    assert envpull.spec(ID) in envpull.list()
    assert envpull.spec(ID).kind == "dylib"
    gymnasium.make(ID).reset()

    assert [change.outcome for change in envpull.pull(corridor, quiet=True)] == ["unchanged"]
    assert [change.outcome for change in envpull.update(quiet=True)] == ["unchanged"]
    assert envpull.gc() == 0
    assert [change.outcome for change in envpull.remove(ID, quiet=True)] == ["removed"]
    assert capsys.readouterr() == ("", "")
    assert ID not in gymnasium.registry
    assert ID not in [spec.id for spec in envpull.list()]


def test_derive(home):
    id = "user/Lake-v0"
    spec = envpull.derive("FrozenLake-v1", id, kwargs={"map_name": "8x8"}, max_episode_steps=3)
    assert (spec.kind, spec.max_episode_steps) == ("derived", 3)
    env = gymnasium.make(id)
    assert (env.observation_space.n, env.spec.max_episode_steps) == (64, 3)


def test_a_project_syncs_into_an_empty_store(home, corridor, tmp_path):
    envpull.init(tmp_path / "project")
    home.setenv("ENVPULL_PROJECT", str(tmp_path / "project"))
    envpull.pull(corridor, quiet=True)
    home.setenv("ENVPULL_HOME", str(tmp_path / "another"))
    with pytest.raises(envpull.Error, match="sync"):
        envpull.make(ID)
    assert [change.outcome for change in envpull.sync(locked=True, quiet=True)] == ["installed"]
    envpull.make(ID).reset()


def test_make_sees_what_another_process_pulled(home, corridor):
    run(sys.executable, "-m", "envpull", "pull", corridor)
    envpull.make(ID).reset()
    assert ID not in gymnasium.registry
    envpull.register_ids()
    assert ID in gymnasium.registry


def test_search_and_refresh(home, tmp_path):
    assert "envpull/Taxi-v4" in [found.id for found in envpull.search("taxi")]
    assert envpull.search("no-such-word") == []
    for words in (["init", tmp_path / "index"], ["add", "lab", tmp_path / "index"]):
        run(sys.executable, "-m", "envpull", "index", *words)
    assert envpull.refresh(quiet=True) == {"lab": 0}


def test_a_failed_operation_is_a_named_error(home, tmp_path):
    with pytest.raises(errors.FetchError) as raised:
        envpull.pull(tmp_path / "nothing", quiet=True)
    assert raised.value.kind == "repository-not-found"
    with pytest.raises(errors.PackageError):
        envpull.remove("github.com/alice/mazes")
    with pytest.raises(errors.UsageError):
        envpull.pull(None)


def test_a_broken_lock_does_not_break_the_import(tmp_path):
    (tmp_path / "envpull.lock").write_text("version = [")
    source = """
        import warnings
        with warnings.catch_warnings(record=True) as seen:
            import envpull
        print(*(warning.message for warning in seen))
    """
    assert "envpull.lock" in script(source, cwd=tmp_path)


def test_an_id_without_a_version_warns_at_the_callers_line():
    with pytest.warns(UserWarning, match="CartPole-v1") as seen:
        assert envpull.make("CartPole").spec.id == "envpull/CartPole-v1"
    assert seen[0].filename == __file__


def slow_crate(folder):
    """A package whose build never ends."""
    (folder / "src").mkdir(parents=True)
    (folder / "src" / "lib.rs").touch()
    (folder / "build.rs").write_text("fn main() { loop { std::thread::park() } }")
    (folder / "Cargo.toml").write_text(
        '[package]\nname = "endless"\nversion = "0.1.0"\nedition = "2021"\n'
        '[lib]\ncrate-type = ["cdylib"]\n'
        '[[package.metadata.envpull.env]]\nid = "example/Endless-v0"\nentry = "Endless"\n'
    )
    return folder


def test_a_terminal_gets_a_live_line_and_ctrl_c_stops_a_build(home, tmp_path):
    source = """if True:
        import sys, envpull
        try:
            envpull.pull(sys.argv[1])
        except KeyboardInterrupt:
            print([spec.id for spec in envpull.list() if spec.kind != "core"])
    """
    ours, theirs = pty.openpty()
    command = [sys.executable, "-c", source, slow_crate(tmp_path / "endless")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs) as pulling:
        os.close(theirs)
        shown = b""
        try:
            while b"\r  Compiling endless" not in shown:
                assert select.select([ours], [], [], 60)[0], shown
                shown += os.read(ours, 4096)
            pulling.send_signal(signal.SIGINT)
            assert pulling.communicate(timeout=60)[0] == b"[]\n"
        finally:
            pulling.kill()
            os.close(ours)


def test_a_notebook_gets_progress_in_its_cell(monkeypatch):
    from envpull._progress import Display

    cell = type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})()
    monkeypatch.setattr(sys, "stdout", cell)
    display = Display()
    display.stage("Fetching", "it")
    display.advance(2**20, 2**22, "bytes")
    display.stage("Building", "it")
    live = "  1.0 MiB of 4.0 MiB"
    assert cell.getvalue() == f"Fetching it\n\r{live}\r{' ' * len(live)}\rBuilding it\n"
