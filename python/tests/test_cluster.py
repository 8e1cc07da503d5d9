"""RLlib and the actors example on two Ray nodes, which start with empty stores."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import envpull
import pytest
from envpull import errors
from support import ROOT, missing, run, venv_python


def test_a_project_without_a_lock_is_refused(tmp_path):
    with pytest.raises(errors.PackageError, match="envpull init"):
        envpull.cluster.runtime_env(tmp_path)


def test_a_node_that_cannot_install_the_lock_says_why(tmp_path, monkeypatch):
    (tmp_path / "envpull.lock").write_text("not a lock")
    monkeypatch.setenv("ENVPULL_PROJECT", str(tmp_path))
    install = envpull.cluster.runtime_env()["worker_process_setup_hook"]
    with pytest.raises(RuntimeError, match=r"(?s)could not install.*envpull\.lock:1"):
        install()


@pytest.fixture
def project(tmp_path):
    """A project that has pulled the maze and tag examples from a git repository."""
    repository, project = tmp_path / "repository", tmp_path / "project"
    for part in ("examples/maze", "examples/tag", "crates/envpull-sdk"):
        shutil.copytree(ROOT / part, repository / part, ignore=shutil.ignore_patterns("target"))
    env = {"ENVPULL_HOME": str(tmp_path / "driver"), "GIT_CONFIG_GLOBAL": os.devnull}
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "Add the examples"]):
        run("git", *command, cwd=repository, env=env)
    project.mkdir()
    sources = [f"{repository.as_uri()}#subdirectory=examples/{name}" for name in ("maze", "tag")]
    for command in (["init"], ["pull", *sources]):
        run(sys.executable, "-m", "envpull", *command, cwd=project, env=env)
    return project


@pytest.mark.slow
def test_two_nodes_install_the_lock_then_train_and_sample(project):
    isolate = ROOT / "scripts" / "offline-ray"
    if subprocess.run([isolate, "true"], capture_output=True).returncode != 0:
        missing("a way to make network namespaces (unshare, ip)")
    python = venv_python("ray[rllib]", "torch")
    driver = Path(__file__).with_name("two_nodes.py")
    env = {"ENVPULL_HOME": str(project.parent / "driver")}
    printed = run(isolate, python, driver, ROOT, cwd=project, env=env, timeout=1500)
    report = json.loads(printed.splitlines()[-1])

    ids = ["example/Maze-v0", "example/Tag-v0"]
    assert report["interfaces"] == ["lo"]
    assert report["before"] == [[], []]
    assert [node["home"] for node in report["nodes"]] == ["head", "other"]
    for node in report["nodes"]:
        assert node["builds"] == report["builds"] and node["project"] != str(project)
    for id in ids:
        trained = report["trained"][id]
        assert trained["runner_homes"] == ["head", "other"]
        assert trained["steps"] >= 800 and trained["episodes"] > 0 and trained["weights_changed"]
    assert report["trained"][ids[1]]["policies"] == ["chase", "flee"]
    assert len(report["example"]) == 3
    for line in report["example"]:
        rows, distinct = line.split("; ")[:2]
        assert rows == "6400 rows from 2 nodes" and distinct.split()[0] == distinct.split()[2]
    assert "worker died" in report["broken_lock"]
