use std::fs;

use envpull::record::{JsonLogger, Results, scoreboard};
use envpull::{ErrorKind, Progress, Rng};
use serde_json::{Value, json};
use snapbox::str;

use crate::support::{Outcome, World, copy_folder, project_path};
use crate::{lines, names};

/// The lines of a run whose episodes have ten steps each, with `changes` to every line.
fn run(name: &str, returns: &[f64], changes: Value) -> String {
    let line = |(episode, total): (usize, &f64)| {
        let mut line = json!({
            "format": 1, "run": name, "id": "alice/Maze-v0", "source": "github.com/alice/mazes",
            "commit": "c1", "version": "1.0.0", "build": "b1", "kwargs": { "a": 1, "b": 2 },
            "wrappers": [], "max_episode_steps": 10, "seed": 0, "env": 0, "episode": episode,
            "return": total, "length": 10, "seconds": 0.1, "terminated": true, "truncated": false,
            "about": { "reward_threshold": 5.0 },
        });
        line.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        format!("{line}\n")
    };
    returns.iter().enumerate().map(line).collect()
}

fn build(world: &World) -> Outcome {
    world.envpull(["scoreboard", "runs", "--out", "site"])
}

fn page(world: &World, start: &str) -> String {
    let site = world.path("work/site");
    let name = names(&site).into_iter().find(|name| name.starts_with(start)).unwrap();
    fs::read_to_string(site.join(name)).unwrap()
}

/// The text of each row of each table.
fn tables(page: &str) -> Vec<Vec<String>> {
    let text = |row: &str| {
        let parts = row.split('<').filter_map(|part| Some(part.split_once('>')?.1));
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" | ")
    };
    let rows = |table: &str| table.split("<tr>").skip(1).map(text).collect();
    page.split("<tbody>").skip(1).map(|rest| rows(rest.split("</tbody>").next().unwrap())).collect()
}

