//! What differs on a Mac, as far as a Python elsewhere can be made to seem like one.

use crate::pulled::{TINY, first_return};
use crate::registry::{Distribution, Registry};
use crate::support::World;

const NO_FORK: &str = "import os
is_folder = os.path.isdir
os.path.isdir = lambda path: not str(path).startswith('/proc') and is_folder(path)
os.fork = os.abort";

#[test]
fn the_probe_plays_each_id_without_a_fork_and_outlives_a_crash() {
    let world = World::new();
    let registry = Registry::new(&world);
    registry.wheel(Distribution::new("sitecustomize", NO_FORK));
    let crashing = "import os
def crash(): os._exit(7)
gymnasium.register('test/Crash-v0', 'tiny:crash')";
    world.write("tiny/requirements.txt", "gymnasium\nsitecustomize");
    world.write("tiny/tiny.py", format!("{TINY}{crashing}"));
    registry.envpull(&["pull", "./tiny"]).success().says("its process ended with exit status 7");
    assert_eq!(first_return(&world, "test/Tiny-v0"), 1.0);
}
