"""Environments for language agents: TextArena, reasoning-gym and OpenEnv; and their transcripts."""

import copy
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import envpull
import gymnasium
import pytest
import text_scripts
from envpull import errors, record
from envpull.multi_agent import MultiAgentEnv
from record_support import lines
from support import run

GUESS, BIDS, SUMS = "talk/Guess-v0", "talk/Bids-v1", "sums/sums-v0"
NOTEBOOK, TALLY = "notebook/notebook-v0", "notebook/tally-v0"
PROMPT = "\n[GAME] Guess <b>my</b> number… \x1b[31m"


def directly(id, function, *cases):
    home = Path(os.environ["ENVPULL_HOME"])
    (python,) = home.glob(f"v1/builds/*/{envpull.spec(id).build}/venv/bin/python")
    env = {"PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1", "no_proxy": "127.0.0.1"}
    printed = run(python, text_scripts.__file__, function, json.dumps(cases), env=env, cwd=home)
    return json.loads(printed)


def as_arena(env, seed, actions):
    """`text_scripts.arena`, through a `make_aec` or a `make`."""
    turns, start = [], env.reset(seed=seed)
    for action in actions:
        if start:
            turns.append([0, start[0]])
            start = _, reward, over, _, info = env.step(action)
            outcome = [{"0": reward}, {"0": info["game_info"]}] if over else None
        else:
            turns.append([int(env.agent_selection[7:]), env.last()[0]])
            env.step(action)
            infos = {name[7:]: info.get("game_info") for name, info in env.infos.items()}
            rewards = {name[7:]: reward for name, reward in env.rewards.items()}
            outcome = [rewards, infos] if all(env.terminations.values()) else None
        if outcome:
            return [turns, *outcome]
    return [turns, None, None]


def as_served(id, reset, actions):
    with envpull.make(id) as env:
        options = {key: value for key, value in reset.items() if key != "seed"}
        results = [[env.reset(seed=reset.get("seed"), options=options)[0], 0.0, False]]
        results += [list(env.step(action)[:3]) for action in actions]
        return [results, env.get_attr("state")]


def with_numbers(session):
    """A reward of None is 0."""
    return [[[seen, reward or 0.0, done] for seen, reward, done in session[0]], session[1]]


def test_only_the_packages_own_ids_are_found(talk):
    names = {spec.id[5:] for spec in envpull.list() if spec.id.startswith("talk/")}
    assert names == {"Guess-v0", "Guess-raw-v0", "Bids-v1", "Table-v0", "Words-v0"}


def test_each_episode_of_a_game_is_what_a_new_game_gives(talk):
    guesses, bids = ["1", "€", "3"], ["a", "ccc", "bb"]
    cases = [("talk", "Guess-v0", 1, seed, guesses) for seed in range(3)]
    cases += [("talk", "Bids-v1", 3, 0, bids)] * 2
    alone, three = envpull.make(GUESS), envpull.make_aec(BIDS)
    played = [as_arena(alone if case[2] == 1 else three, *case[3:]) for case in cases]
    assert played == directly(GUESS, "arena", *cases)
    assert "[Player 2] bb" in three.observe("player_0")


def test_a_games_spaces_hold_any_text(talk):
    env = envpull.make(GUESS, highest=0, render_mode="ansi")
    assert isinstance(env.action_space, gymnasium.spaces.Text)
    assert env.reset()[0] == PROMPT
    assert PROMPT in env.observation_space
    assert 5 not in env.action_space
    with pytest.raises(errors.ActionError, match="text"):
        env.step(0)
    assert env.step("0")[1:3] == (1.0, True)
    assert (env.render(), env.unwrapped.secret) == ("turn 1", 0)
    with pytest.raises(errors.NeedsResetError):
        env.step("0")
    sender, message, kind = envpull.make("talk/Guess-raw-v0").reset()[0][0]
    assert (sender, message[:5], kind.name) == (-1, "Guess", "PROMPT")


def test_the_number_of_players_is_the_games_own_or_can_be_chosen(talk):
    assert len(MultiAgentEnv("talk/Table-v0").possible_agents) == 5
    env = MultiAgentEnv(BIDS, num_players=4)
    assert len(env.possible_agents) == 4
    assert env.reset()[0] == {"player_0": "\n[GAME] You are 0."}


