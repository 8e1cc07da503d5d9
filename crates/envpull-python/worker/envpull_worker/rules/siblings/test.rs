use crate::pulled::{self, TINY};

#[test]
fn a_neighbour_is_found_unless_the_import_only_tests_for_a_library() {
    let imports =
        "from pay import REWARD\ntry:\n    import engine\nexcept ImportError:\n    REWARD += 1";
    let registry = pulled::store("siblings", |world| {
        world.write("tiny/tiny/__init__.py", TINY.replace("REWARD = 1", imports));
        world.write("tiny/tiny/pay.py", "from .deep.rate import REWARD");
        world.write("tiny/tiny/deep/rate.py", "from amounts.large import REWARD");
        world.write("tiny/tiny/amounts/__init__.py", "from amounts.large import REWARD");
        world.write("tiny/tiny/amounts/large.py", "REWARD = 4");
        world.write("tiny/tiny/engine.py", "");
        vec!["./tiny".into()]
    });
    let mut env = registry.make("test/Tiny-v0").unwrap();
    env.reset(0).unwrap();
    assert_eq!(env.step(0).unwrap().reward, 5.0);
}
