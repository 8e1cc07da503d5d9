//! The MiniGrid tasks, beside the Python package.

mod player;

use std::process::Command;

use envpull::{Autoreset, Batch, ErrorKind, Options, VecEnv};
use envpull_sdk::{Attributes, Frame, RenderMode, Rng, Space, Value};
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use self::player::Scene;
use crate::support::{self, World};
use crate::{make, value};

fn ids() -> Vec<&'static str> {
    let tasks = envpull_envs::ALL.iter().filter(|env| env.group == envpull_envs::MINIGRID);
    tasks.map(|env| env.name).collect()
}

fn with(kwargs: &Json) -> Options {
    let kwargs = kwargs.as_object().unwrap().iter();
    let options = Options::new().autoreset(Autoreset::Disabled).render_mode(RenderMode::RgbArray);
    kwargs.fold(options, |options, (key, item)| options.kwarg(key, value(item)))
}

fn part(envs: &VecEnv, key: &str) -> Value {
    envs.last().observation(0).as_map().unwrap().get(key).unwrap().clone()
}

fn has_ended(envs: &VecEnv) -> bool {
    envs.last().terminated()[0] || envs.last().truncated()[0]
}

fn action_count(envs: &VecEnv) -> i64 {
    let Space::Discrete { n, .. } = envs.description().action_space else { panic!("no Discrete") };
    n
}

/// Null stands for a reset, of which only the first has the seed.
fn advance(envs: &mut VecEnv, action: Option<i64>, seed: Option<u64>) {
    match action {
        Some(action) => envs.step([action]).unwrap(),
        None => envs.reset(seed).unwrap(),
    };
}

/// Guided episodes, until `enough` steps are played and one is won, and whether one was.
fn play(id: &str, kwargs: &Json, seed: u64, enough: usize) -> (Vec<Option<i64>>, bool) {
    let seeing = |view| with(kwargs).kwarg("view", view).kwarg("observation", "dict");
    let mut both = ["full", "partial"].map(|view| make(id, 1, seeing(view)).unwrap());
    let (mut rng, mut actions, mut has_won) = (Rng::new(seed), Vec::new(), false);
    let mut plan = vec![None];
    while actions.len() < if has_won { enough } else { 20 * enough } {
        for action in plan {
            both.iter_mut()
                .for_each(|envs| advance(envs, action, actions.is_empty().then_some(seed)));
            actions.push(action);
            if has_ended(&both[0]) {
                has_won |= both[0].last().rewards()[0] > 0.0;
                break;
            }
        }
        let [full, partial] = both.each_ref().map(|envs| part(envs, "image"));
        let [full, partial] = [&full, &partial].map(|image| image.as_array().unwrap());
        let (side, mission) = (partial.shape()[0], part(&both[0], "mission"));
        let scene = Scene {
            cells: full.bytes().as_chunks().0,
            height: full.shape()[1],
            held: partial.bytes().as_chunks().0[side / 2 * side + side - 1],
            mission: mission.as_str().unwrap(),
        };
        // Some mazes have no solution.
        let is_stuck = actions.iter().rev().take_while(|action| action.is_some()).count() > 600;
        plan = match is_stuck || has_ended(&both[0]) {
            true => vec![None],
            false => scene
                .plan(&mut rng)
                .into_iter()
                .map(|it| Some(it % action_count(&both[0])))
                .collect(),
        };
    }
    (actions, has_won)
}

fn summary(value: &Value) -> Json {
    match value {
        Value::Map(parts) => parts.iter().map(|(_, part)| summary(part)).collect(),
        Value::Array(image) => {
            json!(format!(
                "{:?} {}",
                image.shape(),
                hex::encode(&Sha256::digest(image.bytes())[..8])
            ))
        }
        Value::Text(text) => json!(text),
        other => json!(other.to::<i64>().unwrap()),
    }
}

