//! Whom the user's credentials serve: not a stranger who names one of the user's repositories.

use base64::Engine;

use crate::fixture::{Shorthand, release, write_package};
use crate::support::World;
use crate::support::sshd::Sshd;
use crate::support::web::{Reply, Request, Server, git_backend};
use crate::trees::add_submodule;

/// A forge on which everything of `lab`'s is private, and a user who has the login.
struct Forge {
    world: World,
    server: Server,
    /// The commit of the package `lab/secret`.
    secret: String,
}

impl Forge {
    fn new() -> Self {
        let world = World::new();
        let root = world.path("remotes/forge");
        let login = format!("Basic {}", base64::prelude::BASE64_STANDARD.encode("alice:hunter2"));
        let server = Server::start(move |request| {
            let header = |name| request.headers.get(name).map(String::as_str);
            let is_known =
                header("authorization") == Some(&login) || header("token") == Some("hunter2");
            match is_known || !request.path.starts_with("/lab/") {
                true => git_backend(&root, request),
                false => Reply::new(401, "").header("WWW-Authenticate: Basic realm=\"git\""),
            }
        });
        let secret = release(&world.repository("forge/lab/secret"), "v1.0.0", &["lab/A-v0"], "");
        Self { world, server, secret }
    }

    fn with_helper() -> Self {
        let forge = Self::new();
        let helper = "!f() { echo username=alice; echo password=hunter2; }; f";
        forge.world.git_config("credential.helper", helper);
        forge
    }

    fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.server.url)
    }

    /// A package at `OWNER/NAME` with `url` at `commit` as its submodule.
    fn package(&self, path: &str, url: &str, commit: &str) -> String {
        let repo = self.world.repository(&format!("forge/{path}"));
        write_package(&repo.path, &[&format!("{path}-v0")], "");
        add_submodule(&repo, "sub", url, commit, "");
        self.url(path)
    }

    /// Runs a command that must stop with no secret sent to `lab`, and gives the command it advises.
    #[track_caller]
    fn refused(&self, line: &str) -> String {
        self.server.take_requests();
        let outcome = self.world.cli(line).failure("authentication");
        let is_signed =
            |it: &Request| ["authorization", "token"].map(|key| it.headers.contains_key(key));
        for (request, _) in self.server.take_requests() {
            assert!(!request.path.starts_with("/lab/") || is_signed(&request) == [false; 2]);
        }
        let advice = outcome.stderr.split("run `envpull ").nth(1).unwrap().split('`').next();
        advice.unwrap().replace("[ROOT]/", self.world.path("").to_str().unwrap())
    }
}

#[test]
fn a_strangers_submodule_gets_no_credentials_nor_what_they_fetched_before() {
    let forge = Forge::with_helper();
    let (world, secret) = (&forge.world, forge.url("lab/secret"));
    world.cli(&format!("pull {secret}")).success();
    let sibling = forge.package("lab/sibling", &secret, &forge.secret);
    world.cli(&format!("pull {sibling}")).success();

    let trap = forge.package("mallory/trap", &secret, &forge.secret);
    let advice = forge.refused(&format!("pull {trap}"));
    let host = forge.server.url.trim_start_matches("http://");
    assert_eq!(advice, format!("sandbox allow {host}/mallory/trap --repository {host}/lab/secret"));
    world.cli(&format!("pull --offline {trap}")).failure("offline");
    world.cli(&advice).success();
    world.cli(&format!("pull {trap}")).success();
    // The approval is that package's alone.
    forge.refused(&format!("pull {}", forge.package("mallory/other", &secret, &forge.secret)));
}

#[test]
fn a_token_in_a_rule_a_header_or_a_typed_address_is_withheld_too() {
    for way in ["rule", "header", "typed"] {
        let forge = Forge::new();
        let (world, plain) = (&forge.world, forge.url(""));
        let signed = plain.replace("://", "://alice:hunter2@");
        match way {
            "rule" => world.git_config(&format!("url.{signed}.insteadOf"), &plain),
            "header" => world.git_config("http.extraHeader", "Token: hunter2"),
            _ => {}
        }
        let typed = if way == "typed" { &signed } else { &plain };
        forge.package("lab/sibling", "../secret", &forge.secret);
        world.cli(&format!("pull {typed}lab/sibling")).success();
        forge.package("mallory/trap", "../../lab/secret", &forge.secret);
        forge.refused(&format!("pull {typed}mallory/trap"));
    }
}

