//! What a build runs and what it is given, with a registry and secrets that the test made up.

use crate::kernel::has_sandbox;
use crate::pulled::{self, TINY, envpull, first_return};
use crate::registry::{Distribution, PASSWORD, Registry, with_engine};
use crate::support::{self, World};

const ID: &str = "test/Tiny-v0";

#[test]
fn builds_get_their_requirements_from_a_private_registry_and_never_its_password() {
    let world = World::new();
    if !has_sandbox(&world) {
        return;
    }
    let registry = Registry::new(&world);
    let address = format!("{}/private", registry.server.url);
    let with_login = address.replace("://", &format!("://me:{PASSWORD}@"));
    let settings = world.path("config/uv/uv.toml");
    let netrc = world.path("config/netrc");
    let script = format!(
        "import glob, socket, toola
def get_requires_for_build_wheel(config_settings=None):
    return ['toolb']
build = build_wheel
def build_wheel(*args):
    import toolb
    return build(*args)
seen = repr(os.environ)
for path in [{settings:?}, {netrc:?}, '/proc/%d/environ' % os.getppid()]:
    try:
        seen += open(path).read()
    except OSError:
        pass
assert {PASSWORD:?} not in seen
try:
    socket.create_connection(('127.0.0.1', {})).close()
except OSError:
    pass
else:
    raise SystemExit('the network is open')",
        registry.server.url.rsplit(':').next().unwrap()
    );
    let spy = |name, module| Distribution {
        build_requires: &["toola"],
        script: &script,
        ..Distribution::new(name, module)
    };
    registry.wheel(Distribution::new("toola", ""));
    registry.source(Distribution::new("toolb", ""));
    registry.source(spy("engine", "REWARD = 7"));
    let module = with_engine();
    registry.source(Distribution { requires: &["engine"], ..spy("tiny", &module) });

    for way in ["variable", "settings", "netrc"] {
        let mut pull = pulled::command(&world, &["pull", "pypi:tiny", "--adopt"]);
        pull.env("XDG_CONFIG_HOME", world.path("config")).env("NETRC", &netrc);
        pull.env("ENVPULL_HOME", world.path(way)).env("FTP_PROXY", &with_login);
        support::write(&settings, "");
        match way {
            "variable" => drop(pull.env("UV_INDEX", &with_login)),
            "settings" => support::write(&settings, format!("[[index]]\nurl = {with_login:?}")),
            _ => {
                support::write(&netrc, format!("machine 127.0.0.1 login me password {PASSWORD}"));
                pull.env("UV_INDEX", &address);
            }
        }
        world.run(&mut pull).success().says("Building engine==1").says("tiny/Tiny-v0");
    }
}

#[test]
fn a_build_that_downloads_needs_a_grant_that_its_workers_do_not_get() {
    let world = World::new();
    if !has_sandbox(&world) {
        return;
    }
    let registry = Registry::new(&world);
    support::write(&world.path("registry/data"), "REWARD = 7");
    let download = format!(
        "import urllib.request as web; web.build_opener(web.ProxyHandler({{}})).open('{}/data')",
        registry.server.url
    );
    let script = format!("assert {PASSWORD:?} not in repr(os.environ)\nif True:\n    {download}");
    registry.source(Distribution { script: &script, ..Distribution::new("engine", "REWARD = 7") });
    world.write("tiny/requirements.txt", "gymnasium\nengine");
    world.write("tiny/tiny.py", with_engine().replace("return 0, {}", &download));
    let pull = || {
        let mut pull = pulled::command(&world, &["pull", "./tiny", "--no-probe"]);
        pull.env("http_proxy", format!("http://me:{PASSWORD}@127.0.0.1:9"));
        world.run(pull.env("UV_INDEX", &registry.server.url))
    };
    pull().failure("build").says("envpull sandbox allow [ROOT]/work/tiny --build-network");
    envpull(&world, &["sandbox", "allow", "./tiny", "--build-network"]).success();
    pull().success();
    let refused = envpull(&world, &["run", ID]).failure("missing-tool").stderr;
    assert!(refused.ends_with("`envpull sandbox allow [ROOT]/work/tiny --network`\n"), "{refused}");
}

