//! `envpull bench`.

use snapbox::str;

use crate::support::World;

#[test]
fn json_has_the_counts_and_their_rate() {
    let args = ["bench", "CartPole-v1", "--num-envs=20", "--threads=1", "--seconds=0.2", "--json"];
    let result = World::new().envpull(args).json();
    assert_eq!(result["id"], "envpull/CartPole-v1");
    assert_eq!((&result["num_envs"], &result["threads"]), (&20.into(), &1.into()));
    let [steps, seconds, rate] =
        ["steps", "seconds", "steps_per_second"].map(|key| result[key].as_f64().unwrap());
    assert!(steps > 0.0 && steps % 20.0 == 0.0, "{result}");
    assert_eq!(rate, steps / seconds);
}

#[test]
fn resets_are_counted_among_the_steps() {
    // Every move on this lake ends the episode, so every second step is a reset.
    let lake = "--kwarg=desc=['HHH', 'HSH', 'HHH']";
    let args = ["bench", "FrozenLake-v1", lake, "--num-envs=300", "--seconds=0.05", "--json"];
    let result = World::new().envpull(args).json();
    let [steps, resets] = ["steps", "resets"].map(|key| result[key].as_u64().unwrap());
    assert!(steps.abs_diff(2 * resets) <= 300, "{result}");
}

#[test]
fn a_core_environment_gets_a_large_batch_by_default() {
    let outcome = World::new().envpull(["bench", "Pendulum-v1", "--threads=1", "--seconds=0.01"]);
    let line = "envpull/Pendulum-v1 x 4096 on 1 thread: [..] steps/s\n";
    snapbox::assert_data_eq!(outcome.success().stdout, line);
}

#[test]
fn bad_arguments_are_refused() {
    let world = World::new();
    for (argument, kind) in [
        ("--num-envs=0", "usage"),
        ("--threads=0", "usage"),
        ("--num-envs=1000000000000000", "limit"),
    ] {
        world.envpull(["bench", "CartPole-v1", argument]).failure(kind);
    }
    for seconds in ["0", "-1", "nan", "inf", "soon"] {
        let outcome = world.envpull(["bench", "CartPole-v1", &format!("--seconds={seconds}")]);
        outcome.prints(format!(
"\
error: invalid value '{seconds}' for '--seconds <SECONDS>': it must be a number of seconds above zero

For more information, try '--help'.
? 2
"));
    }
    world.envpull(["bench", "CartPol-v1"]).prints(str![[r#"
error[unknown-name]: CartPol-v1 is not in the user-wide registry in [ROOT]/home: `envpull` has no environment named `CartPol`
hint: did you mean `envpull/CartPole-v1`?
? 1

"#]]);
}
