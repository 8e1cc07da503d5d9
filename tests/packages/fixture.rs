//! Packages that install in milliseconds: the C corridor, prebuilt, under any ids.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value as Json;

use crate::support::{Outcome, Repo, World, project_path, run, write};

pub const HALLS: &str = "github.com/alice/halls";
pub const HALL: &str = "alice/Hall-v0";

/// The corridor as it is.
pub static LIBRARY: LazyLock<Vec<u8>> = LazyLock::new(|| compile("-0.01", "-0.01"));
/// The corridor with another price for each step.
pub static DEARER: LazyLock<Vec<u8>> = LazyLock::new(|| compile("-0.01", "-0.5"));

/// The corridor's library, with `from` replaced in its source.
pub fn compile(from: &str, to: &str) -> Vec<u8> {
    let source = fs::read_to_string(project_path("examples/corridor/corridor.c")).unwrap();
    assert!(source.contains(from));
    let folder = tempfile::tempdir().unwrap();
    write(&folder.path().join("corridor.c"), source.replace(from, to));
    let mut cc = Command::new("cc");
    cc.current_dir(folder.path()).args(["-shared", "-fPIC", "-o", "out.so", "corridor.c", "-I"]);
    run(cc.arg(project_path("crates/envpull-sdk/include"))).success();
    fs::read(folder.path().join("out.so")).unwrap()
}

/// A manifest in which each id is a corridor, followed by `rest`.
pub fn manifest(ids: &[&str], rest: &str) -> String {
    let mut text = String::from("[package]\nname = \"halls\"\nversion = \"0.1.0\"\n");
    for target in ["unknown-linux-gnu", "apple-darwin"] {
        text += &format!("[library.{}-{target}]\npath = \"hall.so\"\n", std::env::consts::ARCH);
    }
    for id in ids {
        text += &format!("[[env]]\nid = \"{id}\"\nentry = \"Corridor\"\nmax_episode_steps = 20\n");
    }
    text + rest
}

pub fn write_package(folder: &Path, ids: &[&str], rest: &str) {
    write(&folder.join("envpull.toml"), manifest(ids, rest));
    write(&folder.join("hall.so"), &*LIBRARY);
}

/// Commits and tags a version, and gives its commit.
pub fn release(repo: &Repo, tag: &str, ids: &[&str], rest: &str) -> String {
    write_package(&repo.path, ids, rest);
    let commit = repo.commit();
    repo.tag(tag);
    commit
}

/// `HALLS` at v1.0.0, with the one id `HALL`.
pub fn halls(world: &World) -> Repo<'_> {
    let repo = world.repository(HALLS);
    release(&repo, "v1.0.0", &[HALL], "");
    repo
}

/// Shorter ways to say what the tests say often.
pub trait Shorthand {
    /// Runs `envpull` with the words of `line`.
    fn cli(&self, line: &str) -> Outcome;
    /// Like `cli`, in another folder and with another store, both named from the world's root.
    fn cli_at(&self, folder: &str, home: &str, line: &str) -> Outcome;
    /// `id version` for each id that is not a core one.
    fn installed(&self) -> Vec<String>;
    fn plays(&self, id: &str) -> Json;
    fn read(&self, path: &str) -> String;
    fn builds(&self) -> Vec<PathBuf>;
}

impl Shorthand for World {
    fn cli(&self, line: &str) -> Outcome {
        self.cli_at("work", "home", line)
    }

    fn cli_at(&self, folder: &str, home: &str, line: &str) -> Outcome {
        fs::create_dir_all(self.path(folder)).unwrap();
        let mut command = self.envpull_command(line.split(' '));
        self.run(command.current_dir(self.path(folder)).env("ENVPULL_HOME", self.path(home)))
    }

    #[track_caller]
    fn installed(&self) -> Vec<String> {
        let listed = self.cli("list --json").json();
        let pulled = listed.as_array().unwrap().iter().filter(|item| item["kind"] != "core");
        let text = |value: &Json| value.as_str().unwrap_or("-").to_owned();
        pulled.map(|item| format!("{} {}", text(&item["id"]), text(&item["version"]))).collect()
    }

    #[track_caller]
    fn plays(&self, id: &str) -> Json {
        self.cli(&format!("run {id} --seed 0 --episodes 1 --json")).json()
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn builds(&self) -> Vec<PathBuf> {
        let files = snapshot(&self.home()).into_keys();
        files
            .filter(|path| path.ends_with("build.json"))
            .map(|it| it.parent().unwrap().into())
            .collect()
    }
}

/// Every file below `folder`, with its content.
pub fn snapshot(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    let files = entries.filter(|entry| entry.file_type().is_file());
    files.map(|file| (file.path().into(), fs::read(file.path()).unwrap())).collect()
}

/// Makes every repository unreachable, and deletes the store's copies of them.
pub fn cut_off(world: &World) {
    fs::rename(world.path("remotes"), world.path("away")).unwrap();
    world.cli("gc --caches").success();
}