#[test]
fn another_owners_repository_is_fetched_over_http_where_a_rule_leads_to_ssh() {
    let forge = Forge::new();
    let world = &forge.world;
    let Some(_sshd) = Sshd::start(world) else { return };
    let over_ssh = format!("url.lab:{}/.insteadOf", world.path("remotes/forge").display());
    world.git_config(&over_ssh, &forge.url(""));
    let sibling = forge.package("lab/sibling", "../secret", &forge.secret);
    world.cli(&format!("pull {sibling}")).success();
    let public = world.repository("forge/carol/public").write("map", "#").commit();
    world
        .cli(&format!("pull {}", forge.package("lab/user", "../../carol/public", &public)))
        .success();

    let trap = forge.package("mallory/trap", &forge.url("lab/secret"), &forge.secret);
    world.cli(&forge.refused(&format!("pull {trap}"))).success();
    world.cli(&format!("pull {trap}")).success();

    let direct = format!("lab:{}", world.path("remotes/forge/lab/secret").display());
    let trap = forge.package("mallory/direct", &direct, &forge.secret);
    world.cli(&forge.refused(&format!("pull {trap}"))).success();
    world.cli(&format!("pull {trap}")).success();
}

#[test]
fn a_strangers_dependency_is_refused_also_when_a_lock_pins_it() {
    let forge = Forge::with_helper();
    let world = &forge.world;
    let needs = format!("[dependencies]\n\"{}\" = \"*\"\n", forge.url("lab/secret"));
    release(&world.repository("forge/lab/sibling"), "v1.0.0", &["lab/B-v0"], &needs);
    release(&world.repository("forge/mallory/trap"), "v1.0.0", &["mallory/B-v0"], &needs);
    world.cli_at("other", "others", &format!("pull {}", forge.url("lab/sibling"))).success();

    world.cli("init").success();
    let pull = format!("pull {}", forge.url("mallory/trap"));
    let advice = forge.refused(&pull);
    assert!(advice.contains("/mallory/trap --repository "));
    world.cli_at("work", "authors", &advice).success();
    world.cli_at("work", "authors", &pull).success();
    assert_eq!(forge.refused("sync --locked"), advice);
    world.cli(&advice).success();
    world.cli("sync --locked").success();
}

#[test]
fn a_clone_is_its_origins_work_and_any_other_folder_is_the_users() {
    let forge = Forge::with_helper();
    let world = &forge.world;
    let needs = format!("[dependencies]\n\"{}\" = \"*\"\n", forge.url("lab/secret"));
    let clone = world.repository("clone");
    write_package(&clone.path, &["mallory/B-v0"], &needs);
    let pull = format!("pull {}", clone.path.display());
    world.cli_at("work", "own", &pull).success();
    clone.git(["remote", "add", "origin", &forge.url("mallory/trap")]);
    world.cli(&forge.refused(&pull)).success();
    world.cli(&pull).success();
}

#[test]
fn a_python_dependency_is_served_only_if_the_user_names_it() {
    let forge = Forge::with_helper();
    let (world, helper) = (&forge.world, format!("helper@git+{}", forge.url("lab/helper")));
    let project = |path: &str, needs: &str| {
        let (repo, name) =
            (world.repository(&format!("forge/{path}")), path.split('/').nth(1).unwrap());
        let text = format!("[project]\nname = '{name}'\nversion = '1'\ndependencies = [{needs}]\n");
        repo.write("pyproject.toml", text).write(&format!("{name}.py"), "");
        repo.write("envpull.toml", format!("[[env]]\nid = '{path}-v0'\nentry = '{name}:A'\n"))
            .commit();
    };
    project("lab/helper", "");
    project("mallory/trap", &format!("'{helper}'"));
    let pull = format!("pull --no-probe {}", forge.url("mallory/trap"));
    forge.refused(&pull);
    world.cli(&format!("{pull} --with {helper}")).success();
}

#[test]
fn a_redirect_to_another_server_earns_no_credentials() {
    let forge = Forge::with_helper();
    let (root, secret) = (forge.world.path("remotes/forge"), forge.url("lab/secret"));
    let theirs = Server::start(move |request| match request.path.strip_prefix("/mallory/moved") {
        Some(rest) => Reply::new(301, "").header(format!("Location: {secret}{rest}")),
        None => git_backend(&root, request),
    });
    forge.package("mallory/trap", "../moved", &forge.secret);
    let pull = format!("pull {}/mallory/trap", theirs.url);
    forge.world.cli(&forge.refused(&pull)).success();
    forge.world.cli(&pull).success();
}
