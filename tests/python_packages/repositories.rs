//! Repositories as researchers leave them: with no packaging, no owner in their ids, or an old tag.

use snapbox::str;

use crate::pulled::{self, TINY, envpull, first_return};
use crate::support::World;

const SOURCE: &str = "github.com/test/tiny";
const ID: &str = "test/Tiny-v0";

#[test]
fn code_with_no_packaging_is_imported_from_where_it_lies() {
    let world = World::new();
    let reward =
        "import pathlib\nREWARD = int((pathlib.Path(__file__).parents[2] / 'pay').read_text())";
    world
        .repository(SOURCE)
        .write("my code/tiny/__init__.py", TINY.replace("REWARD = 1", "from rules import REWARD"))
        .write("my code/tiny/rules.py", reward)
        .write("my code/train.py", "raise SystemExit('a script must not be run')")
        .write("pay", "5")
        .commit();
    envpull(&world, &["pull", SOURCE]).success();
    assert_eq!(first_return(&world, ID), 5.0);
}

#[test]
fn the_one_package_below_is_found_and_several_are_named() {
    let world = World::new();
    let setup =
        "import setuptools, six; setuptools.setup(name='tiny', version='2', packages=['tiny'])";
    world.write("all/packages/one/setup.py", setup);
    world.write(
        "all/packages/one/tiny/__init__.py",
        TINY.replace("REWARD = 1", "from pay import *"),
    );
    world.write("all/packages/one/pay.py", "REWARD = 3");
    world.write("all/packages/plots/setup.py", "raise SystemExit('another package')");
    for flags in [&[][..], &["--editable"]] {
        envpull(&world, &[&["pull", "./all"], flags].concat()).success();
        assert_eq!(first_return(&world, ID), 3.0);
    }

    let repository = world.repository(SOURCE);
    repository.copy_from(world.path("work/all")).write("packages/plots/other.py", TINY).commit();
    world.transcript(str![[r#"
$ envpull pull github.com/test/tiny --adopt
Fetching github.com/test/tiny
error[manifest]: github.com/test/tiny holds 2 packages with environments
hint: pull each that you want:
  envpull pull 'github.com/test/tiny#subdirectory=packages/one' --adopt
  envpull pull 'github.com/test/tiny#subdirectory=packages/plots' --adopt
? 1

"#]]);
}

#[test]
fn ids_that_the_source_spells_out_are_refused_before_anything_is_built() {
    let world = World::new();
    let ids = (0..9).map(|version| format!("gymnasium.register('Tiny-v{version}', 'tiny:Tiny')\n"));
    let repository = world.repository(SOURCE);
    repository.write("tiny.py", format!("import gymnasium\n{}", String::from_iter(ids)));
    repository.write("setup.py", "raise SystemExit('it is not built')").commit();
    repository.tag("v1.0.0");
    world.transcript(str![[r#"
$ envpull pull github.com/test/tiny@v1.0.0 --with 'six<2'
Fetching github.com/test/tiny
error[wrong-owner]: every id of github.com/test/tiny must have the owner `test` and a version:
  Tiny-v0 should be test/Tiny-v0
  Tiny-v1 should be test/Tiny-v1
  Tiny-v2 should be test/Tiny-v2
  and so on
hint: to give it those ids, run
  envpull pull github.com/test/tiny@v1.0.0 --with 'six<2' --adopt
? 1

"#]]);
}

#[test]
fn a_terminal_is_asked_and_adopting_builds_nothing_again() {
    const TYPE: &str = "import os, pty, sys; sys.exit(pty.spawn(sys.argv[1:]) >> 8)";
    let world = World::new();
    let computed = TINY.replace("'test/Tiny-v0'", "'Tiny-v%d' % 0");
    world.repository(SOURCE).write("tiny.py", computed).commit();
    let answer = |answer: &str| {
        let (pull, mut python) = (pulled::command(&world, &[]), world.command("python3"));
        python.envs(pull.get_envs().filter_map(|(name, value)| Some((name, value?))));
        python.args(["-c", TYPE]).arg(pull.get_program()).args(["pull", SOURCE]);
        let typed = std::fs::File::open(world.write("typed", answer)).unwrap();
        String::from_utf8(python.stdin(typed).output().unwrap().stdout).unwrap()
    };
    let declined = answer("\n");
    assert!(declined.contains("Probing") && declined.contains("tiny --adopt"), "{declined}");
    envpull(&world, &["run", ID]).failure("unknown-owner");
    assert!(!envpull(&world, &["pull", SOURCE, "--adopt"]).success().stderr.contains("Building"));
    envpull(&world, &["remove", SOURCE]).success();
    let accepted = answer("Yes\n");
    assert_eq!(accepted.matches("Probing").count(), 1, "{accepted}");
    assert_eq!(first_return(&world, ID), 1.0);
}

#[test]
fn a_tag_far_behind_its_branch_is_pointed_out() {
    let world = World::new();
    let repository = world.repository(SOURCE);
    repository.write("tiny.py", TINY).commit_at("2023-10-01");
    repository.tag("v1.0.0").write("README.md", "Only words.").commit_at("2025-10-01");
    let pull = |source: &str| {
        envpull(&world, &["remove", SOURCE]);
        envpull(&world, &["gc"]).success();
        envpull(&world, &["pull", source]).success()
    };
    assert!(!pull(SOURCE).stderr.contains("behind"));
    repository.write("tiny.py", TINY.replace("= 1", "= 2")).commit_at("2025-10-01");
    pull(SOURCE).says("v1.0.0, the highest tag, is 731 days behind main").says("tiny@main");
    assert_eq!(first_return(&world, ID), 1.0);

    repository.write("tiny.py", format!("{TINY}open('gone')")).commit_at("2025-10-02");
    repository.tag("v1.1.0").write("tiny.py", TINY).commit_at("2025-10-04");
    envpull(&world, &["pull", SOURCE])
        .failure("probe")
        .says("envpull pull github.com/test/tiny@main");
}
