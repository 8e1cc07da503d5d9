"""The public names, which can never be taken back, and the classes of the library's errors."""

import importlib
import pkgutil
import re

import envpull
import gymnasium
import pytest
from envpull import errors
from support import ROOT

EXPORTS = {
    "envpull": """Change Env Error Finding Found Publication Sampler Spec VectorEnv __version__
        check derive errors gc init make make_aec make_parallel make_vec publish pull refresh
        register_ids remove search spec sync update yank""",
    "envpull.cluster": "runtime_env",
    "envpull.compat": "to_gym",
    "envpull.multi_agent": "MultiAgentEnv",
    "envpull.record": """Histogram Image JsonLogger RecordEpisodeStatistics RecordTranscripts
        RecordVideo TensorBoardLogger Video capped_cubic_video_schedule scoreboard""",
    "envpull.record.aec": "RecordEpisodeStatistics RecordTranscripts RecordVideo",
    "envpull.record.parallel": "RecordEpisodeStatistics RecordVideo",
    "envpull.record.vector": "RecordEpisodeStatistics RecordTranscripts RecordVideo",
}


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def test_the_public_modules():
    # The walk imports each package, and one needs an extra.
    found = [it.name for it in pkgutil.walk_packages(envpull.__path__, "envpull.", onerror=str)]
    others = ["envpull.errors", "envpull.openenv", "envpull.rllib", "envpull.sample", "envpull.sb3"]
    assert {"envpull", *(name for name in found if "._" not in name)} == {*EXPORTS, *others}


@pytest.mark.parametrize("module", EXPORTS)
def test_what_a_module_exports(module):
    assert importlib.import_module(module).__all__ == EXPORTS[module].split()


def test_what_the_environments_add_to_gymnasiums():
    def added(ours, theirs):
        return sorted(public(ours) - public(theirs))

    single = gymnasium.make("CartPole-v1").unwrapped
    assert added(envpull.make("CartPole-v1"), single) == ["call", "get_attr", "set_attr"]
    vector = gymnasium.make_vec("CartPole-v1", vectorization_mode="sync")
    assert added(envpull.make_vec("CartPole-v1"), vector) == ["recv", "send", "send_reset"]


def test_every_kind_of_error_has_a_class_of_its_own():
    kinds = set(
        re.findall(
            r'^ +\w+ = "([a-z-]+)",$', (ROOT / "crates/envpull-base/src/error.rs").read_text(), re.M
        )
    )
    # A Ctrl-C is a `KeyboardInterrupt`, and the other two arise only in Python.
    assert kinds ^ set(errors._CLASSES) == {"interrupted", "busy", "other-build"}
