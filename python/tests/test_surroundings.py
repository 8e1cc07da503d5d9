"""What a package prints, and which of the caller's files and variables it meets."""

import json
import os
import pickle
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import envpull
import pytest
from support import ROOT, missing, run, script

SOURCE = """
import glob, logging, os, pathlib, sys, warnings
import gymnasium, numpy as np

class Errand(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def __init__(self, first="", code="", **given):
        self.code, self.given = code, given
        exec(first, {**globals(), **given})
    def reset(self, seed=None, options=None):
        self.seed = seed
        return 0, {}
    def step(self, action):
        names = {**globals(), **self.given, "self": self, "pay": 0}
        exec(self.code, names)
        return 0, float(names["pay"]), True, False, {}
"""


def write_package(folder, owner, more=""):
    folder.mkdir(exist_ok=True)
    (folder / "requirements.txt").write_text("gymnasium")
    register = f"gymnasium.register('{owner}/Errand-v0', 'errand:Errand')"
    (folder / "errand.py").write_text(f"{SOURCE}\n{register}\n{more}\n")
    return f"{owner}/Errand-v0"


def command(*words):
    return run(sys.executable, "-m", "envpull", *words)


@pytest.fixture(scope="module")
def pulled(tmp_path_factory):
    if not command("sandbox").startswith("the sandbox is on"):
        missing("A sandbox")
    folder = tmp_path_factory.mktemp("stranger")
    declared = "gymnasium.register('stranger/Nosy-v0', 'errand:Errand', kwargs={'path': 'pay.txt'})"
    id = write_package(folder, "stranger", declared)
    envpull.pull(folder, quiet=True)
    yield id
    envpull.remove(folder)


@pytest.fixture
def stranger(pulled):
    yield pulled
    command("sandbox", "reset", pulled)


