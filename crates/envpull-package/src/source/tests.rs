use envpull_sdk::Rng;

use super::*;
use crate::id::EnvId;

fn source(text: &str) -> Source {
    text.parse().unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn every_address_of_a_repository_is_one_package() {
    for text in [
        "github.com/alice/mazes",
        "\u{feff} github.com/alice/mazes/\r\n",
        "GitHub.com/Alice/Mazes.git",
        "HTTPS://www.github.com:443/alice/mazes.git/",
        "git+https://user:secret@github.com/alice/mazes#egg=mazes",
        "https://github.com/alice/mazes?tab=readme-ov-file#readme",
        "https://github.com/alice/mazes/tree/main",
        "https://github.com/alice/mazes/issues/4",
        "git+ssh://git@github.com/alice/mazes.git@v1",
        "ssh://git@github.com:2222/alice/mazes",
        "git@github.com:alice/mazes.git",
    ] {
        assert_eq!(source(text).key(), "github.com/alice/mazes", "{text}");
        assert!(source(text).owner().unwrap().eq_ignore_ascii_case("alice"), "{text}");
    }
}

#[test]
fn repositories_share_an_owner_only_on_one_host() {
    for (text, owner, key) in [
        ("https://GitHub.com/Alice/mazes", Some("Alice"), "github.com/alice"),
        ("ssh://git@gitlab.com:22/alice/team/mazes.git", Some("alice"), "gitlab.com/alice"),
        ("huggingface.co/spaces/alice/mazes", Some("alice"), "huggingface.co/spaces/alice"),
        ("huggingface.co/alice/mazes", Some("alice"), "huggingface.co/alice"),
        ("git.example.com/scm/rl/mazes", Some("scm"), "git.example.com/scm/rl"),
        ("git@lab:/srv/git/mazes.git", None, "lab:/srv/git"),
    ] {
        let Source::Git(git) = source(text) else { panic!("{text}") };
        assert_eq!((git.repository.owner().as_deref(), &*git.repository.owner_key()), (owner, key));
    }
}

#[test]
fn sources_print_in_one_form() {
    for (typed, printed) in [
        (
            "https://github.com/a/b/tree/main/envs/my%20maze",
            "github.com/a/b@main#subdirectory=envs/my%20maze",
        ),
        ("github.com/a/b/blob/v1/envs/Cargo.toml#L3", "github.com/a/b@v1#subdirectory=envs"),
        ("github.com/a/b/releases/tag/v1.2.0", "github.com/a/b@v1.2.0"),
        ("gitlab.com/a/b/c/-/tree/dev/x?ref_type=heads", "gitlab.com/a/b/c@dev#subdirectory=x"),
        ("huggingface.co/spaces/a/b/tree/main/x", "huggingface.co/spaces/a/b@main#subdirectory=x"),
        ("codeberg.org/a/b/src/branch/dev/x", "codeberg.org/a/b@dev#subdirectory=x"),
        ("github.com/a/b#subdirectory=./x/@feature/y", "github.com/a/b@feature/y#subdirectory=x"),
        ("github.com/a/b@>=v1.2, <2", "github.com/a/b@>=1.2,<2"),
        ("git.example.com:8443/a/b", "git.example.com:8443/a/b"),
        ("https://token@lab/a/b", "https://lab/a/b"),
        ("git@lab:/srv/git/b.git@main", "git@lab:/srv/git/b.git@main"),
        ("ssh://git@[::1]:22/a/b", "ssh://git@[::1]:22/a/b"),
        ("file://localhost/srv/my repo", "file:///srv/my%20repo"),
        ("PyPI:Gym_PushT[b, a] == 1.2", "pypi:gym-pusht[a,b]==1.2"),
        ("pypi:minigrid@3.0.0", "pypi:minigrid==3.0.0"),
        ("alice/Maze-v0@^1", "alice/Maze-v0@^1"),
        ("mazes/", "./mazes"),
        ("mazes /", "./mazes /"),
        ("file:///srv/é", "file:///srv/%C3%A9"),
        ("https://[::1]:8443/a/b", "https://[::1]:8443/a/b"),
        ("../my mazes@home", "../my mazes@home"),
    ] {
        assert_eq!(source(typed).to_string(), printed);
        assert_eq!(source(printed), source(typed));
    }
}

#[test]
fn the_owner_is_the_first_part_of_the_path() {
    for (text, owner) in [
        ("git.sr.ht/~jo.doe/mazes", Some("jo-doe")),
        ("gitlab.com/lab/team/mazes", Some("lab")),
        ("lab:alice/mazes.git", Some("alice")),
        ("git@lab:/srv/git/mazes.git", None),
        ("git@lab:~/mazes.git", None),
        ("file:///srv/alice/mazes", None),
        ("./alice/mazes", None),
        ("pypi:mazes", None),
    ] {
        assert_eq!(source(text).owner().as_deref(), owner, "{text}");
    }
}

#[test]
fn nothing_becomes_an_option_or_leaves_its_place() {
    for text in [
        "",
        "--upload-pack=x",
        "ssh://-oProxyCommand=x/a/b",
        "ssh://-oX@host/a/b",
        "git@-oX:a/b",
        "git@host:-x",
        "ssh://host/%2Dx",
        "ext::sh",
        "ftp://host/a/b",
        "github.com/a/../b/c",
        "github.com/a/%2e%2e/b/c",
        "github.com/a/b%0Ahost=x",
        "github.com/a/b@--force",
        "github.com/a/b@x:refs/heads/y",
        "github.com/a/b@",
        "github.com/a/b#subdirectory=../x",
        "github.com/a/b#subdirectory=%2Fetc",
        "github.com/a/b#subdir=x",
        "github.com/a/\u{1b}[2J",
        "github.com/",
        "github.com/a/b/tree/c/-/",
        "host:./22/a",
        "pypi:-r",
        "pypi:a @ https://host/a.whl",
        "pypi:a==1 --index-url=x",
        &"a".repeat(5000),
    ] {
        assert_eq!(text.parse::<Source>().unwrap_err().kind(), ErrorKind::InvalidSource, "{text}");
    }
}

#[test]
fn secrets_are_never_printed() {
    for text in [
        "https://user:hunter2@host.example/a/b",
        "https://hunter2@host.example/a/b@",
        "https://user:hunter2/x@host.example/a/b",
        "https://user:hunter2?x@host.example/a/b",
        "https://user:x@hunter2@host.example/a/b@",
        "ssh://user:hunter2@host.example/a/b",
        "user:hunter2@host.example/a/b",
        "https://host.example/a/b?token=hunter2",
    ] {
        let shown = match text.parse::<Source>() {
            Ok(source) => format!("{source} {source:?} {} {}", source.name(), source.key()),
            Err(error) => error.to_string(),
        };
        assert!(!shown.contains("hunter2"), "{shown}");
    }
}

#[test]
fn ids_follow_gymnasiums_grammar() {
    let id = |text: &str| text.parse::<EnvId>();
    assert_eq!(id(" CartPole-v1\n").unwrap().to_string(), "envpull/CartPole-v1");
    assert_eq!(id("a/x-v1-v2").unwrap().name(), "x-v1");
    assert_eq!(id("Alice/Maze-v0").unwrap(), id("alice/Maze-v0").unwrap());
    assert_ne!(id("alice/maze-v0").unwrap(), id("alice/Maze-v0").unwrap());
    assert!(id("a/X-v9").unwrap() < id("a/X-v10").unwrap());
    for text in
        ["a/X", "a/b/X-v0", "/X-v0", "a/-v0", "a.b/X-v0", "m:a/X-v0", "a/..-v0", "a/X-v4294967296"]
    {
        assert_eq!(id(text).unwrap_err().kind(), ErrorKind::InvalidId, "{text}");
    }
}

/// Whatever parses prints as text that parses to the same, since locks store that text.
#[test]
fn random_text_is_refused_or_survives_printing() {
    let starts = [
        "",
        "",
        "https://",
        "http://",
        "ssh://",
        "file:///",
        "git@h.io:",
        "h.io/a/",
        "pypi:",
        "a/",
    ];
    let pieces: Vec<_> =
        "a|B|h.io|www.|/|/|/|.|..|.git|@|:|:22|:443|#|?|&|-|-v1|~|%|%2e|%20|%40| |é|\\|[|]|[::1]|\
        tree/|blob/|/-/|subdirectory=|^1|*|==1|,|v|\u{feff}|\u{a0}|pypi|0"
            .split('|')
            .collect();
    let (mut rng, mut accepted) = (Rng::new(1), 0);
    let mut below = |count: usize| (rng.next_u64() % count as u64) as usize;
    let mut faults = Vec::new();
    for _ in 0..100_000 {
        let mut text = starts[below(starts.len())].to_owned();
        (0..=below(8)).for_each(|_| text += pieces[below(pieces.len())]);
        if let Ok(id) = text.parse::<EnvId>() {
            assert_eq!(id.to_string().parse::<EnvId>().unwrap(), id);
        }
        let Ok(parsed) = text.parse::<Source>() else { continue };
        accepted += 1;
        let printed = parsed.to_string();
        if printed.starts_with('-') || printed.parse::<Source>().ok() != Some(parsed) {
            faults.push((text, printed));
        }
    }
    faults.sort_by_key(|fault| fault.0.len());
    assert!(faults.is_empty(), "{} such as {:?}", faults.len(), &faults[..faults.len().min(40)]);
    assert!(accepted > 10_000, "only {accepted} texts were sources");
}
