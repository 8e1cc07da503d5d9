use snapbox::str;

use crate::puppet;
use crate::support::World;

fn with_fault(name: &str, fault: &str) -> String {
    puppet::env(name, &format!("kwargs = {{ fault = \"{fault}\" }}"))
}

#[test]
fn a_sound_package_passes_and_is_not_installed() {
    let world = World::new();
    puppet::write(&world, "puppet", &puppet::env("Sound", ""));
    assert_eq!(world.envpull(["check", "./puppet"]).success().stdout, "alice/Sound-v0: ok\n");
    world.envpull(["run", "alice/Sound-v0"]).failure("unknown-owner");
}

#[test]
fn each_broken_rule_is_named_with_its_place() {
    let step_5 = "at step 5 of the episode with seed 0";
    let cases = [
        (
            "outside",
            "spaces",
            format!("{step_5}, observation[1] is 1.5, outside Box(0.0, 1.0, (2,), float32)"),
        ),
        ("nan", "nan", format!("{step_5}, observation[1] is NaN")),
        ("nan-reward", "nan", format!("{step_5}, the reward is NaN")),
        ("fails", "plays", "the fifth step fails".into()),
        ("crash", "plays", "at step 1 of".into()),
        ("chance", "seed-repeats", "at the reset with seed 0, observation[0] is once".into()),
        ("leak", "seed-repeats", "observation[1] is once 0.25 and once 0.5".into()),
        ("unseeded", "seed-ignored", "the seed".into()),
        ("global", "independence", "beside a second environment".into()),
        ("poor-copy", "copies", "terminated is true in the original and false in its copy".into()),
        ("poor-state", "copies", "and false in its checkpoint".into()),
        ("rgba", "frames", "[2, 2, 4]".into()),
        ("drawing-draws", "frames", "changes the episode: at step 1".into()),
    ];
    let world = World::new();
    let envs: String = cases.iter().map(|(fault, ..)| with_fault(fault, fault)).collect();
    puppet::write(&world, "puppet", &envs);
    let checked = world.envpull(["check", "./puppet"]).failure("nonconforming");
    for (fault, rule, detail) in cases {
        let start = format!("alice/{fault}-v0: broken [{rule}]: ");
        let line = checked.stdout.lines().find(|line| line.starts_with(&start));
        assert!(line.is_some_and(|line| line.contains(&detail)), "{fault}:\n{}", checked.stdout);
    }
    assert!(!checked.stdout.contains(": ok"), "{}", checked.stdout);
}

