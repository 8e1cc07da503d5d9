//! The manifest's three homes, its errors, and its paths.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::fixture::*;
use crate::support::World;

const SHORT: &str = "id = \"me/Short-v0\"\nbase = \"CartPole-v1\"\nmax_episode_steps = 3\n";

#[test]
fn a_misspelt_key_is_named_with_its_file_line_and_nearest_key() {
    let typo = SHORT.replace("max_episode_steps", "max_episode_step");
    for (file, table) in [
        ("envpull.toml", "env"),
        ("Cargo.toml", "package.metadata.envpull.env"),
        ("pyproject.toml", "tool.envpull.env"),
    ] {
        let world = World::new();
        world
            .repository("github.com/me/x")
            .write(file, format!("# Mine.\n[[{table}]]\n{typo}"))
            .commit();
        let failed = world.cli("pull github.com/me/x --quiet").failure("manifest");
        let message = format!("github.com/me/x/{file}:5: unknown key `max_episode_step`");
        assert_eq!(
            failed.stderr,
            format!("error[manifest]: {message}\nhint: did you mean `max_episode_steps`?\n")
        );
    }
}

#[test]
fn each_broken_rule_has_its_own_message() {
    let world = World::new();
    let env = |rest: &str| format!("[[env]]\nid = \"me/A-v0\"\n{rest}");
    for (text, kind, message) in [
        ("[[env]\n".into(), "manifest", "envpull.toml:1:"),
        ("[[envs]]\n".into(), "manifest", "did you mean `env`?"),
        (env(""), "manifest", ":1: me/A-v0 needs an `entry` or a `base`"),
        (env("entry = 'A'\nbase = 'CartPole-v1'"), "manifest", "has both"),
        (env("entry = 'A'\nmax_episode_steps = -1"), "manifest", ":4: invalid value"),
        (env("entry = 'A'\n").repeat(2), "manifest", ":4: me/A-v0 is defined twice"),
        (env("entry = 'A'"), "manifest", "neither a Cargo.toml nor a [library]"),
        (env("base = 'CartPole'"), "invalid-id", "it has no version"),
        (env("base = 'you/B-v0'"), "not-installed", "belongs under [dependencies]"),
        ("[library.x]\nurl = 'https://a.invalid/a.so'".into(), "manifest", "with a `sha256`"),
        ("[library.x]\npath = '../a.so'".into(), "unsafe-path", "not inside the package"),
        ("assets = ['/etc']".into(), "unsafe-path", "not inside the package"),
        ("[dependencies]\n'github.com/a/b' = { versoin = '1' }".into(), "manifest", "`version`?"),
        ("[dependencies]\n'github.com/a/b' = '^x'".into(), "invalid-source", "envpull.toml:2:"),
        ("[dependencies]\n'pypi:a' = { with = ['/etc'] }".into(), "manifest", "only a project"),
        (String::new(), "manifest", "is not a package"),
        (format!("a = {}", "[".repeat(100_000)), "manifest", "envpull.toml:1:"),
        ("#".repeat(5 << 20), "limit", "4 MiB"),
    ] {
        world.write("p/envpull.toml", text);
        world.cli("pull ./p").failure(kind).says(message);
    }
    assert!(world.installed().is_empty());
}

#[test]
fn a_manifest_saved_on_windows_reads_the_same() {
    let world = World::new();
    world.write("p/envpull.toml", format!("\u{feff}[[env]]\n{SHORT}").replace('\n', "\r\n"));
    world.cli("pull ./p").success();
    let episode = world.plays("me/Short-v0");
    assert_eq!((&episode["length"], &episode["truncated"]), (&json!(3), &json!(true)));
}

#[test]
fn two_manifests_are_refused_but_a_projects_file_is_none() {
    let world = World::new();
    let cargo = format!(
        "[package]\nname = 'x'\nversion = '2.1.0'\n[[package.metadata.envpull.env]]\n{SHORT}"
    );
    world.write("p/Cargo.toml", cargo);
    world.write("p/envpull.toml", manifest(&[HALL], ""));
    world.cli("pull ./p").failure("manifest").says("both");
    world.write("p/envpull.toml", "[dependencies]\n'github.com/alice/halls' = '*'\n");
    world.cli("pull ./p").success();
    assert_eq!(world.installed(), ["me/Short-v0 2.1.0"]);
}

#[test]
fn assets_are_kept_with_the_build_and_cannot_lead_outside() {
    let world = World::new();
    let folder = world.path("work/p");
    write_package(&folder, &[HALL], "");
    world.write("p/envpull.toml", format!("assets = ['maps/']\n{}", manifest(&[HALL], "")));
    world.cli("pull ./p").failure("manifest").says("the asset `maps/`");

    world.write("p/maps/deep/a.txt", "a map");
    symlink(world.write("secret", "private"), folder.join("maps/b.txt")).unwrap();
    world.cli("pull ./p").failure("unsafe-path").says("maps/b.txt");
    std::fs::remove_file(folder.join("maps/b.txt")).unwrap();

    let pointer =
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{:064}\nsize 5\n", 0);
    world.write("p/maps/b.txt", pointer);
    world.cli("pull ./p").failure("lfs-pointer");
    world.write("p/maps/b.txt", "another");
    world.cli("pull ./p").success();
    assert_eq!(std::fs::read(world.builds()[0].join("assets/maps/deep/a.txt")).unwrap(), b"a map");
}

#[test]
fn escape_codes_in_a_manifest_do_not_reach_the_terminal() {
    let world = World::new();
    world.write(
        "p/envpull.toml",
        format!("[[env]]\n{SHORT}summary = \"\\u001b[2J\"\ndescription = \"\\u009b1m\""),
    );
    world.cli("pull ./p").success();
    for line in ["info me/Short-v0", "info me/Short-v0 --json"] {
        assert!(!world.cli(line).success().says("[2J").stdout.contains(['\u{1b}', '\u{9b}']));
    }
}

#[test]
fn credentials_in_a_requirement_are_refused_and_not_repeated() {
    let world = World::new();
    let address = "git+https://me:TOKEN@host.invalid/a/b";
    let typed = world.cli(&format!("pull ./p --with {address}")).failure("usage");
    world.write("envpull.toml", format!("[dependencies]\n'./p' = {{ with = ['b @ {address}'] }}"));
    for refused in [typed, world.cli("sync").failure("invalid-source")] {
        assert!(!refused.says("credentials").stderr.contains("TOKEN"));
    }
}

#[test]
fn a_vast_manifest_or_lock_is_refused_in_little_memory() {
    let world = World::new();
    for (file, command) in [("p/envpull.toml", "pull ./p"), ("envpull.lock", "list")] {
        std::fs::File::create(world.write(file, "")).unwrap().set_len(8 << 30).unwrap();
        let script = format!("ulimit -d 300000; ulimit -t 20; exec \"$0\" {command}");
        let mut shell = world.command("sh");
        world.run(shell.args(["-c", &script, env!("CARGO_BIN_EXE_envpull")])).failure("limit");
    }
}
