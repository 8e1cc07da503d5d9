import os
import shutil
import signal
import tempfile

import pytest
from support import ROOT

# Importing envpull reads the store, so the tests' own is chosen before any of them is imported.
# A run that another run started, on other versions, shares what that one has pulled.
_OWNS_HOME = "ENVPULL_TEST_HOME" not in os.environ
if _OWNS_HOME:
    os.environ["ENVPULL_TEST_HOME"] = tempfile.mkdtemp(prefix="envpull-tests-")
os.environ["ENVPULL_HOME"] = os.environ["ENVPULL_TEST_HOME"]
os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ["UV_PYTHON_DOWNLOADS"] = "never"
os.environ.pop("ENVPULL_PROJECT", None)
# A shell starts its background jobs with Ctrl-C ignored, and every child would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_unconfigure():
    if _OWNS_HOME:
        shutil.rmtree(os.environ["ENVPULL_TEST_HOME"], ignore_errors=True)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty store, for this test alone."""
    import envpull

    with monkeypatch.context() as patch:
        patch.setenv("ENVPULL_HOME", str(tmp_path / "home"))
        yield patch
    envpull.register_ids()


def _pulled(folder, id):
    import envpull

    if id not in [spec.id for spec in envpull.list()]:
        envpull.pull(ROOT / folder, quiet=True)
    return id


@pytest.fixture(scope="session")
def tag():
    return _pulled("examples/tag", "example/Tag-v0")


@pytest.fixture(scope="session")
def turns():
    return _pulled("python/tests/packages/turns", "probes/Turns-v0")


@pytest.fixture(scope="session")
def maze():
    return _pulled("examples/maze", "example/Maze-v0")


@pytest.fixture(scope="session")
def echo():
    """A Python environment that observes its last action, in the space that `space=` names."""
    return _pulled("python/tests/packages/probes", "probes/Echo-v0")


@pytest.fixture(scope="session")
def kinds():
    return _pulled("python/tests/packages/kinds", "kinds/Plain-v0")


@pytest.fixture(scope="session")
def real():
    return _pulled("python/tests/packages/real", "real/HalfCheetah-v5")


@pytest.fixture(scope="session")
def games():
    return _pulled("python/tests/packages/games", "games/heap-v1")


@pytest.fixture(scope="session")
def talk():
    return _pulled("python/tests/packages/talk", "talk/Guess-v0")


@pytest.fixture(scope="session")
def sums():
    return _pulled("python/tests/packages/sums", "sums/sums-v0")


@pytest.fixture(scope="session")
def notebook():
    return _pulled("python/tests/packages/notebook", "notebook/notebook-v0")
