//! Search, pull by id, the order of indexes, and entries that are broken or mean harm.

use std::fs;

use serde_json::json;
use snapbox::str;

use crate::fixture::{HALL, HALLS, Shorthand, halls, release};
use crate::support::{World, copy_folder, project_path, write};
use crate::{search, write_entry};

#[test]
fn the_default_index_answers_offline_and_writes_nothing() {
    let world = World::new();
    assert_eq!(search(&world, "--offline DOOMBASIC")[0], "ppaquette/DoomBasic-v0");
    assert_eq!(search(&world, "cartpole-v1")[0], "envpull/CartPole-v1");
    assert!(search(&world, "doom no-such-word").is_empty());
    assert!(!world.home().exists());
    world.transcript(str![[r#"
$ envpull run ppaquette/DoomBasic-v0
error[unknown-owner]: ppaquette/DoomBasic-v0 is not in the user-wide registry in [ROOT]/home: nothing there has the owner `ppaquette`
hint: run `envpull pull ppaquette/DoomBasic-v0` to get it from github.com/ppaquette/gym-doom
? 1
$ envpull pull ppaquette/DoomBasik-v0
error[index]: no index lists ppaquette/DoomBasik-v0
hint: did you mean `ppaquette/DoomBasic-v0` or `ppaquette/DoomTakeCover-v0` or `ppaquette/DoomCorridor-v0`?
? 1
$ envpull pull alice/mazes
error[index]: no index lists alice/mazes
hint: a repository is written github.com/alice/mazes, and a folder ./alice/mazes
? 1
$ envpull pull CartPole-v1
error[usage]: CartPole-v1 is built in, and needs no pull
hint: run `envpull run CartPole-v1`
? 2

"#]]);
}

#[test]
fn a_search_needs_every_word_in_one_id_or_its_package() {
    let world = World::new();
    let env = |id, summary| format!("[[env]]\nid = \"{id}\"\nsummary = \"{summary}\"\n");
    let envs = env(HALL, "Amber\\u001f\\tfloors") + &env("alice/Loft-v0", "Teal floors");
    world.write("lab/packages/a.toml", format!("source = \"{HALLS}\"\nsummary = \"Zinc\"\n{envs}"));
    world.cli("index init lab").success();
    world.cli("index add lab ./lab").success();
    assert_eq!(search(&world, "zinc floors"), [HALL, "alice/Loft-v0"]);
    assert_eq!(search(&world, "zinc teal"), ["alice/Loft-v0"]);
    assert!(search(&world, "amber teal").is_empty());
}

#[test]
fn a_terminal_gets_only_the_best_matches() {
    let world = World::new();
    let all = search(&world, "minigrid").len();
    assert_eq!(world.cli("search minigrid").success().stdout.lines().count(), all);
    let on_terminal = "python3 -c 'import pty; pty.spawn([\"envpull\", \"search\", \"minigrid\"])'";
    let shown = world.shell(on_terminal).success().stdout;
    let after_rows = shown.lines().nth(20).unwrap();
    assert!(after_rows.contains(&format!("{} more", all - 20)), "{shown}");
}

#[test]
fn indexes_are_added_listed_and_removed() {
    let world = World::new();
    world.transcript(str![[r#"
$ envpull index add lab ./lab
Refreshing lab
error[index]: there is no folder [ROOT]/work/lab
hint: check the path, or make an index there with `envpull index init`
? 1

"#]]);
    world.write("lab/notes", "");
    world.transcript(str![[r#"
$ envpull index add lab ./lab
Refreshing lab
error[index]: [ROOT]/work/lab is not an index: it has no index.toml
hint: `envpull index init DIR` makes one
? 1

"#]]);
    assert_eq!(world.cli("index init lab").success().stdout, "lab is an index with 0 packages\n");
    world.cli("index init other").success();
    for _ in 0..2 {
        assert_eq!(world.cli("index add lab lab/").success().stdout, "Added lab with 0 packages\n");
    }
    world.transcript(str![[r#"
$ envpull index add lab ./other
Refreshing lab
error[already-exists]: the index `lab` is already [ROOT]/work/lab
hint: run `envpull index remove lab` first
? 1
$ envpull index add default ./other
error[usage]: an index cannot be named `default`
hint: choose a word of letters, digits and hyphens, other than `default`
? 2
$ envpull index add ../up ./other
error[usage]: an index cannot be named `../up`
hint: choose a word of letters, digits and hyphens, other than `default`
? 2

"#]]);
    let refused =
        world.cli("index add web https://user:hunter2@example.invalid/a/b").failure("usage");
    assert!(!refused.stderr.contains("hunter2"));
    let listed = world.cli("index list --json").json();
    assert_eq!(
        listed[0],
        json!({"name": "lab", "kind": "folder", "url": "[ROOT]/work/lab", "packages": 0})
    );
    assert_eq!(listed[1]["name"], "default");
    world.cli("index remove lab").success();
    world.transcript(str![[r#"
$ envpull index remove lab
error[index]: no index is named `lab`
hint: `envpull index list` shows the indexes
? 1

"#]]);
}

#[test]
fn a_private_entry_is_never_shadowed_by_a_public_one() {
    let (world, id) = (World::new(), "ppaquette/DoomBasic-v0");
    let source = "git.example.invalid/ppaquette/fork";
    release(&world.repository(source), "v1.0.0", &[id], "");
    write_entry(&world, &world.path("lab"), "fork", source, id);
    world.cli("index add lab ../lab").success();
    let found = world.cli("search DoomBasic-v0 --json").json();
    assert_eq!((found.as_array().unwrap().len(), &found[0]["index"]), (1, &json!("lab")));
    assert!(!search(&world, "gym-doom").contains(&id.into()));

    // Not when its entry breaks, nor when the index is out of reach, nor when its copy is lost.
    write(&world.path("lab/packages/fork.toml"), "source = ");
    world.cli(&format!("pull {id}")).prints(str![[r#"
Refreshing lab
warning: keeping the last good form of an entry of `lab`: packages/fork.toml:1: [..]
Fetching git.example.invalid/ppaquette/fork
Installed git.example.invalid/ppaquette/fork 1.0.0 ([HASH])
  ppaquette/DoomBasic-v0
  note: it runs in a confined worker; `envpull sandbox trust git.example.invalid/ppaquette/fork` loads it into your program, where cheap steps are faster and nothing confines it

"#]]);
    fs::remove_dir_all(world.path("lab")).unwrap();
    world.cli(&format!("pull {id}")).prints(str![[r#"
Refreshing lab
warning: using the last copy of the index `lab`: there is no folder [ROOT]/lab
Already installed: git.example.invalid/ppaquette/fork 1.0.0 ([HASH])

"#]]);
    fs::remove_dir_all(world.home().join("indexes")).unwrap();
    world.cli(&format!("pull {id}")).failure("index");
    world.transcript(str![[r#"
$ envpull search doom
error[index]: the copy of the index `lab` is missing or damaged
hint: run `envpull refresh`
? 1

"#]]);
    world.cli(&format!("pull {source}@^1")).success();
}

#[test]
fn entries_from_afar_are_checked() {
    let world = World::new();
    let index = world.repository("github.com/lab/index");
    write_entry(&world, &index.path, "good", HALLS, HALL);
    let env = "env = [{ id = \"eve/Bad-v0\" }]";
    let bad = [
        format!("source = \"/etc\"\n{env}"),
        format!("source = \"file:///srv/repository\"\n{env}"),
        format!("source = \"--upload-pack=x\"\n{env}"),
        format!("source = \"github.com/mallory/x\"\n{env}"),
        format!("source = \"pypi:x\"\noptions = {{ with = [\"../x\"] }}\n{env}"),
        format!("source = \"pypi:x\"\noptions = {{ with = [\"--index-url=x\"] }}\n{env}"),
        format!("source = \"pypi:x\"\nsumary = \"\"\n{env}"),
        format!("source = \"pypi:x\"\n{env}\n#{}", " ".repeat(5 << 20)),
        format!("source = \"pypi:x\"\nenv = {}", "[".repeat(100_000)),
    ];
    for (number, text) in bad.iter().enumerate() {
        index.write(&format!("packages/bad{number}.toml"), text);
    }
    let outside = world.write("outside.toml", format!("source = \"pypi:x\"\n{env}"));
    std::os::unix::fs::symlink(outside, index.path.join("packages/link.toml")).unwrap();
    let saved_on_windows = "\u{feff}source = \"pypi:Loud\"\r\nsummary = \"\\u001b[2J\\tx\\ny\"\r\nenv = [{ id = \"a/Loud-v0\" }]\r\n";
    index.write("packages/loud.toml", saved_on_windows).commit();

    world.cli("index add lab github.com/lab/index").prints(str![[r#"
Refreshing lab
Fetching github.com/lab/index
warning: skipping an entry of `lab`: packages/bad0.toml: /etc is neither a repository nor a Python package
warning: skipping an entry of `lab`: packages/bad1.toml: file:///srv/repository is a path on one machine, and the index is not
warning: skipping an entry of `lab`: packages/bad2.toml:1: `--upload-pack=x` is not a source: it starts with `-`
warning: skipping an entry of `lab`: packages/bad3.toml: github.com/mallory/x cannot own eve/Bad-v0
warning: skipping an entry of `lab`: packages/bad4.toml: its options may be adopt, env, python, as-of, and `with` released packages
warning: skipping an entry of `lab`: packages/bad5.toml: its options may be adopt, env, python, as-of, and `with` released packages
warning: skipping an entry of `lab`: packages/bad6.toml:2: unknown key `sumary`
warning: skipping an entry of `lab`: packages/bad7.toml is larger than the limit of 4 MiB
warning: skipping an entry of `lab`: packages/bad8.toml:2: [..]
Added lab with 2 packages

"#]]);
    assert!(search(&world, "eve/Bad").is_empty());
    assert_eq!(
        world.cli("search a/loud").success().stdout,
        "a/Loud-v0  pypi:loud    \\u{1b}[2J x y\n"
    );
}

#[test]
fn an_id_in_two_entries_is_not_guessed_at() {
    let world = World::new();
    halls(&world);
    write_entry(&world, &world.path("lab"), "one", HALLS, HALL);
    world.cli("index add lab ../lab").success();
    world.transcript(str![[r#"
$ envpull pull Alice/Hall
Refreshing lab
warning: taking alice/Hall-v0, the highest version of Alice/Hall
Fetching github.com/alice/halls
Installed github.com/alice/halls 1.0.0 ([HASH])
  alice/Hall-v0
  note: it runs in a confined worker; `envpull sandbox trust github.com/alice/halls` loads it into your program, where cheap steps are faster and nothing confines it

"#]]);
    write_entry(&world, &world.path("lab"), "two", "github.com/alice/other", HALL);
    world.transcript(str![[r#"
$ envpull pull alice/Hall-v0
Refreshing lab
error[index]: the index `lab` lists alice/Hall-v0 for both github.com/alice/halls and github.com/alice/other
hint: pull one by its address
? 1

"#]]);
}

#[test]
fn a_damaged_copy_is_mended_by_a_refresh() {
    let world = World::new();
    write_entry(&world, &world.path("lab"), "one", HALLS, HALL);
    world.cli("index add lab ../lab").success();
    let copy =
        fs::read_dir(world.home().join("indexes/v1")).unwrap().next().unwrap().unwrap().path();
    let text = fs::read_to_string(&copy).unwrap();
    let unreadable = "error[damaged-store]: the local copy of an index is damaged";
    for (damaged, error) in [
        (
            &text[..text.len() / 2],
            "error[index]: the copy of the index `lab` is missing or damaged",
        ),
        (&*text.replace('{', "?"), unreadable),
        (&*text.replace("offers", "?"), unreadable),
    ] {
        fs::write(&copy, damaged).unwrap();
        world
            .cli("search alice/hall")
            .prints(format!("{error}\nhint: run `envpull refresh`\n? 1\n"));
        assert_eq!(world.cli("refresh").success().stdout, "lab has 1 package\n");
        assert_eq!(search(&world, "alice/hall"), [HALL]);
    }
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let world = World::new();
    halls(&world);
    world.cli("index init lab").success();
    world.cli("index add lab ./lab").success();
    world.write("lab/index.toml", "format = 2\n");
    for line in ["refresh", "index init lab", &format!("publish {HALLS}")] {
        world.cli(line).failure("newer-format");
    }
    assert_eq!(world.read("work/lab/index.toml"), "format = 2\n");
    write(&world.home().join("indexes.toml"), "format = 2\n");
    world.transcript(str![[r#"
$ envpull index remove lab
error[newer-format]: [ROOT]/home/indexes.toml has format 2, and this envpull knows 1
hint: upgrade envpull
? 1

"#]]);
}

/// Never edit the fixture: it stands for the indexes that users have.
#[test]
fn an_index_in_format_1_is_read() {
    let world = World::new();
    let fixture = project_path("tests/indexes/fixtures/format-1");
    copy_folder(&fixture.join("home"), &world.home());
    let index = world.repository("git.example.invalid/lab/index");
    index.copy_from(fixture.join("index")).commit();
    assert_eq!(world.cli("refresh").success().stdout, "lab has 2 packages\n");
    let expected = json!([{
        "id": "alice/Maze-v0", "source": "github.com/alice/mazes", "version": "1.1.0",
        "group": "Mazes", "summary": "Find the exit.", "index": "lab",
    }]);
    assert_eq!(world.cli("search alice labyrinth --json").json(), expected);
    assert_eq!(search(&world, "old-games"), ["old-games/Snake-v1"]);
    world.cli(&format!("index init {}", index.path.display())).success();
    assert_eq!(index.git(["status", "--porcelain"]), "");
}
