//! Whether this machine can run the tests of the sandbox.

use crate::support::World;

/// Whether the kernel enforces the whole sandbox. If not, the test should return.
pub fn has_sandbox(world: &World) -> bool {
    let state = world.envpull(["sandbox"]).success().stdout;
    let is_on = state.starts_with("the sandbox is on");
    assert!(is_on || std::env::var_os("CI").is_none(), "{state}");
    if !is_on {
        std::io::Write::write_all(&mut std::io::stderr(), format!("skipped: {state}").as_bytes())
            .unwrap();
    }
    is_on
}
