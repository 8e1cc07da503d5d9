//! Folders whose builds take their version from git.

use std::fs;

use crate::pulled::{TINY, envpull};
use crate::support::{Repo, World};

const SCM: &str = "[build-system]\nrequires = ['setuptools', 'setuptools-scm']
[project]\nname = 'tiny'\ndynamic = ['version']\n[tool.setuptools]\npy-modules = ['tiny']
[tool.setuptools_scm]\n";

/// A clone with the package in `folder`, and the tag `v1.2.0`.
fn clone<'a>(world: &'a World, folder: &str, project: &str) -> Repo<'a> {
    let clone = world.repository("clone");
    clone.write(&format!("{folder}/pyproject.toml"), project);
    clone.write(&format!("{folder}/tiny.py"), TINY).commit();
    clone.tag("v1.2.0");
    clone
}

/// The versions of the distributions called `name` in the store.
fn installed(world: &World, name: &str) -> Vec<String> {
    let entries = walkdir::WalkDir::new(world.home().join("v1/builds")).into_iter().flatten();
    let version = |entry: walkdir::DirEntry| {
        let file = entry.file_name().to_str()?.strip_suffix(".dist-info")?;
        Some(file.strip_prefix(name)?.strip_prefix('-')?.to_owned())
    };
    entries.filter_map(version).collect()
}

#[test]
fn a_clone_has_its_tags_version_which_a_lock_then_keeps() {
    let world = World::new();
    let clone = clone(&world, ".", SCM);
    envpull(&world, &["init"]).success();
    envpull(&world, &["pull", "../remotes/clone", "--no-probe"]).success().says("clone 1.2.0");

    clone.commit();
    fs::remove_dir_all(world.home()).unwrap();
    envpull(&world, &["sync", "--locked"]).success();
    assert_eq!(installed(&world, "tiny"), ["1.2.0"]);
}

#[test]
fn an_edited_folder_within_a_clone_is_described_as_git_would_and_gets_no_other_files() {
    let world = World::new();
    let project = "[build-system]\nrequires = ['hatchling', 'hatch-vcs']
build-backend = 'hatchling.build'\n[project]\nname = 'tiny'\ndynamic = ['version']
[tool.hatch.version]\nsource = 'vcs'\nraw-options = { root = '../..' }
[tool.hatch.build.hooks.custom]";
    let clone = clone(&world, "envs/tiny", project);
    let hook = "import subprocess
from hatchling.builders.hooks.plugin.interface import BuildHookInterface
class Hook(BuildHookInterface): pass
everything = subprocess.check_output('git cat-file --batch-all-objects --batch; git config -l', shell=True)
assert b'class Tiny' in everything and b'hunter' + b'2' not in everything";
    clone.write("envs/tiny/hatch_build.py", hook).write("keys.txt", "hunter2");
    let commit = clone.write("envs/tiny/.env", "KEY=hunter2").commit();
    clone.git(["remote", "add", "origin", "https://me:hunter2@github.com/test/tiny"]);
    clone.write("envs/tiny/tiny.py", format!("{TINY}# An edit."));
    let pull = ["pull", "../remotes/clone/envs/tiny", "--editable", "--no-probe"];
    envpull(&world, &pull).success();
    let [version] = &installed(&world, "tiny")[..] else { panic!("one is installed") };
    let expected = format!("1.2.1.dev1+g{}", &commit[..7]);
    assert!(version.starts_with(&expected) && version.contains(".d2"), "{version}");
}

#[test]
fn an_added_clone_has_its_version_and_a_folder_in_no_repository_is_told_of() {
    let world = World::new();
    let engine = world.repository("engine");
    let project = "[build-system]\nrequires = ['pdm-backend']\nbuild-backend = 'pdm.backend'
[project]\nname = 'engine'\ndynamic = ['version']\n[tool.pdm.version]\nsource = 'scm'";
    engine.write("pyproject.toml", project).write("engine.py", "").commit();
    engine.git(["tag", "v3.0.0"]);
    world.write("tiny/pyproject.toml", SCM);
    world.write("tiny/tiny.py", TINY);
    let pulled = envpull(&world, &["pull", "./tiny", "--with", "../remotes/engine", "--no-probe"]);
    pulled.success().says("takes its version from git, and is not at the root of a repository");
    assert_eq!([installed(&world, "tiny"), installed(&world, "engine")], [["0.0.0"], ["3.0.0"]]);
}
