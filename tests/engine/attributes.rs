//! A native environment's attributes, in each way in which it can run.

use envpull::{ErrorKind, Map, Options, Rng, Value};

use crate::WAYS;

#[test]
fn attributes_are_listed_read_written_and_called_in_their_own_member() {
    for way in WAYS {
        let mut envs = way.vec("Walk", 5, Options::new().threads(2));
        let listed = envs.get_attr(4, "__dir__").unwrap().to_string();
        let all = r#"{"np_random": true, "luck": false, "position": true, "distance": false}"#;
        assert_eq!(listed, all, "{way:?}");
        envs.reset(0).unwrap();
        envs.set_attr(4, "position", 1.into()).unwrap();
        envs.set_attr(4, "np_random", Rng::new(7).into()).unwrap();
        let steps = envs.step([1i64; 5]).unwrap();
        assert_eq!(steps.rewards()[4], 1.0 + f64::from(Rng::new(7).random() as f32));
        let positions = Vec::from_iter((0..5).map(|row| envs.get_attr(row, "position").unwrap()));
        assert_eq!(Value::from(positions).to_string(), "[1, 1, 1, 1, 2]");

        let to = Map::new().with("to", -3);
        assert_eq!(envs.call(4, "distance", vec![], to.clone()).unwrap(), 5.into());
        assert_eq!(envs.call(4, "distance", vec![9.into()], Map::new()).unwrap(), 7.into());
        assert_eq!(envs.call(4, "position", vec![], Map::new()).unwrap(), 2.into());
        for (error, cause) in [
            (envs.set_attr(4, "luck", 1.into()).unwrap_err(), "`luck` can only be read"),
            (envs.set_attr(4, "position", 0.5.into()).unwrap_err(), "must be a whole number"),
            (envs.get_attr(4, "speed").unwrap_err(), "there is no attribute `speed`"),
            (envs.call(4, "position", vec![], to).unwrap_err(), "is not a method"),
        ] {
            assert_eq!((error.kind(), error.env_index()), (ErrorKind::Argument, Some(4)));
            assert!(error.message().contains(cause), "{error}");
        }
        envs.step([0i64; 5]).unwrap();
        assert!(way.vec("Relay", 1, Options::new()).get_attr(0, "np_random").is_ok());
    }
}

#[test]
fn what_is_drawn_at_creation_follows_the_seed_and_the_member() {
    for way in WAYS {
        let lucks = |options: Options| {
            let mut envs = way.vec("Walk", 5, options.threads(2));
            Vec::from_iter((0..5).map(|row| envs.get_attr(row, "luck").unwrap()))
        };
        let drawn = Vec::from_iter((9..14).map(|seed| Value::from(Rng::new(seed).random())));
        assert_eq!(lucks(Options::new().seed(9)), drawn, "{way:?}");
        assert_ne!(lucks(Options::new()), lucks(Options::new()), "{way:?}");
    }
}
