//! Same id, same dynamics.

use std::fs;

use snapbox::str;

use crate::puppet;
use crate::support::{Outcome, World};

fn pull(world: &World, fault: &str, more: &str) -> Outcome {
    let lines = format!("kwargs = {{ fault = \"{fault}\" }}\n{more}");
    puppet::write(world, "puppet", &puppet::env("Puppet", &lines));
    world.envpull(["pull", "./puppet"])
}

#[test]
fn a_change_is_named_by_id_step_and_field() {
    let world = World::new();
    pull(&world, "", "").success();
    let changes = [
        ("bonus", "", "at step 5 of the episode with seed 0, reward was 0.0 and is now 10.0"),
        (
            "outside",
            "",
            "at step 5 of the episode with seed 0, observation[1] was 0.5 and is now 1.5",
        ),
        (
            "longer",
            "",
            "at step 10 of the episode with seed 0, terminated was true and is now false",
        ),
        (
            "fails",
            "",
            "at step 5 of the episode with seed 0, the outcome was a result and is now an error: alice/Puppet-v0: the fifth step fails",
        ),
        (
            "recoloured",
            "",
            "at step 3 of the episode with seed 0, frame[0, 1, 1] was 0 and is now 1",
        ),
        ("more-actions", "", "the action space was Discrete(2) and is now Discrete(3)"),
        ("", "max_episode_steps = 500", "max_episode_steps was none and is now 500"),
    ];
    for (fault, more, difference) in changes {
        // A spec is compared before anything is played.
        let played = if more.is_empty() { "Comparing alice/Puppet-v0\n" } else { "" };
        pull(&world, fault, more).prints(format!(
"\
{played}error[behaviour-changed]: the new build plays differently under the same id:
  alice/Puppet-v0: {difference}
hint: changed dynamics belong under a new id, such as alice/Puppet-v1; to take them as they are, pass --accept-changes
? 1
"));
    }
}

#[test]
fn rounding_is_no_change() {
    let world = World::new();
    pull(&world, "", "").success();
    assert!(!pull(&world, "rounding", "").success().stderr.contains("warning"));
}

#[test]
fn chance_is_not_taken_for_a_change() {
    let world = World::new();
    pull(&world, "chance", "").success();
    pull(&world, "chance", "summary = \"New.\"").prints(str![[r#"
Comparing alice/Puppet-v0
warning: alice/Puppet-v0 is not comparable: the old build does not repeat itself: at the reset with seed 0, observation[0] was [..] and is now [..]
Updated to [ROOT]/work/puppet 1.0.0
  alice/Puppet-v0

"#]]);
}

#[test]
fn other_kwargs_are_a_change_where_play_cannot_tell() {
    let world = World::new();
    pull(&world, "", "nondeterministic = true").success();
    pull(&world, "bonus", "nondeterministic = true").prints(str![[r#"
Comparing alice/Puppet-v0
error[behaviour-changed]: the new build plays differently under the same id:
  alice/Puppet-v0: kwargs.fault was "" and is now "bonus"
hint: changed dynamics belong under a new id, such as alice/Puppet-v1; to take them as they are, pass --accept-changes
? 1

"#]]);
}

#[test]
fn the_last_of_a_thousand_ids_is_held_to_its_spec() {
    let world = World::new();
    let pull_with_last = |last: &str| {
        let many = (0..1000).map(|number| puppet::env(&format!("P{number}"), ""));
        puppet::write(&world, "puppet", &(many.collect::<String>() + &puppet::env("Z", last)));
        world.envpull(
            ["pull", "./puppet", "--no-probe"].iter().take(2 + usize::from(last.is_empty())),
        )
    };
    pull_with_last("").success();
    for (last, played, difference) in [
        ("max_episode_steps = 5", "", "max_episode_steps was none and is now 5"),
        (
            "kwargs.fault = 'bonus'",
            "Comparing alice/P0-v0\nComparing alice/Z-v0\n",
            "at step 5 of the episode with seed 0, reward was 0.0 and is now 10.0",
        ),
    ] {
        pull_with_last(last).prints(format!(
"\
{played}error[behaviour-changed]: the new build plays differently under the same id:
  alice/Z-v0: {difference}
hint: changed dynamics belong under a new id, such as alice/Z-v1; to take them as they are, pass --accept-changes
? 1
"));
    }
}

#[test]
fn a_lock_holds_a_build_to_its_frames_where_drawing_repeats_itself() {
    let world = World::new();
    world.envpull(["init"]).success();
    pull(&world, "", "").success();
    // With the old build gone, the lock's sample is all that is left to compare with.
    fs::remove_dir_all(world.home()).unwrap();
    pull(&world, "recoloured", "").prints(str![[r#"
Fingerprinting alice/Puppet-v0
Comparing alice/Puppet-v0
error[behaviour-changed]: the new build plays differently under the same id:
  alice/Puppet-v0: the hash of the frames was 59b8d397 and is now 8efbb983
hint: changed dynamics belong under a new id, such as alice/Puppet-v1; to take them as they are, pass --accept-changes
? 1

"#]]);
    pull(&world, "flickers", "").prints(str![[r#"
Fingerprinting alice/Puppet-v0
Comparing alice/Puppet-v0
warning: alice/Puppet-v0 is not comparable: its frames do not repeat themselves
Updated to ./puppet 1.0.0
  alice/Puppet-v0

"#]]);
    let lock = fs::read_to_string(world.path("work/envpull.lock")).unwrap();
    assert!(lock.contains(" frames:none"), "{lock}");
}

/// Locks keep these, so what a sample holds, and how its actions are drawn, must never change.
#[test]
fn a_sample_reads_as_it_always_has() {
    let world = World::new();
    world.envpull(["init"]).success();
    pull(&world, "", "").success();
    let path = world.path("work/envpull.lock");
    let lock = fs::read_to_string(&path).unwrap();
    let sample = "1 7f73e671 none 10:terminated:6:14.698165 10:terminated:7:17.019642";
    assert!(lock.contains(sample), "{lock}");

    let sync_with = |edited: &str| {
        fs::remove_dir_all(world.home()).unwrap();
        fs::write(&path, lock.replace(sample, edited)).unwrap();
        world.envpull(["sync", "--locked"])
    };
    assert!(
        !sync_with(&sample.replace("14.698165", "14.69818")).success().stderr.contains("warning")
    );
    sync_with(&sample.replace("14.698165", "14.7")).prints(str![[r#"
Comparing alice/Puppet-v0
error[behaviour-changed]: this build of ./puppet 1.0.0 does not play as the lock recorded:
  alice/Puppet-v0: in the first 64 steps of the episode with seed 0, a weighted sum of the observations was 14.7 and is now 14.698165
hint: to record it as it plays here, run `envpull sync --accept-changes`
? 1

"#]]);
    sync_with(&sample.replacen("10:terminated", "9:terminated", 1)).prints(str![[r#"
Comparing alice/Puppet-v0
error[behaviour-changed]: this build of ./puppet 1.0.0 does not play as the lock recorded:
  alice/Puppet-v0: in the first 64 steps of the episode with seed 0, the length was 9 and is now 10
hint: to record it as it plays here, run `envpull sync --accept-changes`
? 1

"#]]);
}