#[test]
fn runs_are_ranked_by_their_last_hundred_episodes() {
    let world = World::new();
    let returns = |first: f64, then: f64| [[first; 100], [then; 100]].concat();
    world.write("runs/faded/episodes.jsonl", run("a", &returns(9.0, 1.0), json!({})));
    world.write("runs/learnt/episodes.jsonl", run("b", &returns(0.0, 10.0), json!({})));
    world.write("runs/lucky.jsonl", run("c", &[9.0, -1.0], json!({})));
    world.write("runs/broken.jsonl", run("d", &[99.0, f64::NAN], json!({})));
    build(&world).prints(str![[r#"
Ranked 4 runs of 1 environment
site/index.html

"#]]);
    let expected = [
        "1 | runs/learnt | 10.00 | Reached at step 1,500 | 200 | 2,000 | 0",
        "2 | runs/lucky | 4.00 | Not reached | 2 | 20 | 0",
        "3 | runs/faded | 1.00 | Reached at step 1,000 | 200 | 2,000 | 0",
        "4 | runs/broken | not finite | Not reached | 2 | 20 | 0",
    ];
    assert_eq!(tables(&page(&world, "alice")), [expected]);
}

#[test]
fn runs_by_other_rules_are_never_ranked_together() {
    let world = World::new();
    let changes = [
        json!({}),
        json!({ "kwargs": { "b": 2, "a": 1 }, "seed": 5 }),
        json!({ "kwargs": { "a": 1, "b": 3 } }),
        json!({ "build": "b2" }),
        json!({ "commit": "c2" }),
        json!({ "max_episode_steps": null }),
        json!({ "wrappers": [{ "entry": "m:Skip", "args": [4], "kwargs": {} }] }),
        json!({ "id": "envpull/CartPole-v1", "build": "core", "version": "0.1.0" }),
        json!({ "id": "envpull/CartPole-v1", "build": "core", "version": "0.2.0" }),
    ];
    let runs =
        changes.into_iter().enumerate().map(|(at, change)| run(&at.to_string(), &[1.0], change));
    world.write("runs/episodes.jsonl", runs.collect::<String>());
    world.write("runs/rl-video-episode-0.mp4", "of which run?");
    build(&world).prints(str![[r#"
Ranked 9 runs of 2 environments
site/index.html

"#]]);
    let sizes = |start| tables(&page(&world, start)).iter().map(Vec::len).collect::<Vec<_>>();
    assert_eq!((sizes("alice"), sizes("envpull")), (vec![2, 1, 1, 1, 1, 1], vec![2]));
    assert!(page(&world, "alice").contains("m:Skip(4)"));
    assert!(!page(&world, "alice").contains("<video"));
}

#[test]
fn copies_other_logs_and_damaged_lines_do_not_count() {
    let world = World::new();
    let whole = run("a", &[1.0, 2.0, 6.0], json!({}));
    let resaved = format!("\u{feff}{}\r\n{}", whole.replace('\n', "\r\n"), &whole[..50]);
    world.write("runs/a/EPISODES.JSONL", resaved);
    world.write("runs/copy/episodes.jsonl", whole);
    world.write("runs/notes.jsonl", "{\"mine\": true}\n");
    JsonLogger::create(world.path("work/runs")).unwrap().log(&Results::new(), 0).unwrap();
    world.envpull(["scoreboard", "runs", "runs/a/", "--out", "site"]).prints(str![[r#"
warning: [ROOT]/work/runs/a/EPISODES.JSONL: passed over damaged line 5
Ranked 1 run of 1 environment
site/index.html

"#]]);
    let expected = ["1 | runs/a/EPISODES | 3.00 | Not reached | 3 | 30 | 0"];
    assert_eq!(tables(&page(&world, "alice")), [expected]);
}

#[test]
fn a_log_whose_first_line_is_huge_or_cut_is_still_no_record() {
    let world = World::new();
    world.write("runs/episodes.jsonl", run("a", &[1.0], json!({})));
    let results = Results::new().with("weights", "x".repeat(17 << 20));
    JsonLogger::create(world.path("work/runs")).unwrap().log(&results, 0).unwrap();
    let huge = fs::read(world.path("work/runs/results.jsonl")).unwrap();
    world.write("runs/killed/results.jsonl", &huge[..50]);
    build(&world).prints(str![[r#"
Ranked 1 run of 1 environment
site/index.html

"#]]);
}

#[test]
fn a_new_site_replaces_the_old_one_and_nothing_else() {
    let world = World::new();
    world.write("runs/a/episodes.jsonl", run("a", &[1.0], json!({})));
    for episode in [0, 1, 8, 27, 64, 125, 1000] {
        world.write(&format!("runs/a/videos/rl-video-episode-{episode}.mp4"), "video");
    }
    let secret = world.write("secret", "secret");
    std::os::unix::fs::symlink(secret, world.path("work/runs/a/z-9999.mp4")).unwrap();
    world.write("site/index.html", "mine");
    build(&world).failure("already-exists");
    assert_eq!(page(&world, "index"), "mine");

    fs::rename(world.path("work/site/index.html"), world.path("work/site/CNAME")).unwrap();
    build(&world).success();
    let shown = page(&world, "alice");
    let captions = shown.split("runs/a · episode-").skip(1).map(|rest| rest.split('<').next());
    assert_eq!(captions.flatten().collect::<Vec<_>>(), ["0", "8", "64", "1000"]);

    fs::remove_dir_all(world.path("work/runs/a")).unwrap();
    world.write("runs/b.jsonl", run("b", &[1.0], json!({ "id": "../../bob/Up-v0" })));
    build(&world).success();
    let left = names(&world.path("work/site"));
    assert!(left[0].starts_with("------bob-Up-v0-"));
    assert_eq!(left[1..], [".envpull-scoreboard.json", "CNAME", "index.html"]);
}

#[test]
fn what_cannot_be_read_is_named() {
    let world = World::new();
    build(&world).prints(str![[r#"
error[io]: could not read runs: No such file or directory (os error 2)
? 1

"#]]);
    world.write("runs/episodes.jsonl", "# a note\n");
    build(&world).prints(str![[r#"
warning: [ROOT]/work/runs/episodes.jsonl: passed over damaged line 1
error[record]: there is no finished episode in runs
hint: record some, as with `envpull run CartPole-v1 --record DIR`
? 1

"#]]);
    world.write("runs/episodes.jsonl", run("a", &[1.0], json!({ "format": 2 })));
    build(&world).failure("newer-format");
    world.write("runs/episodes.jsonl", run("a", &[1.0], json!({ "x": "x".repeat(17 << 20) })));
    build(&world).failure("limit");
    assert!(!world.path("work/site").exists());
}

#[test]
fn no_damage_to_a_record_breaks_the_site() {
    let folder = tempfile::tempdir().unwrap();
    let (file, site) = (folder.path().join("e.jsonl"), folder.path().join("site"));
    let mut rng = Rng::new(0);
    let numbers = [0.0, -0.0, 5e-324, 1e-9, 1.0, -3.0, 1e15, 1e299, f64::MAX, f64::MIN, f64::NAN];
    let mut built = 0;
    for round in 0..120 {
        let returns = [0; 3].map(|_| *rng.choice(&numbers));
        let about = json!({ "reward_threshold": rng.choice(&numbers) });
        let changes = json!({ "length": rng.choice(&[0, 1, u64::MAX]), "about": about });
        let mut bytes = run("é".repeat(round % 20).as_str(), &returns, changes).into_bytes();
        for _ in 0..round % 3 {
            let at = rng.integers(0, bytes.len() as i64) as usize;
            bytes[at] = *rng.choice(b"0-9e\"{}[],:\n\0\xff");
        }
        fs::write(&file, bytes).unwrap();
        match scoreboard(&[&file], &site, &Progress::default()) {
            Ok(_) => built += 1,
            Err(error) => {
                assert!([ErrorKind::Record, ErrorKind::NewerFormat].contains(&error.kind()))
            }
        }
        for name in names(&site) {
            let page = fs::read_to_string(site.join(name)).unwrap();
            assert!(!page.contains("NaN") && !page.contains("inf"), "{returns:?}");
        }
    }
    assert!(built > 60);
}

/// The fixture was written by envpull 0.1.0, and must never be changed.
#[test]
fn records_in_the_first_format_are_still_read_and_added_to() {
    let world = World::new();
    let runs = world.path("work/runs");
    copy_folder(&project_path("tests/record/fixtures/format-1"), &runs);
    build(&world).prints(str![[r#"
Ranked 2 runs of 2 environments
site/index.html

"#]]);
    let maze = page(&world, "example-Maze-v0");
    assert_eq!(
        tables(&maze),
        [["1 | runs/maze | -0.0600 | Not reached | 2 | 12 | 3 | 2026-12-25 13:06"]]
    );
    assert!(maze.contains("envpull pull github.com/example/maze@") && maze.contains("size=4"));
    assert_eq!(
        tables(&page(&world, "envpull-CartPole-v1")),
        [["1 | runs/cartpole | 27.33 | Not reached | 3 | 82 | 0 | 2026-12-25 13:06"]]
    );
    assert_eq!(maze.matches("<video").count(), 2);

    JsonLogger::create(&runs).unwrap().log(&Results::new().with("loss", 0.5), 2).unwrap();
    let envs = crate::counters(1, envpull::Options::new());
    let path = runs.join("maze/episodes.jsonl");
    envpull::record::RecordEpisodeStatistics::new(&envs).with_file(path).unwrap();
    let keys = |line: &Value| line.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let [old, new] = &lines(&runs.join("results.jsonl"))[..] else { panic!("one line was added") };
    assert_eq!(keys(old), keys(new));
}
