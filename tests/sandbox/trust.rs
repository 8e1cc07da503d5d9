//! Whose crates and libraries are loaded into the caller.

use envpull::{Options, Registry};

use crate::kernel::has_sandbox;
use crate::puppet;
use crate::support::World;
use crate::systems::without;

const SOURCE: &str = "github.com/alice/puppet";

#[test]
fn a_remote_library_is_confined_until_it_is_trusted() {
    let world = World::new();
    if !has_sandbox(&world) {
        return;
    }
    puppet::write(&world, "puppet", &puppet::env("Puppet", ""));
    world.repository(SOURCE).copy_from(world.path("work/puppet")).commit();
    let advice = format!("envpull sandbox trust {SOURCE}");
    world.envpull(["pull", SOURCE]).success().says(&advice);
    let again = world.envpull(["pull", SOURCE]).success();
    assert!(!(again.stdout + &again.stderr).contains(&advice));

    let script = format!("cat {}", world.write("secret", "hunter2").display());
    let run = || world.envpull_command(["run", "alice/Puppet-v0", &format!("--kwarg=sh={script}")]);
    world.run(&mut run()).failure("environment").says("Permission denied");
    world.run(run().env("ENVPULL_SANDBOX", "off")).success();
    world.run(without(&[libc::SYS_landlock_create_ruleset], &mut run())).success();

    let registry = Registry::open(world.home()).unwrap();
    let loads = |options: Options| {
        registry.make_with("alice/Puppet-v0", &options.kwarg("sh", script.as_str())).is_ok()
    };
    assert_eq!([Options::new(), Options::new().isolate(false)].map(loads), [false, true]);
    world.envpull(["sandbox", "trust", SOURCE]).success();
    assert_eq!([Options::new(), Options::new().isolate(true)].map(loads), [true, false]);
    world.envpull(["sandbox", "reset", SOURCE]).success();
    assert!(!loads(Options::new()));
}
