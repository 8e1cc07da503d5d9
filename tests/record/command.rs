use std::fs;

use snapbox::str;

use crate::support::World;
use crate::{lines, names};

#[test]
fn a_record_holds_just_the_episodes_that_were_printed() {
    let world = World::new();
    // All four end in the same step, so the last step ends more episodes than were asked for.
    let run = "run CartPole-v1 --num-envs 4 --max-episode-steps 3 --episodes 6 --seed 9 --json";
    let printed = world.envpull(run.split(' ').chain(["--record", "my runs/"])).json_lines();
    let recorded = lines(&world.path("work/my runs/episodes.jsonl"));
    assert_eq!((printed.len(), recorded.len()), (6, 6));
    for (printed, recorded) in printed.iter().zip(&recorded) {
        for (key, value) in printed.as_object().unwrap() {
            assert_eq!(&recorded[key], value);
        }
        assert_eq!(recorded["seed"], 9 + recorded["env"].as_u64().unwrap());
    }
}

#[test]
fn a_second_run_gets_a_folder_of_its_own() {
    let world = World::new();
    let run =
        || world.envpull("run CartPole-v1 --max-episode-steps 2 --record runs --video".split(' '));
    let folder = world.path("work/runs");
    run().success();
    let first = names(&folder);
    assert!(first[1].starts_with("events.out.tfevents."));
    assert_eq!(first, ["episodes.jsonl", &first[1], "rl-video-episode-0.mp4"]);
    let contents = || first.iter().map(|name| fs::read(folder.join(name)).unwrap()).collect();
    let before: Vec<_> = contents();

    run().prints(str![[r#"
Recording in runs/run-2
episode 0: return 2, 2 steps, truncated
envpull/CartPole-v1: mean return 2 over 1 episode, below the threshold of 475

"#]]);
    assert!(contents() == before);
    assert_eq!(names(&folder.join("run-2")).len(), 3);
}

#[test]
fn a_folder_that_cannot_be_made_is_named_before_anything_is_played() {
    let world = World::new();
    world.write("notes", "mine");
    world.transcript(str![[r#"
$ envpull run CartPole-v1 --record notes
error[io]: could not create notes: File exists (os error 17)
? 1

"#]]);
    assert_eq!(fs::read_to_string(world.path("work/notes")).unwrap(), "mine");
}