@pytest.mark.filterwarnings("ignore:.*NLTK's data")
def test_a_game_names_the_data_that_it_lacks_and_the_grant(talk, tmp_path, monkeypatch):
    (tmp_path / "nltk_data/corpora/words").mkdir(parents=True)
    (tmp_path / "nltk_data/corpora/words/en").write_text("one\ntwo\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(errors.MissingDependencyError, match="NLTK's data `words`") as caught:
        envpull.make("talk/Words-v0")
    grant = caught.value.hint.split("`")[-2]
    assert grant.endswith("--read ~/nltk_data")
    run("sh", "-c", f"{shlex.quote(sys.executable)} -m {grant}")
    try:
        assert envpull.make("talk/Words-v0").unwrapped.highest == 2
    finally:
        command("sandbox", "reset", GUESS)


def test_conversations_share_a_process_and_go_on_at_their_own_speeds(talk, tmp_path):
    count, alone = 200, envpull.make(GUESS, highest=10**6)
    envs = envpull.make_vec(GUESS, count, num_threads=1, highest=10**6)
    assert envs.envs[0].unwrapped.highest == 10**6
    envs = record.RecordTranscripts(envs, tmp_path)
    envs.send_reset(seed=0)
    envs.recv()
    for member in (7, 7, 150, 7, 150, 150):
        envs.send(["no"], [member])
        observations, _, _, _, infos = envs.recv(1)
        assert infos["env_id"].tolist() == [member]
    alone.reset(seed=150)
    assert [alone.step("no")[0] for _ in range(3)][-1] == observations[0]
    written = lines(tmp_path / "transcripts.jsonl")
    assert [line["env"] for line in written] == [7, 150]
    said = [it.get("observation", it.get("more", "")) for it in written[1]["transcript"]]
    assert "".join(said) == observations[0]


def test_a_vector_of_games_tells_whose_turn_it_is_and_who_won(talk):
    envs = envpull.make_vec(BIDS, 3, num_threads=1)
    assert envs.reset(seed=0)[1]["turn"].tolist() == ["player_0"] * 3
    turns = ["player_0"]
    for bid in ("a", "ccc", "bb"):
        envs.send([{turns[-1]: bid}], [1])
        infos = envs.recv(1)[4]
        turns.extend(infos.get("turn", ()))
    assert turns == ["player_0", "player_1", "player_2"]
    assert [infos[player]["reward"][0] for player in turns] == [-1, 1, -1]


def test_a_copy_branches_a_conversation(talk):
    env = envpull.make_aec(BIDS)
    env.reset()
    env.step("aa")
    twin = copy.deepcopy(env)
    for game, bids in (twin, ["bbb", "c"]), (env, ["b", "c"]):
        for bid in bids:
            game.step(bid)
    assert [list(game.rewards.values()) for game in (twin, env)] == [[-1, 1, -1], [1, -1, -1]]


@pytest.mark.slow
def test_a_generator_asks_its_questions_and_scores_the_answers(sums):
    assert envpull.spec(SUMS).summary == "Adds two numbers"
    env = envpull.make(SUMS)
    starts = [env.reset(seed=5), env.reset(), env.reset(options={"index": 3})]
    expected = directly(SUMS, "item", *(("sums", "sums", info, "") for _, info in starts))
    assert [question for question, _ in starts] == [entry[0] for entry in expected]
    assert [info for _, info in starts[::2]] == [{"seed": 5, "index": 0}, {"seed": 5, "index": 3}]
    with pytest.raises(envpull.Error, match="from 0 to 499, not 500"):
        env.reset(options={"index": 500})
    env.reset(options={"index": 3})
    answer = expected[2][1]
    _, reward, terminated, _, info = env.step(answer + "?")
    assert (reward, terminated) == (len(answer) / (len(answer) + 1), True)
    assert (info["answer"], sum(info["metadata"]["terms"])) == (answer, int(answer))


@pytest.mark.slow
def test_members_ask_different_questions_and_a_seeded_dataset_goes_round(sums):
    envs = envpull.make_vec(SUMS, 4, autoreset_mode="SameStep", num_threads=1, size=2)
    asked = [*envs.reset(seed=0)[0], *(it for _ in range(5) for it in envs.step(["0"] * 4)[0])]
    assert len(set(asked)) == 24
    env = envpull.make(SUMS, seed=1, size=3)
    assert [env.reset()[1]["index"] for _ in range(4)] == [0, 1, 2, 0]


@pytest.mark.slow
def test_an_openenv_environment_gives_what_its_server_gives(notebook):
    notes = [{"text": "é", "ink": "red"}, {"text": ""}, {"text": "ab", "times": 2}]
    call = {"type": "call_tool", "tool_name": "add", "arguments": {"amount": 2}}
    calls = [{"type": "list_tools"}, call, call, {**call, "tool_name": "take"}]
    sessions = {NOTEBOOK: ({"seed": 3, "title": "Mine"}, notes), TALLY: ({}, calls)}
    cases = [
        (envpull.spec(id).entry.partition("#")[0], "notebook", *sessions[id]) for id in sessions
    ]
    expected = directly(NOTEBOOK, "served", *cases)
    assert [as_served(id, *sessions[id]) for id in sessions] == list(map(with_numbers, expected))
    assert expected[1][1]["total"] == 4


@pytest.mark.slow
def test_an_openenv_environments_schema_is_its_space(notebook):
    assert envpull.spec(NOTEBOOK).summary == "Keeps notes"
    env = envpull.make(NOTEBOOK, length=9)
    env.reset()
    assert env.action_space.schema["properties"]["ink"]["enum"] == ["red", "blue"]
    assert env.action_space.sample() in env.action_space
    assert {"text": "a", "times": 4} not in env.action_space
    with pytest.raises(errors.ActionError, match="times"):
        env.step({"text": "a", "times": 4})
    assert env.step("alone")[0]["lines"][1:] == ["blue: alone"]
    assert (env.unwrapped.state.step_count, env.unwrapped.length) == (1, 9)
    assert copy.deepcopy(env).step("b") == env.step("b")


def command(*arguments, typed=""):
    words = [sys.executable, "-m", "envpull", *map(str, arguments)]
    done = subprocess.run(words, input=typed.encode(), capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode(), done.stderr.decode()


def test_a_person_plays_and_the_scoreboard_shows_it_as_text(talk, tmp_path):
    flags = ["--interactive", "--kwarg=highest=0", "--record", tmp_path / "runs"]
    printed, _ = command("run", GUESS, *flags, typed="two\\\r\nlines\r\n0\n")
    transcript = printed[: printed.index("episode 0")]
    assert transcript.splitlines() == [
        "agent sees:",
        r"    [GAME] Guess <b>my</b> number… \u{1b}[31m",
        "agent says:",
        "    two",
        "    lines",
        "agent also sees:",
        "    [GAME] It was 0.",
        "agent says:",
        "    0",
        "agent also sees:",
        "    [GAME] It was 0.",
        "agent gets 1.0",
    ]
    (line,) = lines(tmp_path / "runs/transcripts.jsonl")
    assert line["transcript"][:2] == [{"observation": PROMPT}, {"action": "two\nlines"}]
    site = record.scoreboard(tmp_path / "runs", tmp_path / "site").parent
    (page,) = site.glob("talk-*.html")
    assert transcript.strip().replace("<", "&lt;").replace(">", "&gt;") in page.read_text()


def test_a_person_is_asked_again_after_an_unfit_action_and_may_leave():
    printed, told = command("run", "CartPole-v1", "--interactive", typed="left\n1\n")
    assert printed.count("agent says:") == 1
    assert "error[action]" in told


def test_run_and_the_wrapper_tell_who_said_what(talk, tmp_path):
    command("run", BIDS, "--interactive", "--record", tmp_path / "a", typed="a\nccc\nbb\n")
    env, bids = (
        record.aec.RecordTranscripts(envpull.make_aec(BIDS), tmp_path / "b"),
        ["a", "ccc", "bb"],
    )
    env.reset()
    for _ in env.agent_iter():
        env.step(None if env.last()[2] else bids.pop(0))
    (ran,), (wrapped,) = (lines(tmp_path / name / "transcripts.jsonl") for name in "ab")
    assert sorted(map(repr, ran["transcript"])) == sorted(map(repr, wrapped["transcript"]))
    assert {"agent": "player_1", "reward": 1.0} in ran["transcript"]
    assert {"agent": "player_2", "action": "bb"} in ran["transcript"]


@pytest.mark.slow
def test_textarenas_own_games_are_as_they_are_directly():
    envpull.pull("pypi:textarena", quiet=True)
    moves = ["[4]", "[0]", "[check]", "[up]", "[1]", "[e2e4]", "[2]", "[left]", "[7]", "[3]"] * 2
    games = {"2048": 1, "Sudoku": 1, "Mastermind": 1, "TicTacToe": 2, "KuhnPoker": 2, "Snake": 2}
    cases = [("textarena", f"{name}-v0", players, 3, moves) for name, players in games.items()]
    for case, expected in zip(cases, directly("textarena/2048-v0", "arena", *cases)):
        make = envpull.make if case[2] == 1 else envpull.make_aec
        assert as_arena(make(f"textarena/{case[1]}"), 3, moves) == expected, case[1]


@pytest.mark.slow
def test_reasoning_gyms_own_generators_are_as_they_are_directly():
    envpull.pull("pypi:reasoning-gym", quiet=True)
    for name in ("chain_sum", "countdown", "gsm_symbolic", "rush_hour"):
        env = envpull.make(id := f"reasoning-gym/{name}-v0")
        played = [(env.reset(seed=seed), env.step("1")) for seed in (8, None)]
        cases = [("reasoning_gym", name, start[1], "1") for start, _ in played]
        seen = [[start[0], step[4]["answer"], step[1]] for start, step in played]
        assert seen == directly(id, "item", *cases)
