//! Smart HTTP, against the real `git http-backend`.

use std::sync::{Arc, Mutex, mpsc};

use base64::Engine;

use snapbox::str;

use crate::fixture::{HALL, HALLS, Shorthand, halls, release};
use crate::support::web::{Fault, Reply, Request, Server, git_backend};
use crate::support::{World, require};
use crate::{files, installed_commit, is_stored, noise};

fn backend(world: &World) -> impl Fn(&Request) -> Reply + Send + Sync + use<> {
    let root = world.path("remotes/github.com");
    move |request| git_backend(&root, request)
}

/// Lets in only `alice`, whose password is `hunter2`.
fn private(world: &World) -> Server {
    let expected = format!("Basic {}", base64::prelude::BASE64_STANDARD.encode("alice:hunter2"));
    let backend = backend(world);
    Server::start(move |request| match request.headers.get("authorization") {
        Some(given) if *given == expected => backend(request),
        _ => Reply::new(401, "").header("WWW-Authenticate: Basic realm=\"git\""),
    })
}

#[test]
fn tips_come_without_history_and_a_known_commit_needs_no_request() {
    let world = World::new();
    let server = Server::start(backend(&world));
    server.serve(&world, "github.com");
    let repo = world.repository(HALLS);
    repo.write("big", noise(1 << 20)).commit();
    repo.git(["rm", "-q", "big"]);
    let buried = release(&repo, "draft", &[HALL], "");
    repo.git(["tag", "-d", "draft"]);
    (0..25).for_each(|_| drop(repo.git(["commit", "--allow-empty", "-m", "More"])));
    let fetched = || {
        files(&world.home().join("v1/cache/git"))
            .iter()
            .map(|it| it.metadata().unwrap().len())
            .sum::<u64>()
    };
    for tag in ["v1.0.0", "v1.1.0"] {
        let commit = release(repo.write("note", tag), tag, &[HALL], "");
        world.cli(&format!("pull {HALLS}")).success();
        assert_eq!(installed_commit(&world), commit);
        assert!(fetched() < 1 << 19);
    }
    world.cli(&format!("pull {HALLS}@{buried}")).success();
    let newest = release(repo.write("note", "after the whole history"), "v1.2.0", &[HALL], "");
    world.cli(&format!("pull {HALLS}")).success();
    assert_eq!(installed_commit(&world), newest);
    server.take_requests();
    world.cli(&format!("pull {HALLS}@{buried}")).success();
    assert!(server.take_requests().is_empty());
    world.cli("pull github.com/alice/none").failure("repository-not-found");
}

#[test]
fn a_server_that_allows_it_gives_an_old_commit_alone() {
    let world = World::new();
    let server = Server::start(backend(&world));
    server.serve(&world, "github.com");
    let repo = halls(&world);
    repo.git(["config", "uploadpack.allowReachableSHA1InWant", "true"]);
    let [buried, tip] = ["a", "b"].map(|text| repo.write("note", text).commit());
    world.cli(&format!("pull {HALLS}@{buried}")).success();
    let asks_for_tip =
        |(request, _): &(Request, u16)| String::from_utf8_lossy(&request.body).contains(&tip);
    assert!(!server.take_requests().iter().any(asks_for_tip));
    world.cli(&format!("pull {HALLS}@{}", "1".repeat(40))).failure("ref-not-found");
}

