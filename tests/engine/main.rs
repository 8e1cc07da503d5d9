//! `Env` and `VecEnv` on every native backend, and `envpull run`.

mod allocation;
mod attributes;
mod autoreset;
mod contract;
mod copies;
mod failures;
mod first_ready;
mod run;
#[path = "../support/mod.rs"]
mod support;
#[path = "zoo/src/lib.rs"]
mod zoo;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use envpull::{Options, Registration, Registry, VecEnv};

/// The ways in which a native environment can run.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    BuiltIn,
    Plugin,
    Isolated,
}

const WAYS: [Way; 3] = [Way::BuiltIn, Way::Plugin, Way::Isolated];

fn home() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("engine")
}

/// Has the zoo twice: pulled under `zoo`, and registered under `own`.
static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let world = support::World::new();
    let mut pull = world.envpull_command(["pull"]);
    world
        .run(pull.arg(support::project_path("tests/engine/zoo")).env("ENVPULL_HOME", home()))
        .success();
    let registry = Registry::open(home()).unwrap();
    let own = [
        Registration::cloneable::<zoo::Walk, _>("own/Walk-v0").max_episode_steps(7),
        Registration::new::<zoo::Echo, _>("own/Echo-v0"),
        Registration::cloneable::<zoo::Relay, _>("own/Relay-v0"),
        Registration::new::<zoo::Moody, _>("own/Moody-v0"),
    ];
    own.into_iter().for_each(|own| registry.register(own).unwrap());
    registry
});

impl Way {
    fn try_vec(self, name: &str, count: usize, options: Options) -> envpull::Result<VecEnv> {
        REGISTRY.make_vec_with(&self.id(name), count, &options.isolate(self == Self::Isolated))
    }

    fn vec(self, name: &str, count: usize, options: Options) -> VecEnv {
        self.try_vec(name, count, options).unwrap()
    }

    fn env(self, name: &str, options: Options) -> envpull::Env {
        REGISTRY.make_with(&self.id(name), &options.isolate(self == Self::Isolated)).unwrap()
    }

    fn id(self, name: &str) -> String {
        format!("{}/{name}-v0", if self == Self::BuiltIn { "own" } else { "zoo" })
    }
}
