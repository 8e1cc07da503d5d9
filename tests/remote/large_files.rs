//! Git LFS, against a server that speaks its batch API.

use std::sync::{Arc, Mutex};

use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};
use snapbox::str;

use crate::fixture::{HALL, HALLS, LIBRARY, Shorthand, halls};
use crate::support::web::{Reply, Server, git_backend};
use crate::support::{World, write};

fn sha256(content: &[u8]) -> String {
    hex::encode(Sha256::digest(content))
}

fn pointer(content: &[u8]) -> String {
    let (oid, size) = (sha256(content), content.len());
    format!("version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {size}\n")
}

/// Serves `HALLS` to whoever signs with `login`. The library is its one large file, and comes from
/// a second server, as whatever `content` holds.
fn serve(world: &World, login: &'static str, content: Arc<Mutex<Vec<u8>>>) -> [Server; 2] {
    let storage = Server::start(move |request| {
        let has = |name| request.headers.contains_key(name);
        let is_fit = has("ticket") && !has("authorization");
        Reply::new(if is_fit { 200 } else { 403 }, content.lock().unwrap().clone())
    });
    let (root, href) = (world.path("remotes/github.com"), format!("{}/object?key=1", storage.url));
    let forge = Server::start(move |request| {
        if request.headers.get("authorization").is_none_or(|given| given != login) {
            return Reply::new(401, "");
        }
        if request.path != "/alice/halls.git/info/lfs/objects/batch" {
            return git_backend(&root, request);
        }
        let mut asked: Json = serde_json::from_slice(&request.body).unwrap();
        for object in asked["objects"].as_array_mut().unwrap() {
            if object["oid"] == sha256(&LIBRARY) {
                object["actions"] = json!({"download": {"href": href, "header": {"Ticket": "1"}}});
            } else {
                object["error"] = json!({"code": 404, "message": "Object does not exist"});
            }
        }
        Reply::new(200, asked.to_string())
    });
    [forge, storage]
}

#[test]
fn a_large_file_is_fetched_checked_and_kept() {
    let world = World::new();
    let content = Arc::new(Mutex::new(b"something else".to_vec()));
    let [forge, storage] = serve(&world, "Basic YTpi", content.clone());
    let signed = forge.url.replace("://", "://a:b@");
    world.git_config(&format!("url.{signed}/.insteadOf"), "https://github.com/");
    let repo = halls(&world);
    repo.write("hall.so", pointer(&LIBRARY)).write("demo.mp4", pointer(b"lost")).commit();
    let pull = format!("pull {HALLS}@main");
    world.cli(&pull).failure("checksum");
    content.lock().unwrap().clone_from(&LIBRARY);
    world.cli(&pull).prints(str![[r#"
Fetching github.com/alice/halls
warning: demo.mp4 is a Git LFS pointer, not the file itself: Object does not exist
Installed github.com/alice/halls 0.1.0 ([HASH])
  alice/Hall-v0
  note: it runs in a confined worker; `envpull sandbox trust github.com/alice/halls` loads it into your program, where cheap steps are faster and nothing confines it

"#]]);
    world.plays(HALL);

    storage.take_requests();
    for line in [&format!("remove {HALLS}"), "gc", &format!("{pull} --offline")] {
        world.cli(line).success();
    }
    world.plays(HALL);
    assert!(storage.take_requests().is_empty());
    repo.write("hall.so", pointer(b"lost")).commit();
    world.cli(&pull).prints(str![[r#"
Fetching github.com/alice/halls
Fetching github.com/alice/halls
warning: demo.mp4 is a Git LFS pointer, not the file itself: Object does not exist
error[lfs-pointer]: hall.so is a Git LFS pointer, not the file itself
hint: run `git lfs pull` in a clone of the repository, and pull that folder
? 1

"#]]);
}

#[test]
fn a_python_package_is_refused_only_if_it_would_install_a_pointer() {
    let world = World::new();
    let project = "[project]\nname = 'meshes'\nversion = '1'\n\
                   [tool.setuptools]\npackages = ['meshes']\npackage-data = { meshes = ['*.stl'] }\n";
    world.write("p/pyproject.toml", project);
    world.write("p/envpull.toml", "[[env]]\nid = 'alice/Arm-v0'\nentry = 'meshes:Arm'\n");
    world.write("p/meshes/__init__.py", "");
    world.write("p/demo.mp4", pointer(b"a film"));
    world.write("p/meshes/arm.stl", pointer(b"a mesh"));
    world.transcript(str![[r#"
$ envpull pull --no-probe ./p
warning: demo.mp4 is a Git LFS pointer, not the file itself
...
error[lfs-pointer]: arm.stl is a Git LFS pointer, not the file itself
hint: run `git lfs pull` in a clone of the repository, and pull that folder
? 1

"#]]);
    world.write("p/meshes/arm.stl", "a mesh");
    world.cli("pull --no-probe ./p").success();
}

#[test]
fn over_ssh_the_server_says_where_large_files_are() {
    let world = World::new();
    let [forge, _storage] = serve(&world, "Ticket 1", Arc::new(Mutex::new(LIBRARY.clone())));
    let repo = halls(&world);
    repo.write("hall.so", pointer(&LIBRARY)).commit();
    let href = format!("{}/alice/halls.git/info/lfs", forge.url);
    let ticket = json!({"href": href, "header": {"Authorization": "Ticket 1"}});
    let pull = |answer: &str| {
        let ssh = format!(
            "serve() {{ case $2 in git-lfs-authenticate*download) {answer};; \
             *) sh -c \"git ${{2#git-}}\";; esac; }}; serve"
        );
        let mut pull =
            world.envpull_command(["pull", &format!("lab:{}@main", repo.path.display())]);
        world.run(pull.env("GIT_SSH_COMMAND", ssh))
    };
    pull("echo unknown command >&2").prints(str![[r#"
Fetching lab:[ROOT]/remotes/github.com/alice/halls
Fetching lab:[ROOT]/remotes/github.com/alice/halls
warning: hall.so is a Git LFS pointer, not the file itself: lab:[ROOT]/remotes/github.com/alice/halls does not serve Git LFS: unknown command
error[lfs-pointer]: hall.so is a Git LFS pointer, not the file itself
hint: run `git lfs pull` in a clone of the repository, and pull that folder
? 1

"#]]);
    pull(&format!("echo '{ticket}'")).success();
    world.plays(HALL);
}

#[test]
fn a_repository_on_this_machine_gives_its_own_large_files() {
    let world = World::new();
    let (repo, oid) = (halls(&world), sha256(&LIBRARY));
    repo.write("hall.so", pointer(&LIBRARY)).commit();
    world.cli(&format!("pull {HALLS}@main")).failure("lfs-pointer");
    write(
        &repo.path.join(format!(".git/lfs/objects/{}/{}/{oid}", &oid[..2], &oid[2..4])),
        &*LIBRARY,
    );
    world.cli(&format!("pull {HALLS}@main")).success();
    world.plays(HALL);
}
