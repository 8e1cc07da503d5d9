//! The registry and the installer as a Rust program uses them.

use envpull::ops::{Derivation, Installer, Outcome};
use envpull::sdk::{self, Config, Context, Description, Space, Step};
use envpull::{ErrorKind, Registration, Registry, Value};

use crate::fixture::*;
use crate::support::World;

#[test]
fn a_registry_sees_what_another_process_has_just_pulled() {
    for in_project in [false, true] {
        let world = World::new();
        halls(&world);
        let mut registry = Registry::open(world.home()).unwrap();
        if in_project {
            world.cli("init").success();
            registry = registry.in_project(world.path("work"));
        }
        assert_eq!(registry.spec(HALL).unwrap_err().kind(), ErrorKind::UnknownOwner);
        world.cli("pull github.com/alice/halls").success();
        let mut env = registry.make(HALL).unwrap();
        env.reset(0).unwrap();
        let endings: Vec<_> = (0..20).map(|_| env.step(0).unwrap().truncated).collect();
        assert_eq!(endings.iter().position(|&truncated| truncated), Some(19));
    }
}

#[test]
fn making_a_core_environment_creates_no_store() {
    let world = World::new();
    let registry = Registry::open(world.home()).unwrap();
    assert_eq!(registry.make_vec("CartPole-v1", 3).unwrap().len(), 3);
    assert!(!registry.list().unwrap().is_empty() && !world.home().exists());
}

#[test]
fn a_program_pulls_and_makes_with_no_command() {
    let world = World::new();
    write_package(&world.path("work/p"), &[HALL], "");
    let installer = Installer::new(Registry::open(world.home()).unwrap());
    let pull = || installer.pull(world.path("work/p").to_str().unwrap()).unwrap().remove(0);
    let first = pull();
    assert_eq!((first.outcome, first.ids), (Outcome::Installed, vec![HALL.to_owned()]));
    assert_eq!(pull().outcome, Outcome::Unchanged);
    installer.registry().make(HALL).unwrap();
}

struct Counter(i64);

impl sdk::Env for Counter {
    type Action = i64;

    fn new(config: &Config) -> sdk::Result<Self> {
        config.get("start", 0).map(Self)
    }

    fn describe(&self) -> Description {
        Description::new(Space::discrete(100), Space::discrete(1))
    }

    fn reset(&mut self, _: &mut Context) -> sdk::Result<()> {
        Ok(())
    }

    fn step(&mut self, _: &i64, _: &mut Context) -> sdk::Result<Step> {
        self.0 += 1;
        Ok(Step::reward(self.0 as f64))
    }

    fn observe(&self) -> impl sdk::Observation {
        self.0
    }
}

#[test]
fn a_program_registers_an_environment_of_its_own() {
    let world = World::new();
    let registry = Registry::open(world.home()).unwrap();
    let counter = |id| Registration::new::<Counter, _>(id).kwarg("start", 7).max_episode_steps(1);
    registry.register(counter("me/Counter-v0")).unwrap();
    let mut env = registry.clone().make("me/Counter-v0").unwrap();
    env.reset(0).unwrap();
    let step = env.step(0).unwrap();
    assert_eq!((step.reward, step.truncated), (8.0, true));

    assert_eq!(registry.register(counter("ME/Counter-v0")).unwrap_err().kind(), ErrorKind::IdTaken);
    assert_eq!(registry.register(counter("Counter-v0")).unwrap_err().kind(), ErrorKind::WrongOwner);
    assert!(Registry::open(world.home()).unwrap().spec("me/Counter-v0").is_err());
}

#[test]
fn a_kwarg_too_deep_to_read_back_is_never_written() {
    let world = World::new();
    let installer = Installer::new(Registry::open(world.home()).unwrap());
    let derive = |id, depth| {
        let nested = (0..depth).fold(Value::Null, |inner, _| Value::Tuple(vec![inner]));
        installer.derive("CartPole-v1", id, &Derivation::default().kwarg("a", nested).probe(false))
    };
    assert_eq!(derive("me/Deeper-v0", 25).unwrap_err().kind(), ErrorKind::Usage);
    let spec = derive("me/Deep-v0", 24).unwrap();
    assert_eq!(installer.registry().spec("me/Deep-v0").unwrap(), spec);
}

#[test]
fn a_change_is_safe_to_print() {
    let world = World::new();
    let env = "[[package.metadata.envpull.env]]\nid = 'me/A-v0'\nbase = 'CartPole-v1'";
    world.write("p/Cargo.toml", format!("[package]\nversion = \"1\\u001b[2J\"\n{env}"));
    let installer = Installer::new(Registry::open(world.home()).unwrap());
    let changes = installer.pull(world.path("work/p").to_str().unwrap()).unwrap();
    assert_eq!(changes[0].version.as_deref(), Some("1\\u{1b}[2J"));
}
