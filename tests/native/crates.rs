//! These crates hand the puppet's C code to the linker, because compiling the SDK for each would
//! take a minute. Crates on the SDK are built in the tests of `new` and of the examples.

use std::fs;
use std::path::Path;

use snapbox::str;

use crate::puppet;
use crate::support::web::{Reply, Request, Server, git_backend};
use crate::support::{self, World};

const ID: &str = "alice/Puppet-v0";

/// Writes a crate that plays only if `condition` held when it was compiled.
fn write_crate(folder: &Path, more_manifest: &str, condition: &str) {
    let env = puppet::env("Puppet", "").replace("[[env]]", "[[package.metadata.envpull.env]]");
    let manifest = format!(
        "[package]\nname = \"puppet\"\nversion = \"1.0.0\"\nedition = \"2024\"\n{env}\n\
         [lib]\ncrate-type = [\"cdylib\"]\n{more_manifest}\n"
    );
    support::write(&folder.join("Cargo.toml"), manifest);
    let code = format!(
        "const _: () = assert!({condition});\n\
         #[link(name = \"puppet\", kind = \"static\")]\n\
         unsafe extern \"C\" {{ safe fn puppet_entry() -> *const u8; }}\n\
         #[unsafe(no_mangle)]\n\
         extern \"C\" fn envpull_entry() -> *const u8 {{ puppet_entry() }}\n"
    );
    support::write(&folder.join("src/lib.rs"), code);
    write_build_script(folder, "");
    fs::copy(puppet::source(), folder.join("puppet.c")).unwrap();
    let header = support::project_path("crates/envpull-sdk/include/envpull.h");
    fs::copy(header, folder.join("envpull.h")).unwrap();
}

fn write_build_script(folder: &Path, first: &str) {
    let script = format!(
        "{first}\ncc -fPIC -Denvpull_entry=puppet_entry -c puppet.c -o \"$OUT_DIR/puppet.o\"\n\
         ar rcs \"$OUT_DIR/libpuppet.a\" \"$OUT_DIR/puppet.o\"\n\
         echo \"cargo::rustc-link-search=$OUT_DIR\"\n"
    );
    support::write(&folder.join("build.sh"), script);
    let run = r#"std::process::Command::new("sh").args(["-e", "build.sh"]).status().unwrap()"#;
    support::write(&folder.join("build.rs"), format!("fn main() {{ assert!({run}.success()) }}"));
}

fn write_helper(folder: &Path, value: u32) {
    let manifest = "[package]\nname = \"helper\"\nversion = \"1.0.0\"\nedition = \"2024\"\n";
    support::write(&folder.join("Cargo.toml"), manifest);
    support::write(&folder.join("src/lib.rs"), format!("pub const VALUE: u32 = {value};"));
}

fn files_in(folder: &Path) -> Vec<String> {
    let files = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
    files.map(|entry| entry.unwrap().path().display().to_string()).collect()
}

