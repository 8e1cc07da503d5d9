//! Every era's interface comes out as today's.

use envpull::{ErrorKind, Map, Value};

use crate::pulled::{self, TINY, fixture};
use crate::support::World;

#[test]
fn time_limit_truncated_becomes_truncation() {
    let mut env = fixture("oldest").make("test/Cut-v0").unwrap();
    for is_cut in [false, true] {
        env.reset(0).unwrap();
        let step = env.step([i64::from(is_cut), 0]).unwrap();
        assert_eq!((step.terminated, step.truncated), (!is_cut, is_cut));
        assert!(step.info.to_map().is_empty());
    }
}

#[test]
fn a_manifest_names_a_pettingzoo_environment() {
    let registry = fixture("zoo");
    let mut env = registry.make("test/Race-v0").unwrap();
    assert_eq!(env.description().agents, ["hare", "tortoise"]);
    env.reset(0).unwrap();
    let both = Value::from(Map::new().with("hare", 2).with("tortoise", 1));
    for count in 1..=3 {
        let step = env.step(&both).unwrap();
        assert_eq!(
            (step.reward, step.agent_status[0].ended(), step.terminated),
            (3.0, count == 3, false)
        );
        assert_eq!(step.info.get("hare"), Some(Map::new().with("steps", count).into()));
    }
    assert!(env.step(Value::from(Map::new().with("tortoise", 0))).unwrap().truncated);

    let error = registry.make("test/Wrong-v0").err().unwrap();
    assert!(error.to_string().contains("`zoo:Race`"), "{error}");
    assert_ne!(error.kind(), ErrorKind::Protocol);
}

#[test]
fn three_eras_step_side_by_side_in_environments_of_their_own() {
    let of_2023 = pulled::store("of-2023", |world| {
        let repository = world.repository("github.com/test/tiny");
        let version = "Tiny.version = gymnasium.__version__";
        repository
            .write("requirements.txt", "gymnasium")
            .write("tiny.py", [TINY, version].concat());
        repository.commit_at("2023-10-01");
        vec!["github.com/test/tiny".into()]
    });
    let mut envs = [(fixture("oldest"), "Lake"), (of_2023, "Tiny"), (fixture("today"), "Walk")]
        .map(|(registry, name)| registry.make(&format!("test/{name}-v0")).unwrap());
    for env in &mut envs {
        env.reset(0).unwrap();
    }
    assert_eq!(envs.each_mut().map(|env| env.step(0).unwrap().reward), [5.0, 1.0, 0.5]);
    assert_eq!(envs[1].get_attr("version").unwrap(), "0.29.1".into());
    let today = envs[2].call("surroundings", vec![], Map::new()).unwrap();
    let version: String = today.as_map().unwrap().require("gymnasium").unwrap();
    assert!(!version.starts_with("0."), "{version}");
}

#[test]
fn the_hosts_python_does_not_reach_into_a_worker() {
    let (world, registry) = (World::new(), fixture("today"));
    for module in ["gymnasium", "numpy", "sitecustomize"] {
        world.write(&format!("{module}.py"), "import os; os._exit(9)");
    }
    for sandbox in ["on", "off"] {
        let mut run = pulled::command(&world, &["run", "test/Walk-v0", "--episodes", "1"]);
        run.env("ENVPULL_HOME", registry.home()).env("ENVPULL_SANDBOX", sandbox);
        world
            .run(run.env("PYTHONPATH", world.path("work")).env("PYTHONHOME", "/nowhere"))
            .success();
    }
}