#[test]
fn an_address_in_a_dependency_gets_no_login_and_no_variables() {
    let world = World::new();
    let registry = Registry::new(&world);
    let url = &registry.server.url;
    let netrc = world.write("netrc", format!("machine 127.0.0.1 login me password {PASSWORD}"));
    world.write("tiny/requirements.txt", format!("outer @ {url}/outer-1-py3-none-any.whl"));
    world.write("tiny/tiny.py", with_engine());
    registry.source(Distribution::new("engine", "REWARD = 7"));
    let pull = |folder: &str| {
        let engine = format!("engine @ {url}/{folder}/engine-1.tar.gz");
        registry.wheel(Distribution { requires: &[&engine], ..Distribution::new("outer", "") });
        let mut pull = pulled::command(&world, &["pull", "./tiny"]);
        world.run(pull.env("NETRC", &netrc).env("UV_INDEX_OWN_PASSWORD", PASSWORD))
    };
    pull("${UV_INDEX_OWN_PASSWORD}").failure("manifest");
    pull("private").failure("authentication");
    for (request, _) in registry.server.take_requests() {
        assert!(!request.path.contains(PASSWORD) && !request.headers.contains_key("authorization"));
    }
    pull("public").success();
    assert_eq!(first_return(&world, ID), 7.0);
}

#[test]
fn a_repository_that_a_dependency_or_a_backend_names_is_fetched_by_envpull() {
    let world = World::new();
    let publish = |distribution: Distribution| {
        let repository = world.repository(&format!("github.com/test/{}", distribution.name));
        repository.copy_from(distribution.write(world.path("src"))).commit()
    };
    publish(Distribution::new("tool", ""));
    let commit = publish(Distribution {
        build_requires: &["tool @ git+https://github.com/test/tool"],
        script: "import tool",
        ..Distribution::new("engine", "REWARD = 7")
    });
    let requires = &[
        "engine @ git+https://github.com/test/engine",
        "gone @ git+https://github.com/test/gone ; extra == 'unused'",
    ];
    publish(Distribution { requires, ..Distribution::new("outer", "") });
    world.write("tiny/requirements.txt", "git+https://github.com/test/outer");
    world.write("tiny/tiny.py", with_engine());
    envpull(&world, &["init"]).success();
    envpull(&world, &["pull", "./tiny"]).success();
    assert_eq!(first_return(&world, ID), 7.0);
    let lock = std::fs::read_to_string(world.path("work/envpull.lock")).unwrap();
    assert!(lock.contains(&format!("github.com/test/engine@{commit}")), "{lock}");
}

#[test]
fn a_byte_order_mark_and_a_store_with_an_odd_name_change_nothing() {
    let world = World::new();
    let system = "\u{feff}[build-system]\r\nrequires = ['setuptools']\r\n";
    world.write("tiny/pyproject.toml", system);
    world.write("tiny/setup.cfg", "\u{feff}[metadata]\r\nname = tiny\r\nversion = 4.2\r\n");
    world.write("tiny/tiny.py", with_engine());
    Registry::new(&world).source(Distribution::new("engine", "REWARD = 7"));
    Distribution::new("other", "").write(world.path("work"));
    let mut pull = pulled::command(&world, &["pull", "./tiny", "--with", "./other-1"]);
    pull.args(["--with", "../registry/engine-1.tar.gz"]);
    world.run(pull.env("ENVPULL_HOME", world.path("c# 5%;[é]?"))).success().says("4.2");
}

#[test]
fn source_is_read_as_python_reads_it() {
    let world = World::new();
    let setup = "import setuptools\n# python_requires='<3'\nsetuptools.setup()";
    world.write("tiny/setup.py", setup);
    let options = "[options]\n# python_requires = <3\ninstall_requires =\n  gymnasium\n  colorama";
    world.write("tiny/setup.cfg", format!("[metadata]\nname = tiny\nversion = 4.2\n{options}"));
    let notes = "'''Use it so:\nimport pandas\n'''\nimport colorama\n";
    world.write("tiny/tiny/__init__.py", format!("{notes}{TINY}"));
    world.write("tiny/tiny/old.py", "print 'Python 2'\nimport os, \\\n  six\n");
    // With two folders, setuptools refuses to guess the packages.
    world.write("tiny/pictures/a.png", "");
    let report = envpull(&world, &["pull", "./tiny"]).success().says("4.2").says("added six==");
    assert!(!(report.stdout + &report.stderr).contains("pandas"));

    world.write("tiny/setup.py", "OLD = '<3'\nraise SystemExit(dict(python_requires=OLD))");
    envpull(&world, &["pull", "./tiny"]).failure("resolution").says("needs Python <3");
}

