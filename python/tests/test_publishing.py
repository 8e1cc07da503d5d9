"""`check`, `publish` and `yank`, on a small C package and an index in a folder."""

import shutil
import sys

import envpull
import pytest
from envpull import errors
from support import ROOT, run

SOURCE, ID = "git.example.com/example/corridor", "example/Corridor-v0"


@pytest.fixture
def release(home, tmp_path):
    """Tags a version of the corridor with that length, in a repository that `SOURCE` leads to."""
    folder, config = tmp_path / "corridor", tmp_path / "gitconfig"
    shutil.copytree(ROOT / "examples/corridor", folder)
    run("make", f"SDK={ROOT / 'crates/envpull-sdk/include'}", cwd=folder)
    config.write_text(
        f'[url "{tmp_path.as_uri()}/"]\ninsteadOf = https://git.example.com/example/\n'
        "[user]\nname = Test\nemail = test@example.com\n"
    )
    home.setenv("GIT_CONFIG_GLOBAL", str(config))
    run("git", "init", "-b", "main", cwd=folder)
    run(sys.executable, "-m", "envpull", "index", "init", tmp_path / "index")
    run(sys.executable, "-m", "envpull", "index", "add", "lab", tmp_path / "index")
    manifest = (folder / "envpull.toml").read_text()

    def release(version, length):
        (folder / "envpull.toml").write_text(manifest.replace("length = 8", f"length = {length}"))
        run("git", "add", "--force", ".", cwd=folder)
        run("git", "commit", "--message", version, cwd=folder)
        run("git", "tag", f"v{version}", cwd=folder)
        return folder

    return release


def listed():
    return [found.version for found in envpull.search(ID) if found.index == "lab"]


def test_publishing_refuses_other_dynamics_and_yanking_can_be_undone(release, capsys):
    release("1.0.0", 8)
    assert envpull.publish(SOURCE) == envpull.Publication(SOURCE, "1.0.0", "lab", changed=True)
    assert capsys.readouterr().err.splitlines()[-1] == f"Published {SOURCE} 1.0.0 in lab"
    # It comes before the default index's matches, even those by name.
    assert envpull.search("mazes")[0].id == ID
    assert not envpull.publish(SOURCE, index="lab", quiet=True).changed

    release("1.1.0", 9)
    with pytest.raises(errors.PackageError) as refusal:
        envpull.publish(SOURCE, quiet=True)
    assert (refusal.value.kind, listed()) == ("behaviour-changed", ["1.0.0"])
    assert envpull.publish(SOURCE, accept_changes=True, quiet=True).version == "1.1.0"

    yanks = [envpull.yank(f"{SOURCE}@1.1.0", quiet=True).changed for _ in range(2)]
    assert (yanks, listed()) == ([True, False], ["1.0.0"])
    assert envpull.pull(ID, quiet=True)[0].version == "1.0.0"
    assert capsys.readouterr() == ("", "")
    assert envpull.yank(f"{SOURCE}@1.1.0", undo=True).changed
    assert capsys.readouterr().err.splitlines()[-1] == f"Restored {SOURCE} 1.1.0 in lab"
    assert listed() == ["1.1.0"]

    with pytest.raises(errors.PackageError, match="no index is named `other`"):
        envpull.yank(f"{SOURCE}@1.1.0", index="other")


def test_check_builds_a_folder_without_installing_it(release):
    assert not any(finding.broken for finding in envpull.check(release("1.0.0", 8), quiet=True))
    assert ID not in [spec.id for spec in envpull.list()]
    # The library refuses a corridor this short.
    folder = release("1.1.0", 0)
    with pytest.raises(errors.PackageError, match=rf"{ID}: broken \[plays\]") as refusal:
        envpull.check(folder, quiet=True)
    assert refusal.value.kind == "nonconforming"
    [finding] = envpull.check(folder, strict=False, quiet=True)
    assert (finding.id, finding.rule, finding.broken) == (ID, "plays", True)


def test_check_against_names_the_first_difference(home):
    envpull.derive("Pendulum-v1", "me/Heavy-v0", kwargs={"g": 10.0000001})
    assert envpull.check("me/Heavy-v0", against="Pendulum-v1", steps=5, rounding=True) == []
    [finding] = envpull.check("me/Heavy-v0", against="Pendulum-v1", steps=5, strict=False)
    assert str(finding).startswith("me/Heavy-v0: broken [against]: at step ")


@pytest.mark.parametrize(
    "call",
    [
        lambda: envpull.check("CartPole-v1", frames=True),
        lambda: envpull.check("CartPole-v1", against="CartPole-v0", steps=0),
        lambda: envpull.check(7),
        lambda: envpull.publish(SOURCE, index=7),
        lambda: envpull.publish(SOURCE, env=["Maze-v0"]),
        lambda: envpull.yank(None),
    ],
)
def test_unfit_arguments_are_usage_errors(home, call):
    with pytest.raises(errors.UsageError):
        call()
