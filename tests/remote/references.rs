//! What a source and its reference mean, and the database behind them.

use std::fs;

use snapbox::str;

use crate::fixture::{HALL, HALLS, Shorthand, halls, release, write_package};
use crate::support::World;
use crate::{files, installed_commit};

#[test]
fn tags_branches_and_commits_are_found() {
    let world = World::new();
    let repo = halls(&world);
    let tagged = repo.git(["rev-parse", "HEAD"]);
    let [buried, deeper, tip] = ["a", "b", "c"].map(|text| repo.write("note", text).commit());
    repo.git(["checkout", "-qb", "feature/x"]);
    let feature = repo.write("note", "d").commit();
    repo.git(["checkout", "-q", "main"]);
    for (reference, commit) in [
        ("main", &tip),
        ("1.0.0", &tagged),
        (&deeper[..8], &deeper),
        ("feature/x", &feature),
        (&*buried.to_uppercase(), &buried),
    ] {
        world.cli(&format!("pull {HALLS}@{reference}")).success();
        assert_eq!(&installed_commit(&world), commit, "{reference}");
    }
    world.cli(&format!("pull {HALLS}@mian")).prints(str![[r#"
error[ref-not-found]: github.com/alice/halls has no tag, branch or commit `mian`
hint: did you mean `main`?
? 1

"#]]);
    world.cli(&format!("pull {HALLS}/tree/feature/x")).success();
    assert_eq!(installed_commit(&world), feature);
    world.transcript(str![[r#"
$ envpull pull github.com/alice/halls/tree/feature/x/none
error[repository-not-found]: github.com/alice/halls#subdirectory=none ([HASH]): the repository has no folder `none`
? 1

"#]]);
    world.cli(&format!("pull {HALLS}@{}", "1".repeat(40))).failure("ref-not-found");
    world.cli(&format!("pull {HALLS}@abcdef12")).failure("ref-not-found");
}

#[test]
fn a_missing_or_empty_repository_is_named() {
    let world = World::new();
    world.cli("pull github.com/alice/none").failure("repository-not-found");
    world.repository(HALLS);
    world.transcript(str![[r#"
$ envpull pull github.com/alice/halls
error[ref-not-found]: github.com/alice/halls is empty, or has no default branch
? 1

"#]]);
}

#[test]
fn a_path_is_a_folder_or_a_repository() {
    let world = World::new();
    let repo = halls(&world);
    let (path, commit) = (repo.path.display(), repo.git(["rev-parse", "HEAD"]));
    for source in [format!("file://{path}"), format!("{path}@v1.0.0")] {
        world.cli(&format!("pull --offline {source}")).success();
        assert_eq!(installed_commit(&world), commit);
        world.cli(&format!("remove file://{path}")).success();
    }
    write_package(&world.path("work/packs/a@b"), &["bob/One-v0"], "");
    write_package(&world.path("work/packs/plain"), &["bob/Two-v0"], "");
    world
        .cli(&format!("pull packs/a@b file://{}", world.path("work/packs/plain").display()))
        .success();
    assert_eq!(world.installed(), ["bob/One-v0 0.1.0", "bob/Two-v0 0.1.0"]);
    world.transcript(str![[r#"
$ envpull pull ./packs/plain@v1
error[invalid-source]: ./packs/plain is not a git repository, so `@v1` means nothing
? 1

"#]]);
}

#[test]
fn what_was_fetched_serves_offline() {
    let world = World::new();
    let repo = halls(&world);
    world.cli(&format!("pull --offline {HALLS}")).failure("offline");
    world.cli(&format!("pull {HALLS}")).success();
    world.cli(&format!("remove {HALLS}")).success();
    world.cli("gc").success();
    fs::remove_dir_all(&repo.path).unwrap();
    world.cli(&format!("pull --offline {HALLS}")).success();
    world.plays(HALL);
}

#[test]
fn a_damaged_database_is_fetched_again() {
    let world = World::new();
    let repo = halls(&world);
    for (round, damaged) in ["pack", "idx", "HEAD", "shallow", "last", "config"].iter().enumerate()
    {
        world.cli(&format!("pull {HALLS}")).success();
        world.cli(&format!("remove {HALLS}")).success();
        world.cli("gc").success();
        for file in files(&world.home().join("v1/cache/git")) {
            if file.to_str().unwrap().ends_with(damaged) {
                fs::remove_file(&file).unwrap();
                fs::write(&file, "[damage").unwrap();
            }
        }
        world.cli(&format!("pull {HALLS}")).success();
        release(&repo, &format!("v1.{}.0", round + 1), &[HALL], "");
    }
}

#[test]
fn rewrites_are_read_as_git_reads_them() {
    let world = World::new();
    let repo = world.repository("elsewhere/moved");
    release(&repo, "v1.0.0", &[HALL], "");
    let rule = format!("[url \"{}\"]\ninsteadOf = https://{HALLS}.git\n", repo.path.display());
    let included = world.write("included", rule);
    let condition = "includeIf.hasconfig:remote.*.url:https://github.com/**.path";
    let mut pull = world.envpull_command(["pull", HALLS]);
    pull.env("GIT_CONFIG_COUNT", "1").env("GIT_CONFIG_KEY_0", condition);
    world.run(pull.env("GIT_CONFIG_VALUE_0", included)).success();
}