#[test]
fn credential_helpers_are_asked_once_and_told_the_verdict() {
    let world = World::new();
    let server = private(&world);
    server.serve(&world, "github.com");
    halls(&world);
    world.transcript(str![[r#"
$ envpull pull github.com/alice/halls
error[authentication]: http://127.0.0.1:[..]/alice/halls is private or does not exist
hint: check the address; for a private one, set up a git credential helper, an entry in ~/.netrc, or an insteadOf rule that leads to ssh
? 1

"#]]);

    let (calls, password) = (world.path("calls"), world.path("password"));
    let helper = format!(
        "!f() {{ echo $1 >>{}; echo username=alice; echo password=$(cat {}); }}; f",
        calls.display(),
        password.display()
    );
    world.git_config(&format!("credential.{}.helper", server.url), &helper);
    world.git_config("credential.helper", "!true");
    std::fs::write(&password, "wrong").unwrap();
    world.transcript(str![[r#"
$ envpull pull github.com/alice/halls
error[authentication]: http://127.0.0.1:[..]/alice/halls refused the credentials
hint: check the address; for a private one, set up a git credential helper, an entry in ~/.netrc, or an insteadOf rule that leads to ssh
? 1

"#]]);
    std::fs::write(&password, "hunter2").unwrap();
    let pulled = world.cli(&format!("pull --verbose {HALLS}")).success();
    assert_eq!(world.read("calls"), "get\nerase\nget\nstore\n");
    assert!(!is_stored(&world, "hunter2") && !format!("{pulled:?}").contains("hunter2"));
}

#[test]
fn netrc_comes_before_the_helpers_and_serves_only_its_host() {
    let world = World::new();
    let server = private(&world);
    server.serve(&world, "github.com");
    halls(&world);
    let pull = |entries: &str| {
        let netrc = world.path("netrc");
        std::fs::write(&netrc, entries).unwrap();
        std::fs::remove_dir_all(world.home()).ok();
        let outcome = world.run(world.envpull_command(["pull", HALLS]).env("NETRC", netrc));
        assert!(!is_stored(&world, "hunter2") && !format!("{outcome:?}").contains("hunter2"));
        outcome
    };
    pull("machine lab.test login alice password hunter2").failure("authentication");
    assert!(server.take_requests().iter().all(|it| !it.0.headers.contains_key("authorization")));
    pull("\u{feff}# Work\r\nmachine 127.0.0.1\r\n  login alice\r\n  password hunter2\r\n")
        .success();
    pull("default login alice password hunter2").success();

    let stale = "machine 127.0.0.1 login alice password old";
    pull(stale).prints(str![[r#"
error[authentication]: http://127.0.0.1:[..]/alice/halls refused the login in .netrc
hint: check the address; for a private one, set up a git credential helper, an entry in ~/.netrc, or an insteadOf rule that leads to ssh
? 1

"#]]);
    world.git_config("credential.helper", "!echo username=alice; echo password=hunter2; true");
    pull(stale).success();
}

#[test]
fn a_password_in_an_address_or_a_rule_is_used_and_kept_nowhere() {
    let world = World::new();
    let server = private(&world);
    halls(&world);
    let address = server.url.replace("://", "://alice:hunter2@");
    world.git_config(&format!("url.{address}/.insteadOf"), "https://github.com/");
    world.cli("init").success();
    let outcomes = [
        world.cli(&format!("pull -v {address}/alice/halls")).success(),
        world.cli(&format!("remove {address}/alice/halls")).success(),
        world.cli(&format!("pull -v {HALLS}")).success(),
        world.cli("pull github.com/alice/none").failure("repository-not-found"),
        world.cli(&format!("pull {address}/alice/none")).failure("repository-not-found"),
        world.cli("doctor"),
    ];
    assert!(!is_stored(&world, "hunter2") && !format!("{outcomes:?}").contains("hunter2"));
}

#[test]
fn a_redirect_is_followed_without_the_first_servers_secrets() {
    let world = World::new();
    halls(&world);
    let second = Server::start(backend(&world));
    let target = second.url.clone();
    let first = Server::start(move |it| {
        Reply::new(301, "").header(format!("Location: {target}{}", it.path))
    });
    world.git_config(&format!("http.{}.extraHeader", first.url), "Private-Token: hunter2");
    world
        .cli(&format!("pull {}/alice/halls", first.url.replace("://", "://alice:hunter2@")))
        .success();
    let has_secret = |(it, _): &(Request, u16)| {
        ["private-token", "authorization"].map(|name| it.headers.contains_key(name))
    };
    assert_eq!(first.take_requests().iter().map(has_secret).collect::<Vec<_>>(), [[true; 2]]);
    assert!(second.take_requests().iter().all(|it| has_secret(it) == [false; 2]));

    let circle = Server::start(|it| Reply::new(302, "").header(format!("Location: {}", it.path)));
    world.cli(&format!("pull {}/alice/halls", circle.url)).prints(str![[r#"
error[network]: http://127.0.0.1:[..]/alice/halls redirects without end
? 1

"#]]);
    let page = Server::start(|_| Reply::new(200, "<html>"));
    world.cli(&format!("pull {}/alice/halls", page.url)).failure("repository-not-found");
}

#[test]
fn a_certificate_is_checked_against_the_authority_that_git_names() {
    if !require("openssl") {
        return;
    }
    let world = World::new();
    halls(&world);
    let server = Server::start_tls(&world.path("tls"), backend(&world));
    server.serve(&world, "github.com");
    let authority = world.path("tls/ca.pem");
    world.transcript(str![[r#"
$ envpull pull github.com/alice/halls
error[network]: the connection to https://127.0.0.1:[..]/alice/halls failed: invalid peer certificate: UnknownIssuer
hint: name your certificate authority in SSL_CERT_FILE, or for git in http.sslCAInfo
? 1

"#]]);
    for variable in ["GIT_SSL_CAINFO", "SSL_CERT_FILE"] {
        let mut pull = world.envpull_command(["pull", HALLS]);
        world
            .run(pull.env(variable, &authority).env("ENVPULL_HOME", world.path(variable)))
            .success();
    }
    world.git_config(&format!("http.{}.sslCAInfo", server.url), authority.to_str().unwrap());
    world.cli(&format!("pull {HALLS}")).success();
}

#[test]
fn a_proxy_comes_from_git_or_from_the_environment() {
    let world = World::new();
    halls(&world);
    let unreachable = Server::start(|_| Reply::new(403, ""));
    unreachable.serve(&world, "github.com");
    let (backend, origin) = (backend(&world), unreachable.url.clone());
    let proxy = Server::start(move |it| {
        backend(&Request { path: it.path.replace(&origin, ""), ..it.clone() })
    });
    let pull = |home: &str, proxy: &str| {
        let mut pull = world.envpull_command(["pull", HALLS]);
        pull.env_remove("NO_PROXY").env_remove("no_proxy").env_remove("HTTP_PROXY");
        world.run(pull.env("http_proxy", proxy).env("ENVPULL_HOME", world.path(home)))
    };
    pull("one", &proxy.url).success();
    world.git_config("http.proxy", &proxy.url);
    pull("two", &unreachable.url).success();
    assert!(unreachable.take_requests().is_empty());
}

#[test]
fn a_drop_a_stall_or_a_kill_during_a_fetch_is_mended_by_pulling_again() {
    let world = World::new();
    release(world.repository(HALLS).write("big", noise(1 << 20)), "v1.0.0", &[HALL], "");
    let (fault, (sender, pack_begins)) = (Arc::new(Mutex::new(None)), mpsc::channel());
    let (backend, chosen) = (backend(&world), fault.clone());
    let server = Server::start(move |request| {
        let reply = backend(request);
        let fault = chosen.lock().unwrap().filter(|_| reply.body.len() > 1 << 19);
        fault.inspect(|_| sender.send(()).unwrap());
        Reply { fault, ..reply }
    });
    server.serve(&world, "github.com");
    let half_packs = || {
        files(&world.home()).iter().filter(|it| it.to_str().unwrap().contains("pack_git2_")).count()
    };

    *fault.lock().unwrap() = Some(Fault::Stall);
    let mut pull = world.envpull_command(["pull", "-q", HALLS]).spawn().unwrap();
    pack_begins.recv().unwrap();
    while half_packs() == 0 {
        assert!(pull.try_wait().unwrap().is_none());
    }
    pull.kill().unwrap();
    pull.wait().unwrap();
    let mut impatient = world.envpull_command(["pull", HALLS]);
    world.run(impatient.env("ENVPULL_NETWORK_TIMEOUT", "2")).prints(str![[r#"
...
error[network]: the connection to http://127.0.0.1:[..]/alice/halls stalled
hint: try again, or allow more seconds of silence with ENVPULL_NETWORK_TIMEOUT
? 1

"#]]);
    *fault.lock().unwrap() = Some(Fault::Drop);
    world.cli(&format!("pull {HALLS}")).failure("network");
    assert!(world.installed().is_empty());

    *fault.lock().unwrap() = None;
    world.cli(&format!("pull {HALLS}")).success();
    world.plays(HALL);
    assert_eq!(half_packs(), 0);
}

#[test]
fn a_public_repository_needs_no_git_program() {
    let world = World::new();
    halls(&world);
    let server = Server::start(backend(&world));
    let mut pull = world.envpull_command(["pull", &format!("{}/alice/halls", server.url)]);
    world.run(pull.env("PATH", world.path("work")).env("HOME", world.path("work"))).success();
}