#[test]
fn an_episode_must_end_unless_a_time_limit_ends_it() {
    let world = World::new();
    let limited = with_fault("Limited", "endless") + "max_episode_steps = 20\n";
    puppet::write(&world, "puppet", &(with_fault("Endless", "endless") + &limited));
    // A slow machine plays too few steps to be sure, and only warns.
    world.transcript(str![[r#"
$ envpull check -q ./puppet 2>/dev/null | grep -v 'Endless-v0: ok'
alice/Endless-v0: [..] [endings]: no episode ended in [..] random steps[..]
alice/Limited-v0: ok

"#]]);
}

#[test]
fn what_may_be_meant_is_only_a_warning() {
    let world = World::new();
    let declared = with_fault("Chance", "chance") + "nondeterministic = true\n";
    puppet::write(&world, "puppet", &(with_fault("Fixed", "one-seed") + &declared));
    let findings = world.envpull(["check", "./puppet", "--json"]).json();
    let [finding] = &findings.as_array().unwrap()[..] else { panic!("{findings}") };
    assert_eq!(finding["id"], "alice/Fixed-v0");
    assert_eq!(finding["rule"], "seed-ignored");
    assert_eq!(finding["broken"], false);
}

#[test]
fn the_manifest_is_held_against_the_library_and_the_naming_rule() {
    let world = World::new();
    let check = || world.envpull(["check", "./puppet"]);
    puppet::write(&world, "puppet", &puppet::env("A", "").replace("Puppet", "Pupet"));
    check().prints(str![[r#"
error[nonconforming]: broken rules: manifest
broken [manifest]: the manifest names what the library does not export:
  alice/A-v0 has the entry `Pupet`; did you mean `Puppet`?
hint: it exports Puppet
? 1

"#]]);
    puppet::write(&world, "puppet", &puppet::env("A", "").replace("alice", "envpull"));
    check().prints(str![[r#"
error[nonconforming]: broken rules: naming
broken [naming]: every id of [ROOT]/work/puppet must have an owner other than `envpull` and a version:
  envpull/A-v0 should be OWNER/A-v0
hint: correct the ids in its manifest
? 1

"#]]);
    puppet::write(&world, "puppet", &puppet::env("A", "").replace("-v0", ""));
    check().prints(str![[r#"
error[nonconforming]: broken rules: naming
broken [naming]: every id of [ROOT]/work/puppet must have an owner other than `envpull` and a version:
  alice/A should be OWNER/A-v0
hint: correct the ids in its manifest
? 1

"#]]);
}

#[test]
fn an_installed_id_can_be_checked() {
    let world = World::new();
    puppet::write(&world, "puppet", &with_fault("Nan", "nan"));
    world.envpull(["pull", "./puppet"]).success();
    world.envpull(["check", "alice/Nan-v0"]).prints(str![[r#"
Checking alice/Nan-v0
error[nonconforming]: broken rules: nan
alice/Nan-v0: broken [nan]: at step 5 of the episode with seed 0, observation[1] is NaN
? 1

"#]]);
    world.envpull(["check", "CartPole-v1"]).prints(str![[r#"
Checking envpull/CartPole-v1
envpull/CartPole-v1: ok

"#]]);
}

#[test]
fn a_folder_is_held_to_the_owner_of_its_origin() {
    let world = World::new();
    puppet::write(&world, "puppet", &puppet::env("Sound", ""));
    let git = |args: &[&str]| world.run(world.command("git").args(["-C", "puppet"]).args(args));
    git(&["init"]).success();
    git(&["remote", "add", "origin", "git@github.com:Alice/puppet.git"]).success();
    world.envpull(["check", "./puppet"]).success();
    git(&["remote", "set-url", "origin", "https://github.com/bob/puppet"]).success();
    world.envpull(["check", "./puppet"]).prints(str![[r#"
Checking alice/Sound-v0
error[nonconforming]: broken rules: naming
alice/Sound-v0: broken [naming]: to be pulled from github.com/bob/puppet, its origin, it must be bob/Sound-v0
? 1

"#]]);

    puppet::write(&world, "puppet/inner", &puppet::env("Inner", ""));
    world.envpull(["check", "./puppet/inner"]).prints(str![[r#"
Checking alice/Inner-v0
alice/Inner-v0: warning [naming]: to be pulled from github.com/bob/puppet, its origin, it must be bob/Inner-v0
alice/Inner-v0: ok

"#]]);
}

#[test]
fn a_closed_pipe_does_not_hide_the_verdict() {
    let world = World::new();
    puppet::write(&world, "puppet", &with_fault("Nan", "nan"));
    let (_, unread) = std::io::pipe().unwrap();
    world.run(world.envpull_command(["check", "./puppet"]).stdout(unread)).failure("nonconforming");
}

#[test]
fn a_port_is_held_against_its_original_and_the_first_difference_is_named() {
    let world = World::new();
    let faults = ["none", "bonus", "longer", "rounding", "more-actions", "fails", "rgba"];
    puppet::write(&world, "puppet", &faults.map(|fault| with_fault(fault, fault)).concat());
    world.envpull(["pull", "./puppet", "--no-probe"]).success();
    world.transcript(str![[r#"
$ envpull check -q alice/bonus-v0 --against alice/none-v0
alice/bonus-v0: broken [against]: at step 5 of the episode with seed 0, reward is 10, and 0 in alice/none-v0
error[nonconforming]: broken rules: against
? 1
$ envpull check -q alice/bonus-v0 --against alice/none-v0 --steps 4
alice/bonus-v0: ok
$ envpull check -q alice/longer-v0 --against alice/none-v0
alice/longer-v0: broken [against]: at step 10 of the episode with seed 0, terminated is false, and true in alice/none-v0
error[nonconforming]: broken rules: against
? 1
$ envpull check -q alice/rounding-v0 --against alice/none-v0
alice/rounding-v0: broken [against]: at the reset with seed 0, observation[0] is 0.07820862, and 0.078208625 in alice/none-v0
error[nonconforming]: broken rules: against
? 1
$ envpull check -q alice/rounding-v0 --against alice/none-v0 --rounding --steps 50
alice/rounding-v0: ok
$ envpull check -q alice/more-actions-v0 --against alice/none-v0
alice/more-actions-v0: broken [against]: action_space is Discrete(3), and Discrete(2) in alice/none-v0
error[nonconforming]: broken rules: against
? 1
$ envpull check -q alice/fails-v0 --against alice/none-v0 --json
[{"id":"alice/fails-v0","rule":"against","broken":true,"message":"at step 5 of the episode with seed 0, the outcome is an error (alice/fails-v0: the fifth step fails), and a result in alice/none-v0"}]
error[nonconforming]: broken rules: against
? 1
$ envpull check -q alice/none-v0 --against alice/fails-v0
error[environment]: at step 5 of the episode with seed 0: alice/fails-v0: the fifth step fails
? 1
$ envpull check -q alice/rgba-v0 --against alice/none-v0 --steps 50
alice/rgba-v0: ok
$ envpull check -q alice/rgba-v0 --against alice/none-v0 --frames
alice/rgba-v0: broken [against]: at the reset with seed 0, frame is uint8 of shape [2, 2, 4], and uint8 of shape [2, 2, 3] in alice/none-v0
error[nonconforming]: broken rules: against
? 1
$ envpull check -q CartPole-v0 --against CartPole-v1
envpull/CartPole-v0: broken [against]: max_episode_steps is 200, and 500 in envpull/CartPole-v1
error[nonconforming]: broken rules: against
? 1
$ envpull check -q MiniGrid-Empty-5x5-v0 --against MiniGrid-Empty-6x6-v0
envpull/MiniGrid-Empty-5x5-v0: broken [against]: at the reset with seed 0, observation.image[3, 3, 0] is 2, and 1 in envpull/MiniGrid-Empty-6x6-v0
error[nonconforming]: broken rules: against
? 1
$ envpull check -q MiniGrid-Unlock-v0 --against MiniGrid-UnlockPickup-v0
envpull/MiniGrid-Unlock-v0: broken [against]: at the reset with seed 0, observation.direction is 2, and 3 in envpull/MiniGrid-UnlockPickup-v0
error[nonconforming]: broken rules: against
? 1
$ envpull check -q --against CartPole-v1
error: the following required arguments were not provided:
  <PATH|ID>

Usage: envpull check --quiet --against <OTHER_ID> <PATH|ID>

For more information, try '--help'.
? 2

"#]]);
}