/// A case for reference.py, and what it must answer.
fn case(id: &str, kwargs: &Json, seed: u64, actions: &[Option<i64>], draws: bool) -> [Json; 2] {
    let mut envs = make(id, 1, with(kwargs)).unwrap();
    let count = action_count(&envs);
    let moment = |(at, &action)| {
        advance(&mut envs, action, (at == 0).then_some(seed));
        let frame =
            draws.then(|| envs.render(0).map(|frame: Frame| summary(&frame.into())).unwrap());
        let (last, seen) = (envs.last(), summary(&envs.last().observation(0)));
        json!([seen, last.rewards()[0], last.terminated()[0], last.truncated()[0], frame])
    };
    let moments: Json = actions.iter().enumerate().map(moment).collect();
    let asked =
        json!({"id": id, "kwargs": kwargs, "seed": seed, "actions": actions, "draws": draws});
    [asked, json!({"actions": count, "moments": moments})]
}

fn compare(cases: &[[Json; 2]]) {
    let world = World::new();
    let file = world
        .write("cases.json", Json::from_iter(cases.iter().map(|it| it[0].clone())).to_string());
    let mut python = Command::new(support::python_with(&["minigrid==3.3.0"]));
    python
        .env("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        .arg(support::project_path("tests/core/minigrid/reference.py"));
    let answers = support::run(python.arg(file)).json();
    for (at, [asked, ours]) in cases.iter().enumerate() {
        let (name, theirs) = (format!("{} {}", asked["id"], asked["kwargs"]), &answers[at]);
        assert_eq!(ours["actions"], theirs["actions"], "{name}");
        for (step, moment) in ours["moments"].as_array().unwrap().iter().enumerate() {
            assert_eq!(*moment, theirs["moments"][step], "{name}, call {step}");
        }
    }
}

#[test]
fn every_task_is_won_and_lost_as_the_original_is() {
    assert_eq!(ids().len(), 76);
    let (mut cases, mut unsolved) = (Vec::new(), Vec::new());
    for (seed, id) in (0..).zip(ids()) {
        let (actions, has_won) = play(id, &json!({}), seed, support::rounds(3000));
        unsolved.extend((!has_won).then_some(id));
        cases.push(case(id, &json!({}), seed, &actions, false));
        // The whole grid of many layouts, each of which carries on from the draws of the last.
        cases.push(case(
            id,
            &json!({"view": "full"}),
            seed,
            &vec![None; support::rounds(400)],
            false,
        ));
    }
    compare(&cases);
    assert_eq!(unsolved, ["MiniGrid-Playground-v0"], "it alone has no reward");
}

#[test]
fn each_time_limit_is_the_originals() {
    let mut python = Command::new(support::python_with(&["minigrid==3.3.0"]));
    let script = "import gymnasium, minigrid
print([gymnasium.make(id).unwrapped.max_steps for id in __import__('sys').argv[1:]])";
    let theirs = support::run(
        python.env("PYGAME_HIDE_SUPPORT_PROMPT", "1").args(["-c", script]).args(ids()),
    );
    let length = |id| {
        let mut envs = make(id, 1, Options::new()).unwrap();
        envs.reset(0).unwrap();
        (1..).find(|_| envs.step([0]).unwrap().truncated()[0]).unwrap()
    };
    assert_eq!(Json::from_iter(ids().into_iter().map(length)), theirs.json());
}

#[test]
fn kwargs_mean_what_they_mean_to_the_original() {
    let variants = [
        (
            "Empty-8x8-v0",
            json!({"size": 4, "agent_start_pos": [2, 1], "agent_start_dir": 3, "max_steps": 9}),
        ),
        ("DoorKey-8x8-v0", json!({"size": 11, "agent_view_size": 3, "max_steps": null})),
        ("Dynamic-Obstacles-5x5-v0", json!({"n_obstacles": 3})),
        (
            "Dynamic-Obstacles-8x8-v0",
            json!({"size": 7, "n_obstacles": 5, "agent_start_pos": [3, 3]}),
        ),
        (
            "DistShift1-v0",
            json!({"width": 12, "height": 5, "strip2_row": 3, "agent_start_pos": null}),
        ),
        ("DistShift1-v0", json!({"width": 5, "view": "full"})),
        ("LavaCrossingS9N1-v0", json!({"size": 15, "num_crossings": 99, "obstacle_type": "Wall"})),
        ("LavaCrossingS9N1-v0", json!({"size": 5, "num_crossings": 0})),
        ("LavaGapS5-v0", json!({"size": 10})),
        ("Fetch-5x5-N2-v0", json!({"size": 7, "numObjs": 14})),
        ("GoToObject-6x6-N2-v0", json!({"size": 9, "numObjs": 18})),
        ("PutNear-6x6-N2-v0", json!({"size": 10, "numObjs": 6})),
        ("GoToDoor-5x5-v0", json!({"size": 12})),
        ("RedBlueDoors-6x6-v0", json!({"size": 5, "see_through_walls": true})),
        ("MemoryS7-v0", json!({"random_length": true, "view": "full"})),
        ("FourRooms-v0", json!({"agent_pos": [9, 9], "goal_pos": [3, 9], "agent_view_size": 21})),
        ("LockedRoom-v0", json!({"size": 10, "view": "full"})),
        ("LockedRoom-v0", json!({"size": 14, "view": "full"})),
        ("MultiRoom-N6-v0", json!({"minNumRooms": 1, "maxRoomSize": 6, "width": 20, "height": 14})),
        ("KeyCorridorS4R3-v0", json!({"num_rows": 6, "obj_type": "key", "view": "full"})),
        ("KeyCorridorS5R3-v0", json!({"num_rows": 1, "obj_type": "box", "agent_view_size": 11})),
        ("ObstructedMaze-1Dl-v0", json!({"blocked": true})),
        (
            "ObstructedMaze-Full-v1",
            json!({"agent_room": [1, 2], "num_quarters": 3, "key_in_box": false}),
        ),
    ];
    let cases = variants.map(|(name, kwargs)| {
        let id = format!("MiniGrid-{name}");
        let (mut actions, _) = play(&id, &kwargs, 7, 60);
        actions.extend([None; 20]);
        case(&id, &kwargs, 7, &actions, false)
    });
    compare(&cases);
}

#[test]
fn each_form_of_observation_and_each_frame_is_the_originals() {
    let variants = [
        ("ObstructedMaze-1Dlhb-v0", json!({"view": "rgb_full"})),
        ("LavaCrossingS9N2-v0", json!({"view": "rgb_partial", "observation": "image"})),
        ("KeyCorridorS3R2-v0", json!({"view": "rgb_partial", "view_tile_size": 5, "tile_size": 7})),
        ("Fetch-5x5-N2-v0", json!({"observation": "flat", "agent_pov": true, "tile_size": 8})),
        ("LockedRoom-v0", json!({"view": "full", "observation": "flat", "tile_size": 2})),
        ("DistShift2-v0", json!({"view": "rgb_full", "highlight": false, "tile_size": 11})),
        ("RedBlueDoors-6x6-v0", json!({"observation": "image", "tile_size": 8})),
    ];
    let cases = variants.map(|(name, kwargs)| {
        let id = format!("MiniGrid-{name}");
        case(&id, &kwargs, 3, &play(&id, &kwargs, 3, 60).0[..60], true)
    });
    compare(&cases);
}

#[test]
fn what_cannot_be_carried_is_refused() {
    for (name, kwargs, message) in [
        ("DoorKey-5x5-v0", json!({"screen_size": 9}), "unknown kwarg `screen_size`"),
        ("DoorKey-5x5-v0", json!({"size": 4}), "`size` must be from 5 to 256, not 4"),
        ("DoorKey-5x5-v0", json!({"max_steps": 0}), "`max_steps` must be from 1 to"),
        ("DoorKey-5x5-v0", json!({"agent_view_size": 6}), "`agent_view_size` must be odd, not 6"),
        (
            "DoorKey-5x5-v0",
            json!({"view": "top"}),
            "`view` must be one of partial, full, rgb_partial",
        ),
        ("Empty-5x5-v0", json!({"agent_start_pos": [4, 1]}), "from (1, 1) to (3, 3), not (4, 1)"),
        ("PutNear-6x6-N2-v0", json!({"numObjs": 9}), "the grid has no room"),
        ("MultiRoom-N6-v0", json!({"width": 5, "height": 5}), "the grid has no room"),
    ] {
        let made = make(&format!("MiniGrid-{name}"), 1, with(&kwargs));
        let error = made.and_then(|mut envs| envs.reset(0).map(drop)).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Argument && error.message().contains(message),
            "{error}"
        );
    }
}

