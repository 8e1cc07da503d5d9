//! Whose crates and libraries are loaded into the caller.

use envpull::{Options, Registry};
use snapbox::str;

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
    world.envpull(["pull", SOURCE]).prints(str![[r#"
Fetching github.com/alice/puppet
Installed github.com/alice/puppet 1.0.0 ([HASH])
  alice/Puppet-v0
  note: it runs in a confined worker; `envpull sandbox trust github.com/alice/puppet` loads it into your program, where cheap steps are faster and nothing confines it

"#]]);
    world.envpull(["pull", SOURCE]).prints(str![[r#"
Already installed: github.com/alice/puppet 1.0.0 ([HASH])

"#]]);

    let script = format!("cat {}", world.write("secret", "hunter2").display());
    let run = || world.envpull_command(["run", "alice/Puppet-v0", &format!("--kwarg=sh={script}")]);
    world.run(&mut run()).prints(str![[r#"
error[environment]: alice/Puppet-v0: cat: [ROOT]/work/secret: Permission denied

hint: the cause may be the sandbox; if you trust the package, run `envpull sandbox allow github.com/alice/puppet` with `--read PATH`, `--write PATH`, `--env NAME` or `--network`, or `envpull sandbox off github.com/alice/puppet`
? 1

"#]]);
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
