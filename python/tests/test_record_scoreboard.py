"""The command's records, read by TensorBoard, and their scoreboard, opened in Chromium."""

import json
import shutil
import sys

import envpull
import pytest
from envpull.record import RecordEpisodeStatistics, RecordVideo, scoreboard
from playwright.sync_api import sync_playwright
from record_support import decode, lines, play
from support import missing, run
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
HOSTILE = (
    "</title></style><script>document.title='ran'</script><img src=x onerror=alert(1)>\"'&amp;"
)


def command(*words):
    return run(sys.executable, "-m", "envpull", *words)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome") or missing("Chromium")
    with sync_playwright() as playwright:
        flags = [*QUIET, "--disable-gpu", "--disable-quic", "--no-first-run"]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def page(browser, tmp_path):
    """A page that may ask for nothing outside the site, and may report no error."""
    page, asked, errors = browser.new_page(offline=True), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    yield page
    page.close()
    inside = ((tmp_path / "site").as_uri(), "data:")
    assert asked and [url for url in asked if not url.startswith(inside)] == errors == []


def test_run_writes_statistics_events_and_videos(tmp_path):
    command("run", "CartPole-v1", "--episodes=9", "--record", tmp_path, "--video")
    episodes = lines(tmp_path / "episodes.jsonl")
    events = EventAccumulator(str(tmp_path)).Reload()
    for key in ("return", "length"):
        logged = [(event.step, event.value) for event in events.Scalars(f"episode/{key}")]
        assert logged == [(episode["episode"], episode[key]) for episode in episodes]
    for number in (0, 1, 8):
        frames = decode(tmp_path / f"rl-video-episode-{number}.mp4")
        assert len(frames) == episodes[number]["length"] + 1


def test_several_agents_are_recorded_as_one_episode(tmp_path, tag):
    printed = json.loads(command("run", tag, "--record", tmp_path, "--video", "--json"))
    [episode] = lines(tmp_path / "episodes.jsonl")
    assert (episode["return"], episode["length"]) == (printed["return"], printed["length"])
    assert len(decode(tmp_path / "rl-video-episode-0.mp4")) == episode["length"] + 1


def test_pulled_and_core_environments_appear_alike(tmp_path, page, maze):
    runs = tmp_path / "runs"
    command("run", maze, "--max-episode-steps=5", "--record", runs / "maze")
    command("run", "CartPole-v0", "--episodes=3", "--record", runs / "random")
    env = envpull.make("CartPole-v0", render_mode="rgb_array")
    env = RecordEpisodeStatistics(env, path=runs / "balanced" / "episodes.jsonl")
    with RecordVideo(env, runs / "balanced" / "videos") as env:
        observation, ended = env.reset(seed=0)[0], False
        while not ended:
            observation, _, *endings, _ = env.step(int(observation[2] + observation[3] > 0))
            ended = any(endings)
    command("scoreboard", runs, "--out", tmp_path / "site")
    shutil.rmtree(runs)

    page.goto((tmp_path / "site" / "index.html").as_uri())
    specs = {spec.id: spec for spec in envpull.list()}
    for spec in (specs[maze], specs["envpull/CartPole-v0"]):
        card = page.locator(f"h2:text-is('{spec.group}') + .cards .card", has_text=spec.id)
        assert spec.summary in card.inner_text()
        card.click()
        assert (spec.description or "").strip() in page.text_content("main")
        assert page.locator("pre").all_inner_texts() == [spec.pull_command] * (spec.id == maze)
        page.click("nav a")

    page.click("text=envpull/CartPole-v0")
    best, worst = page.locator("tbody tr").all_inner_texts()
    assert "runs/balanced\t200.00\tReached at step 200" in best
    assert "runs/random" in worst and "Not reached" in worst
    assert page.locator(".chart .curve").count() == 2
    played = page.evaluate("""async () => {
        const video = document.querySelector("video");
        Object.assign(video, { loop: false, currentTime: 3.5 });
        await video.play();
        await new Promise(done => video.onended = done);
        return [video.duration, video.videoWidth, video.getVideoPlaybackQuality().totalVideoFrames];
    }""")
    assert played[:2] == [pytest.approx(201 / 50), 600] and played[2] > 0


def test_text_from_packages_stays_text(tmp_path, page):
    folder = tmp_path / "runs" / "<i>\"'#?"
    env = envpull.make("CartPole-v1", render_mode="rgb_array", max_episode_steps=2)
    env = RecordVideo(env, folder, name_prefix="<b>#?", video_format="gif")
    play(RecordEpisodeStatistics(env, path=folder / "episodes.jsonl"))
    [line] = lines(folder / "episodes.jsonl")
    line.update(dict.fromkeys(["run", "id", "source", "commit", "version", "build"], HOSTILE))
    line.update(kwargs={HOSTILE: "x" * 900}, wrappers=[{"entry": HOSTILE}])
    line["about"] = dict.fromkeys(["group", "summary", "description", "pull_command"], HOSTILE)
    (folder / "episodes.jsonl").write_text(json.dumps(line))

    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(scoreboard(tmp_path / "runs", tmp_path / "site").as_uri())
    assert page.inner_text("main").count(HOSTILE) == 3
    assert page.locator("script, img, i, b").count() == 0
    page.click(".card")
    assert page.title() == HOSTILE and page.inner_text("main").count(HOSTILE) == 9
    assert page.locator("script, i, b").count() == 0
    page.locator("img").scroll_into_view_if_needed()
    page.wait_for_function("() => document.querySelector('img').naturalWidth === 600")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
