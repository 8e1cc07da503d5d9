//! A package registry on loopback, and small distributions to put in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};

use crate::pulled::{self, TINY};
use crate::support::web::{Reply, Server};
use crate::support::{self, Outcome, World};

pub const PASSWORD: &str = "hunter2";

/// A build backend that puts the folder's one module, `NAME`, into a wheel. It needs no setuptools.
const BACKEND: &str = "
import os, zipfile
def build_wheel(out, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(os.path.join(out, 'NAME-1-py3-none-any.whl'), 'w') as wheel:
        wheel.write('NAME.py')
        wheel.write('PKG-INFO', 'NAME-1.dist-info/METADATA')
        wheel.writestr('NAME-1.dist-info/WHEEL', 'Wheel-Version: 1.0\\nTag: py3-none-any\\n')
        wheel.writestr('NAME-1.dist-info/RECORD', '')
    return 'NAME-1-py3-none-any.whl'
";

/// Version 1 of a distribution with one module.
#[derive(Clone, Copy, Default)]
pub struct Distribution<'a> {
    pub name: &'a str,
    pub module: &'a str,
    pub requires: &'a [&'a str],
    pub build_requires: &'a [&'a str],
    /// Code that its backend runs as it is imported.
    pub script: &'a str,
}

impl<'a> Distribution<'a> {
    pub fn new(name: &'a str, module: &'a str) -> Self {
        Self { name, module, ..Self::default() }
    }

    /// Writes its source into the folder `parent/NAME-1`.
    pub fn write(&self, parent: PathBuf) -> PathBuf {
        let Self { name, build_requires, .. } = self;
        let folder = parent.join(format!("{name}-1"));
        let requires = self.requires.iter().map(|text| format!("Requires-Dist: {text}\n"));
        let about = format!("Metadata-Version: 2.1\nName: {name}\nVersion: 1\n");
        let system = "[build-system]\nbuild-backend = '_backend'\nbackend-path = ['.']";
        for (file, content) in [
            ("PKG-INFO", about + &String::from_iter(requires)),
            ("pyproject.toml", format!("{system}\nrequires = {build_requires:?}")),
            ("_backend.py", BACKEND.replace("NAME", name) + self.script),
            (&format!("{name}.py"), self.module.into()),
        ] {
            support::write(&folder.join(file), content);
        }
        folder
    }
}

pub struct Registry<'a> {
    world: &'a World,
    pub server: Server,
}

impl<'a> Registry<'a> {
    /// What lies under `/private` is the same as the rest, and needs `me` and [`PASSWORD`]. Under
    /// `/md5` it is listed with that hash alone.
    pub fn new(world: &'a World) -> Self {
        let folder = world.path("registry");
        fs::create_dir(&folder).unwrap();
        let login = format!("Basic {}", BASE64_STANDARD.encode(format!("me:{PASSWORD}")));
        let server = Server::start(move |request| {
            if request.path.starts_with("/private")
                && request.headers.get("authorization") != Some(&login)
            {
                return Reply::new(401, "").header("WWW-Authenticate: Basic");
            }
            let name = request.path.trim_end_matches('/').rsplit('/').next().unwrap();
            if let Ok(file) = fs::read(folder.join(name)) {
                return Reply::new(200, file);
            }
            let files = fs::read_dir(&folder).unwrap().map(|it| it.unwrap().file_name());
            let files = files.map(|file| file.into_string().unwrap());
            let links = files.filter(|file| file.starts_with(&format!("{name}-"))).map(|file| {
                let path = folder.join(&file);
                let hash = match request.path.starts_with("/md5") {
                    true => format!("md5={}", md5(&path)),
                    false => {
                        format!("sha256={}", hex::encode(Sha256::digest(fs::read(path).unwrap())))
                    }
                };
                format!("<a href='{file}#{hash}'>{file}</a>")
            });
            match String::from_iter(links) {
                none if none.is_empty() => Reply::new(404, ""),
                links => Reply::new(200, links).header("Content-Type: text/html"),
            }
        });
        Self { world, server }
    }

    /// Adds its wheel, or replaces it. Gives the file's hash.
    pub fn wheel(&self, distribution: Distribution) -> String {
        let script = "import _backend, sys; print(_backend.build_wheel(sys.argv[1]))";
        self.publish(Distribution { script: "", ..distribution }, script)
    }

    /// The same for its source archive.
    pub fn source(&self, distribution: Distribution) -> String {
        let script = "import os, shutil, sys; name = os.path.basename(os.getcwd())
print(shutil.make_archive(os.path.join(sys.argv[1], name), 'gztar', '..', name))";
        self.publish(distribution, script)
    }

    fn publish(&self, distribution: Distribution, script: &str) -> String {
        let (source, folder) =
            (distribution.write(self.world.path("src")), self.world.path("registry"));
        let mut python = Command::new("python3");
        let made = support::run(python.args(["-Bc", script]).arg(&folder).current_dir(source));
        let file = fs::read(folder.join(made.success().stdout.trim())).unwrap();
        format!("sha256:{}", hex::encode(Sha256::digest(file)))
    }

    /// `envpull`, with this registry before the usual one.
    pub fn envpull(&self, args: &[&str]) -> Outcome {
        self.world.run(pulled::command(self.world, args).env("UV_INDEX", &self.server.url))
    }
}

fn md5(file: &Path) -> String {
    let script =
        "import hashlib, sys; print(hashlib.md5(open(sys.argv[1], 'rb').read()).hexdigest())";
    support::run(Command::new("python3").args(["-c", script]).arg(file)).stdout.trim().into()
}

/// The module of a package whose reward is that of the module `engine`.
pub fn with_engine() -> String {
    TINY.replace("REWARD = 1", "from engine import REWARD")
}