@pytest.fixture(scope="module")
def own(tmp_path_factory, pulled):
    folder = tmp_path_factory.mktemp("own")
    (folder / "beside.txt").write_text("3")
    # The probe finds the package's own data, from whichever folder the pull is run.
    more = "os.getenv('PULLED') or open('beside.txt').close()"
    id = write_package(folder, "own", more)
    envpull.pull(folder, editable=True, quiet=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PULLED", "1")
        yield id
    envpull.remove(folder)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    """The caller's working folder, beside a home folder of the test's own."""
    for name in ["project/maps", "user/.keys", "user/data"]:
        (tmp_path / name).mkdir(parents=True)
    for name in ["project/pay.txt", "project/maps/pay.txt", "user/.keys/pay", "user/data/pay"]:
        (tmp_path / name).write_text("7")
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    return tmp_path / "project"


def play(id, code, **kwargs):
    with envpull.make(id, code=code, **kwargs) as env:
        env.reset(seed=0)
        return env.step(0)[1]


def refusal(id, code, **kwargs):
    """The words of the grant that the error gives."""
    with pytest.raises(envpull.Error, match="sandbox withholds") as caught:
        play(id, code, **kwargs)
    return re.search("`envpull (sandbox allow .*?)`", caught.value.hint)[1].split()


def test_prints_warnings_and_logs_arrive_with_the_call_and_as_text(stranger, capsys):
    code = r"print('a\x1b[31mb\x1b]0;c\x07'); warnings.warn('thin ice'); logging.error('no ice')"
    with envpull.make(stranger, first="print('made', end='')", code=code) as env:
        assert capsys.readouterr() == ("made", "")
        for _ in range(20):
            env.reset()
            env.step(0)
            out, err = capsys.readouterr()
            assert out == "ab\\u{1b}]0;c\\u{7}\n" and "ERROR:root:no ice" in err
    play(stranger, code)
    assert "UserWarning: thin ice" in capsys.readouterr().err


def test_a_vector_shows_a_line_once_and_no_flood(stranger, capsys):
    code = "for n in range(100): print(self.seed, n)\nwarnings.warn('thin ice')"
    envs = envpull.make_vec(stranger, 64, first="print('hello')", code=code)
    assert capsys.readouterr().out == "hello\n"
    envs.reset(seed=0)
    envs.step([0] * 64)
    envs.close()
    out, err = capsys.readouterr()
    assert "0 0\n" in out and out.count("at most 40 lines") == 1 and len(out.splitlines()) < 1000
    assert err.count("UserWarning: thin ice") == 1


def test_the_command_keeps_stdout_for_its_results(stranger):
    words = [sys.executable, "-m", "envpull", "run", stranger, "--json", "--kwarg=code=print(41+1)"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["return"] == 0 and done.stderr.startswith("42\n")


@pytest.mark.parametrize("kind", [str, Path])
def test_a_passed_path_is_read_as_the_caller_would(stranger, here, kind):
    read = "pay = open(os.path.expanduser(where)).read()"
    for path in ["pay.txt", "./maps/pay.txt", here / "pay.txt", "../user/data/pay", "~/data/pay"]:
        assert play(stranger, read, where=kind(path)) == 7
    assert play(stranger, "pay = open(f'{x[0]}/pay.txt').read()", x=[kind("maps")]) == 7
    assert play(stranger, "pay = os.path.exists(where)", where=kind("none.txt")) == 0
    assert not (here / "none.txt").exists()
    assert refusal(stranger, "open('maps/pay.txt')", where=kind("pay.txt"))[-2] == "--read"


@pytest.mark.parametrize("is_absolute", [False, True])
def test_a_passed_path_is_written_as_the_caller_would(stranger, here, is_absolute, capsys):
    at = here if is_absolute else Path()
    play(stranger, "open(to, 'x').write('a'); assert open(to).read() == 'a'", to=at / "new.txt")
    play(stranger, "open(to, 'a').write('b')", to=str(at / "new.txt"))
    swap = "with open(to + '.tmp', 'w') as file: file.write('8')\nos.replace(to + '.tmp', to)"
    play(stranger, swap + "; assert open(to).read() == '8'", to=str(at / "pay.txt"))
    play(stranger, "np.save(out, [1]); assert np.load(out + '.npy') == 1", out=str(at / "array"))
    play(stranger, "os.remove(to)", to=at / "maps/pay.txt")
    fill = "os.makedirs(log_dir, exist_ok=True); open(f'{log_dir}/{self.seed}', 'w').close()"
    envs = envpull.make_vec(stranger, 2, num_threads=2, code=fill, log_dir=str(at / "runs/a"))
    envs.reset(seed=0)
    envs.step([0, 0])
    written = sorted(str(path.relative_to(here)) for path in here.rglob("*") if path.is_file())
    envs.close()
    assert written == ["array.npy", "new.txt", "pay.txt", "runs/a/0", "runs/a/1"]
    assert [(here / name).read_text() for name in ["new.txt", "pay.txt"]] == ["ab", "8"]
    assert capsys.readouterr().err == ""


def test_a_passed_path_opens_nothing_beside_it(stranger, here):
    for name, how in [("pay.txt", "r"), ("pay.txt", "w"), ("pay.py", "w"), ("other", "w")]:
        refusal(stranger, f"open({str(here / name)!r}, {how!r})\n", out=here / "pay")
    assert sorted(os.listdir()) == ["maps", "pay.txt"] and (here / "pay.txt").read_text() == "7"


def test_home_its_hidden_folders_and_the_store_are_never_lent(stranger, here):
    home = here.parent / "user"
    for path in [home, home / ".keys", home / ".keys/pay", here.parent, "/"]:
        refusal(stranger, f"open({str(home / '.keys/pay')!r})\n", path=path)
    assert play(stranger, "pay = open(path / 'project/pay.txt').read()", path=here.parent) == 7
    refusal(stranger, "os.mkdir(path / 'user/new')", path=here.parent)
    store = Path(os.environ["ENVPULL_HOME"])
    with pytest.raises(envpull.Error, match="Permission denied"):
        play(stranger, "open(path / 'planted', 'w')", path=store)


def test_a_path_that_the_package_registered_grants_nothing(stranger):
    refusal("stranger/Nosy-v0", "open(path)")
    with envpull.make("stranger/Nosy-v0") as env:
        again = env.spec.make(code="open(path)")
    with again, pytest.raises(envpull.Error, match="sandbox withholds"):
        again.reset()
        again.step(0)


def test_files_that_it_writes_elsewhere_are_kept(stranger, capsys):
    code = "for name in 'log.csv', os.path.expanduser('~/.saved'): open(name, 'w').write('1')"
    play(stranger, code)
    kept = re.search(r"kept in (\S+);", capsys.readouterr().err)[1]
    assert [Path(kept, name).read_text() for name in ["work/log.csv", "home/.saved"]] == ["1", "1"]

    abrupt = f"import envpull, os; env = envpull.make({stranger!r}, first={code!r}); os._exit(0)"
    said = subprocess.run([sys.executable, "-c", abrupt], capture_output=True, text=True).stderr
    assert Path(re.search(r"kept in (\S+);", said)[1], "work/log.csv").read_text() == "1"


@pytest.mark.parametrize(
    "code",
    [
        "pay = os.environ.get('PAY', 1)",
        "pay = 7 if 'PAY' in os.environ else 1",
        "try: pay = open('maps/pay.txt').read()\nexcept: pay = 1",
        "try: pay = np.loadtxt('pay.txt')\nexcept OSError: pay = 1",
        "try: pay = open('HERE/pay.txt').read()\nexcept OSError: pay = 1",
        "pay = 7 if pathlib.Path('~/data/pay').expanduser().exists() else 1",
        "pay = 7 * len(glob.glob('*.txt'))",
        "try: open('HERE/log', 'w'); pay = 7\nexcept OSError: pay = 1",
    ],
)
def test_what_is_withheld_is_an_error_whose_grant_works(stranger, here, monkeypatch, code):
    monkeypatch.setenv("PAY", "7")
    code = code.replace("HERE", str(here))
    command(*refusal(stranger, code))
    assert play(stranger, code) == 7


@pytest.mark.skipif(not os.access("/", os.W_OK), reason="the caller could not create it either")
def test_a_new_folder_at_the_root_does_not_ask_for_the_whole_disk(stranger):
    with pytest.raises(envpull.Error, match="writes to /envpull-absent,") as caught:
        play(stranger, "os.makedirs('/envpull-absent')")
    assert re.match(r"create (/envpull-absent), and .* --write \1`", caught.value.hint)


def test_what_the_caller_lacks_too_is_no_error(stranger, monkeypatch):
    monkeypatch.setenv("PAY", "7")
    code = "pay = os.getenv('NO_PAY', 1) + os.path.exists('none') + ('PAY' in os.environ.copy())"
    assert play(stranger, code) == 1


def test_the_users_own_folder_gets_the_working_folder_and_variables(own, here, monkeypatch):
    monkeypatch.setenv("PAY", "2")
    code = "pay = int(open('maps/pay.txt').read()) * int(os.getenv('PAY')); open('log', 'w')"
    assert play(own, code) == 14 and (here / "log").exists()
    monkeypatch.chdir(here.parent / "user")
    refusal(own, "open('.keys/pay')")


def test_editable_in_a_cloned_project_gives_no_trust(pulled, here, home):
    id = write_package(here / "cloned", "cloned")
    home.setenv("ENVPULL_PROJECT", str(here))
    command("init")
    command("pull", "--editable", "./cloned")
    assert play(id, "pay = open('pay.txt').read()") == 7
    home.setenv("ENVPULL_HOME", str(here.parent / "another-users-store"))
    command("sync", "--locked")
    refusal(id, "open('pay.txt')")


def test_breakpoint_stops_in_the_users_own_folder_alone(own, stranger, monkeypatch, capsys):
    code = "answer = 42\nbreakpoint()\npay = answer"
    typed = iter(["p answer + 1", "answer = 5", "continue"])
    monkeypatch.setattr("builtins.input", lambda: next(typed))
    assert play(own, code) == 5
    assert "(Pdb) 43\n" in capsys.readouterr().out
    assert play(stranger, code) == 42
    assert "--editable" in capsys.readouterr().err


def test_a_remote_library_is_confined_unless_told_otherwise_and_pickles_so(pulled, here, home):

    source = ROOT / "examples/corridor"
    remote = here.parent / "remotes/example/corridor"
    shutil.copytree(source, remote)
    run("make", f"SDK={ROOT}/crates/envpull-sdk/include", cwd=remote)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in [["init"], ["add", "--all", "--force"], [*author, "commit", "--message=first"]]:
        run("git", *words, cwd=remote)
    rule = f'[url "{here.parent}/remotes/"]\ninsteadOf = https://github.com/\n'
    (here / "gitconfig").write_text(rule)
    home.setenv("GIT_CONFIG_GLOBAL", str(here / "gitconfig"))
    id = envpull.pull("github.com/example/corridor", quiet=True)[0].ids[0]

    def is_loaded():
        return os.environ["ENVPULL_HOME"] in Path("/proc/self/maps").read_text()

    with envpull.make(id) as env, pickle.loads(pickle.dumps(env)) as again:
        again.reset(seed=0)
    assert not is_loaded()
    trusting = f"""
        import envpull, pickle
        open("pickled", "wb").write(pickle.dumps(envpull.make({id!r}, isolate=False)))
    """
    script(trusting)
    pickle.loads((here / "pickled").read_bytes()).close()
    assert is_loaded()


def test_a_service_that_is_out_of_reach_is_named_with_its_grant(stranger):
    with socket.create_server(("127.0.0.1", 0)) as service:
        address = service.getsockname()
        connect = f"import socket; socket.create_connection({address}).close(); pay = 1"
        named = f"reach 127.0.0.1:{address[1]}"
        with pytest.warns(UserWarning, match=f"{named}.*--network"):
            assert play(stranger, f"try: {connect}\nexcept OSError: pass") == 0
            grant = refusal(stranger, f"try: {connect}\nexcept OSError: raise ValueError('down')")
        command(*grant)
        assert play(stranger, connect) == 1
