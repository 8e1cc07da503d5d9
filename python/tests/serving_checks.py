"""`envpull.openenv`, through OpenEnv's own client. `test_serving.py` runs these where that is."""

import contextlib
import json
import re
import subprocess
import sys
import time

import envpull
import httpx
import pytest
from openenv.core.generic_client import GenericEnvClient
from websockets import exceptions
from websockets.sync.client import connect


@contextlib.contextmanager
def serving(*arguments):
    command = [sys.executable, "-m", "envpull.openenv", *arguments, "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            found = filter(None, (re.search(r"http://\S+", line) for line in server.stderr))
            yield next(found)[0]
        finally:
            server.terminate()
            server.communicate()


@pytest.fixture(scope="module")
def address():
    with serving(
        "Pendulum-v1", "--max-sessions=2", "--max-message-bytes=1000", "--kwarg=g=5"
    ) as it:
        yield it


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def client(address):
    return GenericEnvClient(address).sync()


def socket_of(address, **options):
    return connect(address.replace("http", "ws") + "/ws", **options)


def test_sessions_give_what_make_gives_and_are_limited(address):
    assert address.startswith("http://127.0.0.1:")
    env = envpull.make("Pendulum-v1", g=5)
    with client(address) as first, client(address) as second:
        assert first.reset(seed=4).observation["observation"] == env.reset(seed=4)[0].tolist()
        second.reset(seed=5)
        for _ in range(200):
            observation, reward, _, truncated, _ = env.step(env.action_space.high / 2)
            step = first.step({"action": [1]})
            assert step.observation["observation"] == observation.tolist()
            assert (step.reward, step.done) == (reward, truncated)
        assert step.observation["truncated"]
        assert first.state().keys() == {"episode_id", "step_count"}
        with socket_of(address) as third:
            assert json.loads(third.recv())["data"]["code"] == "CAPACITY_REACHED"
        assert httpx.post(address + "/reset", json={}).is_error
    # The server closes a session after its client has gone.
    while httpx.post(address + "/reset", json={}).is_error:
        time.sleep(0.05)


def test_an_unfit_action_leaves_the_session_usable(address):
    with client(address) as env:
        with pytest.raises(RuntimeError, match="needs-reset"):
            env.step({"action": [0]})
        env.reset()
        for action in ("left", [1, 2], None):
            with pytest.raises(RuntimeError, match="is not an action of Box"):
                env.step({"action": action})
        assert not env.step({"action": [0]}).done


def test_large_messages_and_web_pages_are_turned_away(address):
    assert httpx.post(address + "/reset", json={"x": "x" * 1000}).status_code == 413
    with (
        socket_of(address) as socket,
        pytest.raises(exceptions.ConnectionClosedError, match="1009"),
    ):
        socket.send("x" * 1001)
        socket.recv()
    with pytest.raises(exceptions.InvalidStatus, match="403"):
        socket_of(address, origin="http://page.test")
    assert httpx.post(address + "/mcp", json={}).is_client_error
    assert httpx.get(address + "/metadata").json()["name"] == "envpull/Pendulum-v1"


def test_players_take_turns_in_text():
    with serving("talk/Bids-v1") as address, client(address) as env:
        assert env.reset().observation["observation"] == {"player_0": "\n[GAME] You are 0."}
        for player, bid in enumerate(["a", "€€€", "bb"]):
            step = env.step({"action": {f"player_{player}": bid}})
        assert step.done
        assert step.observation["rewards"] == {"player_0": -1, "player_1": 1, "player_2": -1}


def test_one_of_openenvs_own_keeps_its_fields():
    with serving("notebook/notebook-v0") as address, client(address) as env:
        env.reset(seed=3, title="Mine")
        step = env.step({"text": "ab", "times": 3})
        assert (step.observation["lines"][1:], step.reward, step.done) == (
            ["blue: ab"] * 3,
            2,
            True,
        )
        assert env.state() == {"episode_id": "one", "step_count": 3, "length": 4}
        assert "times" in httpx.get(address + "/schema").json()["action"]["properties"]
