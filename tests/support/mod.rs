//! What the integration tests share: a world of their own, real repositories and the real command.

#![allow(dead_code, reason = "each test program uses its own part of this module")]

pub mod sshd;
mod transcript;
pub mod web;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

/// A temporary folder with its own home, store, git config and working folder.
pub struct World {
    root: PathBuf,
    _folder: tempfile::TempDir,
}

impl World {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("envpull-test-").tempdir().unwrap();
        let world = Self { root: folder.path().canonicalize().unwrap(), _folder: folder };
        fs::create_dir(world.path("work")).unwrap();
        // Every https address leads into this world, so that no test can reach a real host.
        let config = format!(
            "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n\
             [url \"{}/\"]\ninsteadOf = https://\n",
            world.path("remotes").display()
        );
        write(&world.path("gitconfig"), config);
        world
    }

    /// A path in this world. Commands run in `work`.
    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    /// ENVPULL_HOME.
    pub fn home(&self) -> PathBuf {
        self.path("home")
    }

    /// Writes a file, and the folders above it, under the working folder.
    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path("work").join(relative);
        write(&path, content);
        path
    }

    /// Adds a value to this world's git config.
    pub fn git_config(&self, key: &str, value: &str) {
        run(self.command("git").args(["config", "--global", "--add", key, value])).success();
    }

    /// `program`, set to run in this world. HOME stays, for the toolchains that live there.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            if ["GIT_", "ENVPULL_", "SSH_"].iter().any(|start| text.starts_with(start)) {
                command.env_remove(name);
            }
        }
        let direct = std::env::var("NO_PROXY").or(std::env::var("no_proxy")).unwrap_or_default();
        command
            .env("NO_PROXY", format!("{direct},127.0.0.1").trim_start_matches(','))
            .current_dir(self.path("work"))
            .stdin(Stdio::null())
            .env("ENVPULL_HOME", self.home())
            .env("GIT_CONFIG_GLOBAL", self.path("gitconfig"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("UV_PYTHON_DOWNLOADS", "never")
            .env("NO_COLOR", "1");
        command
    }

    /// The `envpull` command, not yet started.
    pub fn envpull_command(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_envpull"));
        command.args(args);
        command
    }

    /// Runs `envpull` to its end. This world's path reads `[ROOT]` in the output.
    pub fn envpull(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Outcome {
        self.run(&mut self.envpull_command(args))
    }

    /// Like `envpull`, with a gigabyte of memory and a minute of CPU time at most.
    pub fn envpull_capped(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Outcome {
        let script = "ulimit -d 1000000; ulimit -t 60; exec \"$0\" \"$@\"";
        self.run(self.command("sh").args(["-c", script, env!("CARGO_BIN_EXE_envpull")]).args(args))
    }

    /// Runs any command to its end. This world's path reads `[ROOT]` in the output.
    pub fn run(&self, command: &mut Command) -> Outcome {
        let Outcome { code, stdout, stderr } = run(command);
        let hide = |text: String| text.replace(self.root.to_str().unwrap(), "[ROOT]");
        Outcome { code, stdout: hide(stdout), stderr: hide(stderr) }
    }

    /// A new repository that `source`, such as `github.com/alice/mazes`, leads to.
    pub fn repository(&self, source: &str) -> Repo<'_> {
        let repo = Repo { world: self, path: self.path("remotes").join(source) };
        fs::create_dir_all(&repo.path).unwrap();
        repo.git(["init", "--quiet"]);
        repo
    }
}

/// A real git repository with a working tree.
pub struct Repo<'a> {
    world: &'a World,
    pub path: PathBuf,
}

