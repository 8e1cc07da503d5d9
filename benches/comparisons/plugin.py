"""A plugin beside the same code built in

The core environments' own crate is pulled as a package, and so built by cargo and loaded through
the C interface. All run on one thread.
"""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import ROOT, Row, bench, beside, binary, fresh_home, output

MANIFEST = """
[package]
name = "core-plugin"
version = "1.0.0"
edition = "2024"

[lib]
path = "lib.rs"
crate-type = ["cdylib"]

[dependencies]
envpull-sdk = { path = "crates/envpull-sdk" }
envpull-envs = { path = "crates/envpull-envs" }

[workspace]

[[package.metadata.envpull.env]]
id = "bench/CartPole-v1"
entry = "CartPole"
max_episode_steps = 500
"""

LIBRARY = """
use envpull_sdk::abi;

#[unsafe(no_mangle)]
pub extern "C" fn envpull_entry() -> &'static abi::Plugin {
    const CARTPOLE: abi::Environment = envpull_envs::ALL[0].environment;
    static PLUGIN: abi::Plugin = abi::plugin(&[&CARTPOLE]);
    &PLUGIN
}
"""


def pull_plugin(folder: Path) -> None:
    shutil.copytree(ROOT / "crates", folder / "crates")
    (folder / "Cargo.toml").write_text(MANIFEST)
    (folder / "lib.rs").write_text(LIBRARY)
    output(binary(), "pull", folder)


def run() -> Iterator[Row]:
    with fresh_home() as folder:
        pull_plugin(folder / "plugin")
        for count, flags, target in [(4096, [], 0.95), (1, [], 0.95), (4096, ["--isolate"], None)]:
            plugin = partial(bench, "bench/CartPole-v1", count, 1, *flags, seconds=0.15)
            core = partial(bench, "CartPole-v1", count, seconds=0.15)
            pulled, built_in = beside(plugin, core, rounds=21)
            what = f"CartPole-v1 x {count}, {'isolated' if flags else 'pulled'}"
            yield Row(what, pulled, "built in", built_in, target)
