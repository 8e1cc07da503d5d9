//! A project plays what its `envpull.toml` says, or stops.

use std::fs;

use snapbox::str;

use crate::fixture::*;
use crate::support::World;

#[test]
fn an_edit_stops_the_ids_that_it_is_about_until_a_sync() {
    let world = World::new();
    release(&halls(&world), "v2.0.0", &[HALL], "");
    write_package(&world.path("work/own"), &["me/Own-v0"], "");
    write_package(&world.path("work/new"), &["me/New-v0"], "");
    world.cli("init").success();
    world.cli(&format!("pull ./own {HALLS}@^1")).success();
    world.cli("derive alice/Hall-v0 me/Short-v0 --max-episode-steps 3").success();
    let file = world.read("work/envpull.toml");
    let later = "[[env]]\nid = 'me/Short-v1'\nbase = 'envpull/CartPole-v1'\n";
    for (edited, id, subject) in [
        (file.replace("= 3", "= 2"), "me/Short-v0", "me/Short-v0"),
        (file.replace("^1", "^2"), "me/Short-v0", HALLS),
        (file.replace("\"./own\"", "'./new' = '*'\n'./own'"), "me/New-v0", "./new"),
        (file.split_once("[[env]]").unwrap().0.into(), "me/Short-v0", "me/Short-v0"),
        (file.clone() + later, "me/Short", "me/Short-v1"),
    ] {
        world.write("envpull.toml", edited);
        world.cli(&format!("run -q {id}")).prints(format!(
            "\
error[lock]: [ROOT]/work/envpull.toml and its lock differ about {subject}
hint: run `envpull sync` to take up the edit
? 1
"
        ));
        world.plays("me/Own-v0");
    }

    world.write("envpull.toml", format!("\u{feff}# Ours.\n{file}").replace('\n', "\r\n"));
    assert_eq!(world.plays("me/Short-v0")["length"], 3);
    world.write("envpull.toml", file.replace("= 3", "= 2"));
    world.cli("sync").success();
    assert_eq!(world.plays("me/Short-v0")["length"], 2);

    world.write("envpull.toml", file.replace("= 3", "="));
    world.transcript(str![[r#"
$ envpull run me/Short-v0
error[manifest]: [ROOT]/work/envpull.toml:9: [..]
? 1

"#]]);
    world.plays("CartPole-v1");
}

#[test]
fn a_project_with_no_lock_yet_does_not_play_the_user_wide_version() {
    let world = World::new();
    release(&halls(&world), "v2.0.0", &[HALL], "");
    world.cli(&format!("pull {HALLS}")).success();
    world.write("envpull.toml", format!("[dependencies]\n'{HALLS}' = '^1'\n"));
    let inside = |line: &str| world.cli_at("work/deep", "home", line);
    inside("run alice/Hall-v0").prints(str![[r#"
error[lock]: there is no [ROOT]/work/envpull.lock
hint: run `envpull sync` in that folder, to install what envpull.toml asks for
? 1

"#]]);
    inside("sync").success();
    assert_eq!(world.installed(), ["alice/Hall-v0 1.0.0"]);

    // A package's manifest has the same name, and makes no project.
    fs::remove_file(world.path("work/envpull.lock")).unwrap();
    world.write("envpull.toml", manifest(&["me/Own-v0"], ""));
    assert_eq!(world.installed(), ["alice/Hall-v0 2.0.0"]);
}