#[test]
fn missions_follow_their_rows_through_autoresets_and_through_send_and_receive() {
    for mode in [Autoreset::NextStep, Autoreset::SameStep] {
        let options = Options::new().autoreset(mode).kwarg("max_steps", 4);
        let open = |count| make("MiniGrid-Fetch-5x5-N2-v0", count, options.clone()).unwrap();
        let (mut many, mut rng) = (open(9), Rng::new(0));
        let mut singles = Vec::from_iter((0..9).map(|_| open(1)));
        many.reset(0).unwrap();
        (0..).zip(&mut singles).for_each(|(seed, one)| _ = one.reset(seed).unwrap());
        let mut actions = Batch::new(&many.description().action_space, 9).unwrap();
        for step in 0..40 {
            actions.sample(&mut rng).unwrap();
            if step % 3 == 0 {
                many.send(&Vec::from_iter(0..9), &actions).unwrap();
                many.recv(9).unwrap();
            } else {
                many.step(&actions).unwrap();
            }
            for (row, one) in singles.iter_mut().enumerate() {
                let alone = one.step(vec![actions.get(row)]).unwrap().observation(0);
                assert_eq!(many.last().observation(row), alone, "row {row}, step {step}");
            }
        }
    }
}

#[test]
fn a_saved_state_carries_an_episode_on_in_another_environment() {
    for id in ids() {
        let (actions, _) = play(id, &json!({}), 1, 8);
        let [mut first, mut second] = [(); 2].map(|()| make(id, 1, with(&json!({}))).unwrap());
        first.reset(1).unwrap();
        for &action in &actions[1..] {
            second.reset(99).unwrap();
            for name in [Attributes::STATE, "np_random"] {
                second.set_attr(0, name, first.get_attr(0, name).unwrap()).unwrap();
            }
            let [ours, theirs] = [&mut first, &mut second].map(|envs| {
                advance(envs, action, None);
                (envs.last().observation(0), envs.last().rewards()[0], has_ended(envs))
            });
            assert_eq!(ours, theirs, "{id}");
        }
    }
}

#[test]
fn the_agent_can_be_moved_but_not_into_a_wall() {
    let mut envs = make("MiniGrid-Empty-5x5-v0", 1, Options::new()).unwrap();
    assert_eq!(envs.get_attr(0, "agent_pos").unwrap(), Value::Null);
    envs.reset(0).unwrap();
    envs.set_attr(0, "agent_pos", vec![4, 3].into()).unwrap_err();
    envs.set_attr(0, Attributes::STATE, vec![1, 2, 3, 4].into()).unwrap_err();
    for (name, new) in
        [("agent_pos", vec![3, 2].into()), ("agent_dir", 1.into()), ("step_count", 49.into())]
    {
        envs.set_attr(0, name, new).unwrap();
    }
    assert_eq!(envs.step([2]).unwrap().rewards(), [0.55]);
}

#[test]
fn the_list_folds_the_tasks_into_one_row() {
    World::new().transcript(snapbox::str![[r#"
$ envpull list | grep MiniGrid | tr -s ' '
envpull/MiniGrid-* (76, see --all) core [..]
$ envpull list --all | grep -c MiniGrid
76

"#]]);
}
