//! What is played when a Python build replaces another, or meets a lock's samples.

use std::fs;

use crate::pulled::{TINY, envpull};
use crate::support::World;

fn tiny() -> World {
    let world = World::new();
    world.write("tiny/requirements.txt", "gymnasium");
    world.write("tiny/tiny.py", TINY);
    world
}

#[test]
fn a_new_dependency_is_played_only_if_the_package_can_import_it() {
    let world = tiny();
    let late = "        try:\n            __import__('inflection')\n        except ImportError:\n            \
                return 0, 5, True, False, {}\n        return 0, REWARD";
    world.write("tiny/tiny.py", TINY.replace("        return 0, REWARD", late));
    envpull(&world, &["pull", "./tiny"]).success();
    let unused = envpull(&world, &["pull", "./tiny", "--with", "iniconfig"]).success();
    assert!(!unused.stderr.contains("Comparing"), "{}", unused.stderr);
    envpull(&world, &["pull", "./tiny", "--with", "inflection"])
        .failure("behaviour-changed")
        .says("reward was 5");
}

#[test]
fn settings_that_the_store_cannot_hold_are_compared_too() {
    let world = tiny();
    let write = |last: u32| {
        let more = format!(
            "class Paying(Tiny):
    def __init__(self, pay):
        self.pay = pay
    def step(self, action):
        return 0, self.pay[0], True, False, {{}}
for number in range(500):
    pay = ({last} if number == 99 else 1,)
    gymnasium.register(f'test/Pay{{number}}-v0', 'tiny:Paying', kwargs={{'pay': pay}})
"
        );
        world.write("tiny/tiny.py", format!("{TINY}{more}"));
    };
    write(1);
    envpull(&world, &["pull", "./tiny"]).success();
    write(2);
    let refused = envpull(&world, &["pull", "./tiny"]).failure("behaviour-changed");
    let played: Vec<_> = refused.stderr.lines().filter(|it| it.contains("Comparing")).collect();
    assert_eq!(played.len(), 3, "one for each entry point, and the one that changed: {played:?}");
    refused.says("test/Pay99-v0: at step 1");
}

#[test]
fn another_worker_replays_the_samples_and_explains_a_corrected_result() {
    let world = tiny();
    envpull(&world, &["init"]).success();
    envpull(&world, &["pull", "./tiny"]).success();
    let replays = || envpull(&world, &["sync", "--locked"]).success().stderr.contains("Comparing");
    assert!(!replays());

    // A sample and its mark as the first release left them, which named no worker.
    let path = world.path("work/envpull.lock");
    let lock = fs::read_to_string(&path).unwrap().replace(" frames:none", "");
    fs::write(&path, &lock).unwrap();
    let sample = lock.rsplit_once(" = ").unwrap().1.trim();
    let mark = <sha2::Sha256 as sha2::Digest>::digest(format!("{{\"test/Tiny-v0\":{sample}}}"));
    let entries = walkdir::WalkDir::new(world.home()).into_iter().flatten();
    let marks = entries.map(|it| it.into_path()).find(|it| it.ends_with("marks")).unwrap();
    fs::write(marks.join(hex::encode(mark)), "").unwrap();
    assert!(replays());
    assert!(!replays());

    fs::write(&path, lock.replace(":terminated:1:", ":terminated:3:")).unwrap();
    envpull(&world, &["sync", "--locked"])
        .failure("behaviour-changed")
        .says("the total reward was 3 and is now 1")
        .says("an earlier envpull took these fingerprints");
}

#[test]
fn a_locked_build_gets_just_the_repairs_that_its_lock_names() {
    let world = tiny();
    let reward = "import time\nREWARD = 1 + hasattr(time, 'clock')";
    world.write("tiny/tiny.py", TINY.replace("REWARD = 1", reward));
    envpull(&world, &["init"]).success();
    envpull(&world, &["pull", "./tiny"]).success();
    let lock = fs::read_to_string(world.path("work/envpull.lock")).unwrap();
    let sync_with = |repair: &str| {
        let repairs = format!("repairs = [{repair:?}]");
        world.write("envpull.lock", lock.replace(r#"repairs = ["siblings"]"#, &repairs));
        envpull(&world, &["sync", "--locked"])
    };
    sync_with("dropped_names").failure("behaviour-changed").says("reward was 1 and is now 2");
    sync_with("later").failure("manifest").says("the repair `later`, which this envpull lacks");
}

#[test]
fn each_part_of_a_reward_is_compared_and_sampled() {
    let world = tiny();
    let pull = |reward: &str| {
        world.write("tiny/tiny.py", TINY.replace("REWARD = 1", &format!("REWARD = {reward}")));
        envpull(&world, &["pull", "./tiny"])
    };
    envpull(&world, &["init"]).success();
    pull("{'food': 1.0, 'risk': 2.0}").success();
    pull("{'food': 2.0, 'risk': 1.0}").failure("behaviour-changed").says("reward.food was 1.0");
    // Only the lock's sample is left, and the parts have the same sum.
    fs::remove_dir_all(world.home()).unwrap();
    pull("{'food': 2.0, 'risk': 1.0}").failure("behaviour-changed").says("the total reward was");
}