#[test]
fn a_build_that_asks_git_gets_the_version_that_a_clone_would() {
    let world = World::new();
    let engine = world.repository("github.com/test/engine");
    let scm = "[build-system]\nrequires = ['setuptools', 'setuptools-scm']\n[tool.setuptools_scm]\n\
        [project]\nname = 'engine'\ndynamic = ['version']";
    engine.write("pyproject.toml", scm).write("engine.py", "").commit();
    engine.tag("v2.0.0").commit();
    let last = engine.commit();

    let tiny = world.repository("github.com/test/tiny");
    let setup = "import setuptools, subprocess
tag = subprocess.check_output(['git', 'describe', '--dirty']).decode().strip()
setuptools.setup(name='tiny', version=tag[1:], py_modules=['tiny'])";
    let seen = "def step(self, action):
        from importlib.metadata import version
        raise ValueError(version('tiny') + ' ' + version('engine'))";
    tiny.write("setup.py", setup).write("tiny.py", TINY.replace("def step(self, action):", seen));
    std::os::unix::fs::symlink("tiny.py", tiny.path.join("link")).unwrap();
    tiny.commit();
    tiny.commit();
    tiny.tag("v1.0.0");
    let with = "--with=git+https://github.com/test/engine";
    envpull(&world, &["pull", "github.com/test/tiny", with, "--no-probe"]).success();
    let expected = format!("1.0.0 2.0.1.dev2+g{}", &last[..7]);
    envpull(&world, &["run", ID]).failure("environment").says(&expected);
}

#[test]
fn a_build_with_a_crate_has_the_rust_toolchain() {
    let world = World::new();
    let setup = "import setuptools, subprocess
pay = subprocess.check_output('cargo run --quiet --offline'.split(), cwd='pay', text=True)
open('engine.py', 'w').write(pay)
setuptools.setup(name='tiny', py_modules=['tiny', 'engine'], ext_modules=[])";
    world.write("tiny/setup.py", setup);
    world.write("tiny/pay/Cargo.toml", "package = { name = 'pay', edition = '2021' }");
    world.write("tiny/pay/src/main.rs", r#"fn main() { println!("REWARD = {}", 6 * 7) }"#);
    world.write("tiny/tiny.py", with_engine());
    envpull(&world, &["pull", "./tiny"]).success();
    assert_eq!(first_return(&world, ID), 42.0);
}

#[test]
fn what_was_built_past_an_error_is_told_and_not_kept() {
    let world = World::new();
    let registry = Registry::new(&world);
    let script = "print('engine.c:1:10: fatal error: eigen.h: No such file', '\\n.' * 99)";
    registry.source(Distribution { script, ..Distribution::new("engine", "REWARD = 7") });
    world.write("tiny/requirements.txt", "gymnasium\nengine");
    for edit in ["", "#"] {
        world.write("tiny/tiny.py", with_engine() + edit);
        let pull = registry.envpull(&["pull", "./tiny"]).success();
        pull.says("engine==1 may lack a part, as its build went on after: engine.c:1:10: fatal");
    }
}

#[test]
fn an_address_may_be_a_tarball_with_no_ending() {
    let world = World::new();
    let registry = Registry::new(&world);
    registry.source(Distribution::new("zzengine", "REWARD = 7"));
    std::fs::rename(world.path("registry/zzengine-1.tar.gz"), world.path("registry/main")).unwrap();
    let address = format!("{}/ann/engine/tarball/main#egg=zzengine-1", registry.server.url);
    world.write("tiny/requirements.txt", format!("gymnasium\nzzengine @ {address}"));
    world.write("tiny/tiny.py", with_engine().replace("engine", "zzengine"));
    envpull(&world, &["pull", "./tiny"]).success();
    assert_eq!(first_return(&world, ID), 7.0);
}
