//! Copies, and members with kwargs of their own, in each way in which native code can run.

use envpull::{Autoreset, ErrorKind, Map, Options, Value, VecEnv};

use crate::WAYS;

fn play(envs: &mut VecEnv, steps: i64) -> Vec<String> {
    let actions =
        |step: i64| Vec::from_iter((0..envs.len() as i64).map(|row| (row + step) % 3 - 1));
    let all: Vec<_> = (0..steps).map(actions).collect();
    all.iter().map(|actions| format!("{:?}", envs.step(actions).unwrap())).collect()
}

#[test]
fn a_copy_of_a_vector_goes_on_as_its_original_and_outlives_it() {
    for (way, autoreset) in WAYS.into_iter().flat_map(|way| {
        [Autoreset::NextStep, Autoreset::SameStep].map(|autoreset| (way, autoreset))
    }) {
        let mut envs = way.vec("Walk", 5, Options::new().threads(2).autoreset(autoreset));
        envs.reset(None).unwrap();
        play(&mut envs, 4);
        envs.set_attr(3, "position", 2.into()).unwrap();
        let mut copy = envs.try_clone().unwrap().try_clone().unwrap();
        let expected = play(&mut envs, 30);
        drop(envs);
        assert_eq!(play(&mut copy, 30), expected, "{way:?}");
    }
}

#[test]
fn a_copy_has_the_time_limit_and_the_agents_turns() {
    for way in WAYS {
        let mut walk = way.env("Walk", Options::new());
        walk.reset(0).unwrap();
        (0..6).for_each(|_| assert!(!walk.step(0).unwrap().truncated));
        assert!(walk.try_clone().unwrap().step(0).unwrap().truncated, "{way:?}");

        let mut relay = way.env("Relay", Options::new());
        relay.reset(0).unwrap();
        relay.step(Value::from(Map::new().with("first", 1))).unwrap();
        let second = Value::from(Map::new().with("second", 6));
        assert_eq!(relay.try_clone().unwrap().step(second).unwrap().agent_rewards, [0.0, 6.0]);
    }
}

#[test]
fn what_is_not_clone_or_is_under_way_says_so() {
    for way in WAYS {
        let mut moody = way.env("Moody", Options::new());
        let error = moody.try_clone().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NoCopy, "{way:?}");
        assert!(error.message().contains("#[derive(Clone)]"), "{error}");
        moody.reset(0).unwrap();

        let mut envs = way.vec("Walk", 2, Options::new());
        envs.send_reset(0).unwrap();
        assert_eq!(envs.try_clone().unwrap_err().kind(), ErrorKind::Usage);
        envs.recv(2).unwrap();
        assert_eq!(play(&mut envs.try_clone().unwrap(), 5), play(&mut envs, 5), "{way:?}");
    }
}

#[test]
fn members_with_their_own_kwargs_keep_their_rows() {
    for way in WAYS {
        let own =
            |micros: &[i64]| micros.iter().map(|&it| Map::new().with("busy_micros", it)).collect();
        let options = Options::new().seed(3).threads(2);
        let mut mixed = way.vec("Walk", 5, options.clone().member_kwargs(own(&[0, 1, 1, 2, 0])));
        let mut alike = way.vec("Walk", 5, options.clone());
        for envs in [&mut mixed, &mut alike] {
            envs.reset(0).unwrap();
        }
        assert_eq!(mixed.get_attr(4, "luck").unwrap(), alike.get_attr(4, "luck").unwrap());
        assert_eq!(play(&mut mixed.try_clone().unwrap(), 20), play(&mut alike, 20), "{way:?}");

        let error =
            way.try_vec("Walk", 5, options.member_kwargs(own(&[0, 0, 0, -1, 0]))).unwrap_err();
        assert_eq!((error.kind(), error.env_index()), (ErrorKind::Argument, Some(3)), "{way:?}");

        let moods = [false, true].map(|moods| Map::new().with("moods", moods)).to_vec();
        let mut moody = way.vec("Moody", 2, Options::new().threads(1).member_kwargs(moods));
        moody.reset(0).unwrap();
        assert_eq!(moody.step([1i64, 1]).unwrap_err().env_index(), Some(1), "{way:?}");
    }
}