impl Repo<'_> {
    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        write(&self.path.join(relative), content);
        self
    }

    /// Copies what `folder` holds into the working tree.
    pub fn copy_from(&self, folder: impl AsRef<Path>) -> &Self {
        copy_folder(folder.as_ref(), &self.path);
        self
    }

    /// Commits the whole working tree, and gives the commit.
    pub fn commit(&self) -> String {
        self.commit_with(&mut self.world.command("git"))
    }

    /// Like `commit`, at noon on a day such as `2017-03-17`.
    pub fn commit_at(&self, day: &str) -> String {
        let date = format!("{day}T12:00:00Z");
        let mut git = self.world.command("git");
        self.commit_with(git.env("GIT_AUTHOR_DATE", &date).env("GIT_COMMITTER_DATE", &date))
    }

    fn commit_with(&self, git: &mut Command) -> String {
        self.git(["add", "--all", "--force"]);
        run(git.current_dir(&self.path).args(["commit", "--allow-empty", "-m", "Change"]))
            .success();
        self.git(["rev-parse", "HEAD"])
    }

    /// Puts an annotated tag on the last commit, or moves it there.
    pub fn tag(&self, name: &str) -> &Self {
        self.git(["tag", "--force", "--annotate", "-m", name, name]);
        self
    }

    /// Runs git here, and gives its trimmed output.
    pub fn git(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> String {
        let outcome = run(self.world.command("git").current_dir(&self.path).args(args));
        outcome.success().stdout.trim().into()
    }
}

/// How a command ended.
#[derive(Debug)]
pub struct Outcome {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn success(self) -> Self {
        assert_eq!(self.code, Some(0), "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that envpull failed with the error named `kind`, such as `ref-not-found`.
    #[track_caller]
    pub fn failure(self, kind: &str) -> Self {
        let named = self.stderr.contains(&format!("error[{kind}]:"));
        assert!(named, "expected error[{kind}], got:\n{}{}", self.stdout, self.stderr);
        assert_eq!(self.code, Some(if kind == "usage" { 2 } else { 1 }));
        self
    }

    /// Asserts that stdout or stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let said = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(said, "expected {text:?} in:\n{}{}", self.stdout, self.stderr);
        self
    }

    /// The output of a command that succeeded, as one JSON value.
    #[track_caller]
    pub fn json(self) -> serde_json::Value {
        serde_json::from_str(&self.success().stdout).unwrap()
    }

    /// The output of a command that succeeded, as a JSON value for each line.
    #[track_caller]
    pub fn json_lines(self) -> Vec<serde_json::Value> {
        self.success().stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

#[track_caller]
pub fn run(command: &mut Command) -> Outcome {
    command.output().unwrap_or_else(|why| panic!("could not run {command:?}: {why}")).into()
}

/// Writes a file, and the folders above it.
pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// Copies what `from` holds into `to`, without `target` and `.git`.
pub fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let name = entry.file_name();
        if !entry.path().is_dir() {
            fs::copy(entry.path(), to.join(name)).unwrap();
        } else if name != "target" && name != ".git" {
            copy_folder(&entry.path(), &to.join(name));
        }
    }
}

/// A path in envpull's own source, such as `examples/maze`.
pub fn project_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// Where a system program is. Without it the test should return: it is reported as skipped, or
/// fails if CI is set.
pub fn find_program(program: &str) -> Option<PathBuf> {
    let found = which::which(program).or_else(|_| which::which_in(program, Some("/usr/sbin"), "/"));
    if found.is_err() {
        assert!(std::env::var_os("CI").is_none(), "{program} is needed, and is not installed");
        // Written past the harness, which hides what a passing test prints.
        let test = std::thread::current().name().unwrap_or("a test").to_owned();
        let line = format!("skipped {test}: {program} is not installed\n");
        std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes()).unwrap();
    }
    found.ok()
}

/// Whether a system program is there, with the same report as `find_program` if not.
pub fn require(program: &str) -> bool {
    find_program(program).is_some()
}

/// The interpreter of a virtual environment that holds `packages`, kept between test runs.
pub fn python_with(packages: &[&str]) -> PathBuf {
    let name = packages.join("+").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let venv = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("venv-{name}"));
    let lock = File::create(venv.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    let (python, finished) = (venv.join("bin/python"), venv.join("finished"));
    if !(finished.exists() && python.exists()) {
        run(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&venv)).success();
        if !packages.is_empty() {
            run(Command::new(&python).args(["-m", "pip", "install", "--quiet"]).args(packages))
                .success();
        }
        write(&finished, "");
    }
    python
}

/// How many rounds a long test plays: all under `scripts/test --all`, and otherwise a twentieth.
pub fn rounds(all: usize) -> usize {
    if std::env::var_os("LONG_TESTS").is_some() { all } else { all / 20 }
}
