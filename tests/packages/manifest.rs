//! The manifest's three homes, its errors, and its paths.

use std::os::unix::fs::symlink;

use serde_json::json;
use snapbox::str;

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
    let texts = [
        "[[env]\n".into(),
        "[[envs]]\n".into(),
        env(""),
        env("entry = 'A'\nbase = 'CartPole-v1'"),
        env("entry = 'A'\nmax_episode_steps = -1"),
        env("entry = 'A'\n").repeat(2),
        env("entry = 'A'"),
        env("base = 'CartPole'"),
        env("base = 'you/B-v0'"),
        "[library.x]\nurl = 'https://a.invalid/a.so'".into(),
        "[library.x]\npath = '../a.so'".into(),
        "assets = ['/etc']".into(),
        "[dependencies]\n'github.com/a/b' = { versoin = '1' }".into(),
        "[dependencies]\n'github.com/a/b' = '^x'".into(),
        "[dependencies]\n'pypi:a' = { with = ['/etc'] }".into(),
        String::new(),
        format!("a = {}", "[".repeat(100_000)),
        "#".repeat(5 << 20),
    ];
    for (number, text) in texts.into_iter().enumerate() {
        world.write(&format!("{number:02}/envpull.toml"), text);
    }
    world.transcript(str![[r#"
$ for folder in *; do envpull pull ./$folder --quiet || echo "? $?"; done
error[manifest]: [ROOT]/work/00/envpull.toml:1: unclosed array table, expected `]`
? 1
error[manifest]: [ROOT]/work/01/envpull.toml:1: unknown key `envs`
hint: did you mean `env`?
? 1
error[manifest]: [ROOT]/work/02/envpull.toml:1: me/A-v0 needs an `entry` or a `base`
? 1
error[manifest]: [ROOT]/work/03/envpull.toml:1: me/A-v0 has both `entry` and `base`; keep one
? 1
error[manifest]: [ROOT]/work/04/envpull.toml:4: invalid value: integer `-1`, expected u32
? 1
error[manifest]: [ROOT]/work/05/envpull.toml:4: me/A-v0 is defined twice
? 1
error[manifest]: [ROOT]/work/06 has the entry `A`, but neither a Cargo.toml nor a [library]
hint: a Python entry is written module:Class
? 1
error[invalid-id]: [ROOT]/work/07/envpull.toml:1: `CartPole` is not an environment id: it has no version
hint: end it in -v and a number, as in `CartPole-v0`
? 1
error[not-installed]: the base of me/A-v0, you/B-v0, is not in the user-wide registry in [ROOT]/home
hint: a package that holds a base belongs under [dependencies]
? 1
error[manifest]: [ROOT]/work/09/envpull.toml:1: a library needs either a `path`, or a `url` with a `sha256` of 64 hexadecimal digits
? 1
error[unsafe-path]: [ROOT]/work/10/envpull.toml:1: the path `../a.so` is not inside the package
hint: write it relative to the manifest, with no `..`
? 1
error[unsafe-path]: [ROOT]/work/11/envpull.toml:1: the path `/etc` is not inside the package
hint: write it relative to the manifest, with no `..`
? 1
error[manifest]: [ROOT]/work/12/envpull.toml:2: unknown key `versoin`
hint: did you mean `version`?
? 1
error[invalid-source]: [ROOT]/work/13/envpull.toml:2: `@^x`: its range is broken: unexpected character 'x' while parsing major version number
? 1
error[manifest]: [ROOT]/work/14: only a project may give pypi:a `editable`, `with` or `constraints`
? 1
error[manifest]: [ROOT]/work/15 is not a package: it has no envpull.toml with an [[env]], no Cargo.toml, and no Python that defines an environment
hint: name a package inside a repository with SOURCE#subdirectory=PATH
? 1
error[manifest]: [ROOT]/work/16/envpull.toml:1: cannot recurse further; max recursion depth met
? 1
error[limit]: [ROOT]/work/17/envpull.toml is larger than the limit of 4 MiB
? 1

"#]]);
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
    world.transcript(str![[r#"
$ envpull pull ./p
error[manifest]: both [ROOT]/work/p/Cargo.toml and [ROOT]/work/p/envpull.toml hold a manifest
hint: keep one of them
? 1

"#]]);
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
    world.transcript(str![[r#"
$ envpull pull ./p
error[manifest]: the manifest lists the asset `maps/`, which is not in the package
? 1

"#]]);

    world.write("p/maps/deep/a.txt", "a map");
    symlink(world.write("secret", "private"), folder.join("maps/b.txt")).unwrap();
    world.transcript(str![[r#"
$ envpull pull ./p
error[unsafe-path]: the asset `maps/b.txt` is a link that leads out of the package
? 1

"#]]);
    std::fs::remove_file(folder.join("maps/b.txt")).unwrap();

    let pointer =
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{:064}\nsize 5\n", 0);
    world.write("p/maps/b.txt", pointer);
    world.transcript(str![[r#"
$ envpull pull ./p
error[lfs-pointer]: b.txt is a Git LFS pointer, not the file itself
hint: [..]
? 1

"#]]);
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
    world.transcript(str![[r#"
$ envpull info me/Short-v0
id                 me/Short-v0
summary            \u{1b}[2J
group              Classic control
kind               derived
source             [ROOT]/work/p
entry              CartPole
max episode steps  3
reward threshold   475
observation space  Box([-4.8, -inf, -0.41887903, -inf], [4.8, inf, 0.41887903, inf], (4,), float32)
action space       Discrete(2)
render modes       rgb_array
install with       envpull pull [ROOT]/work/p

\u{9b}1m
$ envpull info me/Short-v0 --json
{"id":"me/Short-v0",[..],"summary":"\u001b[2J","description":"\u009b1m",[..]}

"#]]);
}

#[test]
fn credentials_in_a_requirement_are_refused_and_not_repeated() {
    let world = World::new();
    let address = "git+https://me:TOKEN@host.invalid/a/b";
    world.cli(&format!("pull ./p --with {address}")).prints(str![[r#"
error[usage]: `[ROOT]/work/p` has a requirement with credentials in its address, which envpull does not keep
hint: leave them out, and set up a git credential helper
? 2

"#]]);
    world.write("envpull.toml", format!("[dependencies]\n'./p' = {{ with = ['b @ {address}'] }}"));
    world.transcript(str![[r#"
$ envpull sync
error[invalid-source]: [ROOT]/work/envpull.toml:2: `./p` has a requirement with credentials in its address, which envpull does not keep
hint: leave them out, and set up a git credential helper
? 1

"#]]);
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