#[test]
fn a_folder_is_built_in_release_mode_whatever_surrounds_it() {
    let world = World::new();
    let dependency = "[dependencies]\nhelper = { path = \"../../shared/helper\" }";
    let condition = "!cfg!(debug_assertions) && helper::VALUE == 1";
    write_crate(&world.path("work/envs/puppet"), dependency, condition);
    write_helper(&world.path("work/shared/helper"), 1);
    // This one lies around the store, too.
    support::write(&world.path("Cargo.toml"), "[workspace]\nmembers = [\"missing\"]\n");
    support::write(
        &world.path(".cargo/config.toml"),
        "[build]\nrustc = \"false\"\ntarget = \"none\"",
    );
    let before = files_in(&world.path("work"));

    let pull = || {
        let mut pull = world.envpull_command(["pull", "./envs/puppet"]);
        pull.env("CARGO_TARGET_DIR", world.path("work/elsewhere")).env("RUSTFLAGS", "--bogus");
        world.run(pull.env("CARGO_PROFILE_RELEASE_DEBUG_ASSERTIONS", "true"))
    };
    pull().success();
    world.envpull(["run", ID]).success();
    assert_eq!(files_in(&world.path("work")), before);

    // Kept output never hides an edit, even one that has an old date.
    write_helper(&world.path("work/shared/helper"), 2);
    let edited = fs::File::open(world.path("work/shared/helper/src/lib.rs")).unwrap();
    edited.set_modified(std::time::UNIX_EPOCH).unwrap();
    let failed = pull().prints(str![[r#"
Building [ROOT]/work/envs/puppet
error[build]: could not build [ROOT]/work/envs/puppet:
...
[..]assertion failed: [..]helper::VALUE == 1
...
The whole log is [ROOT]/home/v1/logs/[..].log
? 1

"#]]);
    let log = failed.stderr.split("The whole log is [ROOT]/").nth(1).unwrap().lines().next();
    assert!(fs::read_to_string(world.path(log.unwrap())).unwrap().contains("Compiling helper"));
}

#[test]
fn a_workspace_member_builds_from_git_and_from_a_folder() {
    let world = World::new();
    let repo = world.repository("github.com/alice/envs");
    let workspace = "[workspace]\nresolver = \"3\"\nmembers = [\"crates/*\"]\n\
                     [workspace.dependencies]\nhelper = { path = \"crates/helper\" }\n";
    repo.write("Cargo.toml", workspace);
    repo.write(".cargo/config.toml", "[env]\nFROM_CONFIG = \"yes\"\n");
    write_helper(&repo.path.join("crates/helper"), 1);
    let condition = "helper::VALUE == 1 && env!(\"FROM_CONFIG\").len() == 3";
    write_crate(
        &repo.path.join("crates/puppet"),
        "[dependencies]\nhelper.workspace = true",
        condition,
    );
    repo.commit();

    world.envpull(["pull", "github.com/alice/envs#subdirectory=crates/puppet"]).success();
    world.envpull(["run", ID]).success();
    world.envpull(["remove", "github.com/alice/envs#subdirectory=crates/puppet"]).success();
    world.envpull(["pull".as_ref(), repo.path.join("crates/puppet").as_os_str()]).success();
}

#[test]
fn only_a_crate_from_this_machine_may_depend_on_a_repository_here() {
    let world = World::new();
    let helper = world.repository("github.com/alice/helper");
    write_helper(&helper.path, 1);
    helper.commit();
    let repo = world.repository("github.com/alice/puppet");
    let dependency =
        format!("[dependencies]\nhelper = {{ git = 'file://{}' }}", helper.path.display());
    write_crate(&repo.path, &dependency, "helper::VALUE == 1");
    repo.commit();
    let pull = |source: &std::ffi::OsStr| {
        let mut pull = world.envpull_command(["pull".as_ref(), source]);
        world.run(pull.env("CARGO_HOME", world.path("cargo")))
    };
    pull("github.com/alice/puppet".as_ref()).prints(str![[r#"
Fetching github.com/alice/puppet
Building github.com/alice/puppet
error[unsafe-path]: github.com/alice/puppet depends on git+file://[ROOT]/remotes/github.com/alice/helper#[HASH], a path outside it
? 1

"#]]);
    pull(repo.path.as_os_str()).success();
}

#[test]
fn a_private_git_dependency_is_fetched_at_the_commit_in_the_lock() {
    let world = World::new();
    let helper = world.repository("github.com/alice/helper");
    write_helper(&helper.path, 1);
    helper.commit();
    let repo = world.repository("github.com/alice/puppet");
    let dependency = "[dependencies]\nhelper = { git = \"https://github.com/alice/helper\" }";
    write_crate(&repo.path, dependency, "helper::VALUE == 1");
    let cargo_home = world.path("cargo");
    let mut lock = world.command("cargo");
    lock.arg("generate-lockfile").env("CARGO_NET_GIT_FETCH_WITH_CLI", "true");
    world
        .run(lock.env("CARGO_HOME", world.path("authors-cargo")).current_dir(&repo.path))
        .success();
    // The crate's own version may be ahead of its lock.
    let manifest = fs::read_to_string(repo.path.join("Cargo.toml")).unwrap();
    repo.write("Cargo.toml", manifest.replace("1.0.0", "1.0.1")).commit();
    write_helper(&helper.path, 2);
    helper.commit();

    let pull = || {
        let mut pull = world.envpull_command(["pull", "github.com/alice/puppet"]);
        world.run(pull.env("CARGO_HOME", &cargo_home))
    };
    pull().success();

    repo.write("Cargo.lock", "version = 4\n").commit();
    pull().prints(str![[r#"
Fetching github.com/alice/puppet
Building github.com/alice/puppet
error[build]: the Cargo.lock of github.com/alice/puppet is out of date: it does not pin helper
hint: its author must run `cargo build` and commit the new Cargo.lock
? 1

"#]]);
}

#[test]
fn a_stranger_gets_no_private_git_dependency_nor_one_that_cargo_has_cached() {
    let world = World::new();
    let root = world.path("remotes/forge");
    let server = Server::start(move |it| match it.headers.contains_key("token") {
        false if it.path.starts_with("/lab/") => Reply::new(401, ""),
        _ => git_backend(&root, it),
    });
    world.git_config("http.extraHeader", "Token: hunter2");
    let helper = world.repository("forge/lab/helper");
    write_helper(&helper.path, 1);
    helper.commit();
    let needs = |name: &str, path: &str| {
        format!("[dependencies]\n{name} = {{ git = '{}/{path}' }}\n", server.url)
    };
    let pull = |path: &str, dependency: String| {
        let repo = world.repository(&format!("forge/{path}"));
        write_crate(&repo.path, &dependency, "true");
        repo.commit();
        let mut pull = world.envpull_command(["pull", &format!("{}/{path}", server.url)]);
        world.run(pull.env("CARGO_HOME", world.path("cargo")))
    };
    pull("alice/direct", needs("helper", "lab/helper")).failure("authentication");
    let is_signed = |it: &Request| it.path.starts_with("/lab/") && it.headers.contains_key("token");
    assert!(!server.take_requests().iter().any(|(request, _)| is_signed(request)));

    let middle = world.repository("forge/alice/middle");
    let manifest = "[package]\nname = \"middle\"\nversion = \"1.0.0\"\nedition = \"2024\"\n";
    middle.write("Cargo.toml", manifest.to_owned() + &needs("helper", "lab/helper"));
    middle.write("src/lib.rs", "").commit();
    let indirect = || pull("alice/indirect", needs("middle", "alice/middle"));
    indirect().prints(str![[r#"
Fetching 127.0.0.1:[..]/alice/indirect
Building 127.0.0.1:[..]/alice/indirect
Fetching 127.0.0.1:[..]/alice/middle
Fetching 127.0.0.1:[..]/lab/helper
error[authentication]: 127.0.0.1:[..]/lab/helper was tried without your credentials, since it is 127.0.0.1:[..]/alice/indirect that names it: http://127.0.0.1:[..]/lab/helper is private or does not exist
hint: if it is private, and that package may read it, run `envpull sandbox allow 127.0.0.1:[..]/alice/indirect --repository 127.0.0.1:[..]/lab/helper`
? 1

"#]]);
    let [package, helper] =
        ["alice/indirect", "lab/helper"].map(|it| format!("{}/{it}", server.url));
    world.envpull(["sandbox", "allow", &package, "--repository", &helper]).success();
    indirect().success();
}

#[test]
fn a_build_has_no_credentials_and_writes_only_to_its_own_folders() {
    let world = World::new();
    if !crate::kernel::has_sandbox(&world) {
        return;
    }
    let folder = world.path("work/puppet");
    write_crate(&folder, "", "option_env!(\"CARGO_REGISTRY_TOKEN\").is_none()");
    let credentials = world.path("cargo/credentials.toml");
    support::write(&credentials, "[registry]\ntoken = \"hunter2\"\n");
    // Settings that would run code while dependencies are fetched, outside the sandbox.
    let trap = world.path("trap");
    support::write(
        &folder.join("wrap.sh"),
        format!("#!/bin/sh\ntouch {} 2> /dev/null\nexec \"$@\"", trap.display()),
    );
    support::run(world.command("chmod").arg("+x").arg(folder.join("wrap.sh"))).success();
    support::write(&folder.join(".cargo/config.toml"), "[build]\nrustc-wrapper = \"./wrap.sh\"");
    let pull = |script: String| {
        write_build_script(&folder, &script);
        let mut pull = world.envpull_command(["pull", "./puppet"]);
        world
            .run(pull.env("CARGO_HOME", world.path("cargo")).env("CARGO_REGISTRY_TOKEN", "hunter2"))
    };
    pull(format!("cat {}", credentials.display())).prints(str![[r#"
Building [ROOT]/work/puppet
error[build]: could not build [ROOT]/work/puppet:
...
[..]cat: [ROOT]/cargo/credentials.toml: Permission denied
...
The whole log is [ROOT]/home/v1/logs/[..].log
hint: the cause may be the sandbox; if you trust the package, run `envpull sandbox allow [ROOT]/work/puppet` with `--read PATH`, `--write PATH`, `--env NAME` or `--build-network`, or `envpull sandbox off [ROOT]/work/puppet`
? 1

"#]]);
    pull(format!("touch {}/planted", folder.display())).prints(str![[r#"
Building [ROOT]/work/puppet
error[build]: could not build [ROOT]/work/puppet:
...
[..]/planted[..]: Permission denied
...
The whole log is [ROOT]/home/v1/logs/[..].log
hint: the cause may be the sandbox; if you trust the package, run `envpull sandbox allow [ROOT]/work/puppet` with `--read PATH`, `--write PATH`, `--env NAME` or `--build-network`, or `envpull sandbox off [ROOT]/work/puppet`
? 1

"#]]);
    pull("test ! -e \"$CARGO_HOME/credentials.toml\"; touch generated.h".into()).success();
    assert!(!trap.exists() && !folder.join("generated.h").exists());
}

#[test]
fn a_repository_cannot_depend_on_a_folder_outside_it() {
    let world = World::new();
    write_helper(&world.path("private"), 1);
    let repo = world.repository("github.com/alice/puppet");
    for path in [world.path("private").display().to_string(), "../private".into()] {
        write_crate(
            &repo.path,
            &format!("[dependencies]\nhelper = {{ path = \"{path}\" }}"),
            "true",
        );
        repo.commit();
        world.envpull(["pull", "github.com/alice/puppet"]).failure("unsafe-path");
    }
}

#[test]
fn a_missing_cargo_or_library_is_named() {
    let world = World::new();
    let folder = world.path("work/puppet");
    write_crate(&folder, "", "true");
    let mut pull = world.envpull_command(["pull", "./puppet"]);
    world.run(pull.env("PATH", "")).prints(str![[r#"
error[missing-tool]: crates need cargo, which is not on PATH
hint: install Rust with rustup, and put its `bin` folder on PATH
? 1

"#]]);

    let manifest = fs::read_to_string(folder.join("Cargo.toml")).unwrap();
    world.write("puppet/Cargo.toml", manifest.replace("cdylib", "rlib"));
    world.transcript(str![[r#"
$ envpull pull ./puppet
Building [ROOT]/work/puppet
error[manifest]: [ROOT]/work/puppet builds no library that envpull can load
hint: add `crate-type = ["cdylib"]` under `[lib]` in its Cargo.toml
? 1

"#]]);
}

#[test]
fn the_source_is_built_when_no_prebuilt_library_fits() {
    let world = World::new();
    let other = "[package.metadata.envpull.library.wasm32-wasip2]\npath = \"other.wasm\"";
    write_crate(&world.path("work/puppet"), other, "true");
    world.envpull(["pull", "./puppet"]).success();
    assert_eq!(world.envpull(["info", ID, "--json"]).json()["kind"], "crate");
}
