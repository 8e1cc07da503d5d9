//! Private repositories, over a real sshd.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Command, Stdio};

use snapbox::str;

use crate::fixture::{HALL, HALLS, Shorthand, halls, release};
use crate::support::sshd::Sshd;
use crate::support::{World, require, run};
use crate::{installed_commit, is_stored, noise};

#[test]
fn a_rule_leads_to_ssh_and_stays_out_of_the_lock() {
    let world = World::new();
    let Some(sshd) = Sshd::start(&world) else { return };
    sshd.serve(&world, "github.com");
    let repo = halls(&world);
    world.cli("init").success();
    world.cli(&format!("pull {HALLS}")).success();
    let buried = repo.write("note", "a").commit();
    let newer = release(&repo, "v1.1.0", &[HALL], "");
    world.cli("update").success();
    assert_eq!(installed_commit(&world), newer);
    world.cli(&format!("pull {HALLS}@{buried}")).success();
    assert!(!is_stored(&world, "lab:"));
    world.cli("pull github.com/alice/none").failure("repository-not-found");
    drop(sshd);
    world.cli(&format!("pull {HALLS}@{newer}")).success();
    world.cli("pull github.com/alice/other").failure("network");
}

#[test]
fn an_absolute_path_has_no_owner_and_reaches_the_shell_as_text() {
    let world = World::new();
    let Some(_sshd) = Sshd::start(&world) else { return };
    let repo = world.repository("srv/it's;$(id)!.git");
    release(&repo, "v1.0.0", &["anyone/Hall-v0"], "");
    world.cli(&format!("pull lab:{}", repo.path.display())).success();
    world.plays("anyone/Hall-v0");
}

#[test]
fn keys_come_from_the_agent_and_refusals_are_named() {
    let world = World::new();
    let Some(sshd) = Sshd::start(&world) else { return };
    halls(&world);
    let base =
        format!("ssh://127.0.0.1:{}{}/", sshd.port, world.path("remotes/github.com").display());
    world.git_config(&format!("url.{base}.insteadOf"), "https://github.com/");
    world.transcript(str![[r#"
$ envpull pull github.com/alice/halls
error[authentication]: could not reach ssh://127.0.0.1:[..][ROOT]/remotes/github.com/alice/halls: [..]Permission denied[..]
hint: check your ssh key and agent with `git ls-remote`
? 1

"#]]);

    let unknown_host =
        format!("ssh -F {} -oUserKnownHostsFile=/dev/null", world.path("ssh/config").display());
    let mut pull = world.envpull_command(["pull", HALLS]);
    world
        .run(pull.env("GIT_SSH_COMMAND", unknown_host)).prints(str![[r#"
error[authentication]: could not reach ssh://127.0.0.1:[..][ROOT]/remotes/github.com/alice/halls: [..]Host key verification failed.
hint: connect once with ssh, to check and keep the host's key
? 1

"#]]);

    let socket = world.path("agent");
    let mut agent = Command::new("ssh-agent");
    let mut agent = agent.args(["-D", "-a"]).arg(&socket).stdout(Stdio::piped()).spawn().unwrap();
    let mut ready = BufReader::new(agent.stdout.take().unwrap());
    ready.read_line(&mut String::new()).unwrap();
    let added =
        run(Command::new("ssh-add").arg(world.path("ssh/user")).env("SSH_AUTH_SOCK", &socket));
    let pulled = world.run(world.envpull_command(["pull", HALLS]).env("SSH_AUTH_SOCK", &socket));
    agent.kill().unwrap();
    agent.wait().unwrap();
    added.success();
    pulled.success();
}

#[test]
fn a_silent_server_times_out() {
    if !require("ssh") {
        return;
    }
    let world = World::new();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let source = format!("ssh://{}/alice/halls", silent.local_addr().unwrap());
    let mut pull = world.envpull_command(["pull", &source]);
    pull.env("GIT_SSH_COMMAND", "ssh -F /dev/null").env("ENVPULL_NETWORK_TIMEOUT", "0.5");
    world.run(&mut pull).prints(str![[r#"
error[network]: the connection to ssh://127.0.0.1:[..]/alice/halls stalled
hint: try again, or allow more seconds of silence with ENVPULL_NETWORK_TIMEOUT
? 1

"#]]);
}

#[test]
fn a_dropped_connection_changes_nothing() {
    let world = World::new();
    let repo = world.repository(HALLS);
    release(repo.write("big", noise(400_000)), "v1.0.0", &[HALL], "");
    let source = format!("lab:{}", repo.path.display());
    let pull =
        |ssh: &str| world.run(world.envpull_command(["pull", &source]).env("GIT_SSH_COMMAND", ssh));
    pull("serve() { sh -c \"git ${2#git-}\" | dd bs=1 count=100000; kill $$; }; serve")
        .failure("network");
    assert!(world.installed().is_empty());
    pull("no-such-ssh").failure("missing-tool");
    pull("serve() { sh -c \"git ${2#git-}\"; }; serve").success();
}
