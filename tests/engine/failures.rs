//! Bad input, and environments that fail, panic, crash or hang.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use envpull::sdk::{self, Config, Context, Description, Observation, Step};
use envpull::{
    Array, Batch, Column, ErrorKind, Options, Progress, Registration, RenderMode, Space,
};

use crate::{REGISTRY, WAYS, Way};

const FAIL: i64 = 1;
const PANIC: i64 = 2;
const ABORT: i64 = 3;
const HANG: i64 = 4;
const PRINT: i64 = 5;

fn moody() -> Options {
    Options::new().kwarg("moods", true).threads(2)
}

#[test]
fn an_unfit_action_names_its_environment_and_steps_nothing() {
    for way in WAYS {
        let mut envs = way.vec("Walk", 4, Options::new());
        assert_eq!(envs.step([0i64; 4]).unwrap_err().kind(), ErrorKind::NeedsReset);
        envs.reset(0).unwrap();
        for outside in [2, -2, i64::MAX, i64::MIN] {
            let error = envs.step([1, 1, outside, 1]).unwrap_err();
            assert_eq!((error.kind(), error.env_index()), (ErrorKind::Action, Some(2)));
            let expected =
                format!("environment 2: the action {outside} is outside Discrete(3, start=-1)");
            assert!(error.message().ends_with(&expected), "{error}");
        }
        assert_eq!(envs.step([1i64; 3]).unwrap_err().kind(), ErrorKind::Action);
        assert_eq!(envs.step([1.0, 0.5, 1.0, 1.0]).unwrap_err().env_index(), Some(1));
        let mut shrunk = Batch::new(&envs.description().action_space, 4).unwrap();
        shrunk.columns_mut()[0] = Column::Array(Array::vector(&[1i64]));
        assert_eq!(envs.step(shrunk).unwrap_err().kind(), ErrorKind::Action);
        assert_eq!(
            envs.step([1u8; 4]).unwrap().infos().declared().as_slice::<i64>().unwrap(),
            [1; 4]
        );
    }
}

#[test]
fn a_failure_names_its_member_whether_or_not_threads_are_at_work() {
    // Quick steps settle on one call for the whole batch, and slow ones on a thread for each half.
    for count in [4, 4000] {
        let mut envs = Way::Plugin.vec("Moody", count, moody());
        let mut actions = vec![0; count];
        envs.reset(0).unwrap();
        (0..5).for_each(|_| _ = envs.step(&actions).unwrap());
        actions[count - 1] = FAIL;
        assert_eq!(envs.step(&actions).unwrap_err().env_index(), Some(count - 1));
    }
}

#[test]
fn unfit_options_are_refused() {
    for way in WAYS {
        let refusal = |count, options| way.try_vec("Walk", count, options).unwrap_err();
        assert_eq!(refusal(0, Options::new()).kind(), ErrorKind::Usage);
        assert_eq!(refusal(1, Options::new().threads(0)).kind(), ErrorKind::Usage);
        assert_eq!(refusal(1 << 40, Options::new()).kind(), ErrorKind::Limit);
        assert_eq!(refusal(usize::MAX, Options::new()).kind(), ErrorKind::Limit);
        let cases = [
            (
                Options::new().kwarg("bussy", 1),
                "unknown kwarg `bussy`; this environment takes busy_micros",
            ),
            (
                Options::new().kwarg("busy_micros", "no"),
                "`busy_micros` must be a whole number, zero or more, not \"no\"",
            ),
            (
                Options::new().render_mode(RenderMode::Ansi),
                "there is no render mode `ansi`; its modes: rgb_array",
            ),
        ];
        for (options, message) in cases {
            let error = refusal(1, options);
            assert_eq!(
                (error.kind(), error.message()),
                (ErrorKind::Argument, &*format!("{}: {message}", way.id("Walk")))
            );
        }
    }
}

#[test]
fn a_failure_or_a_panic_names_its_environment_and_a_reset_mends_it() {
    for way in WAYS {
        let mut envs = way.vec("Moody", 4, moody());
        let cases = [
            (FAIL, ErrorKind::Environment, "environment 3: out of \\u{1b}[31msorts"),
            (PANIC, ErrorKind::Panic, "environment 3: the environment panicked: beside itself"),
        ];
        for (action, kind, message) in cases {
            envs.reset(0).unwrap();
            let error = envs.step([0, 0, 0, action]).unwrap_err();
            assert_eq!((error.kind(), error.env_index()), (kind, Some(3)), "{way:?}");
            assert!(error.message().ends_with(message), "{error}");
            assert_eq!(envs.step([0i64; 4]).unwrap_err().kind(), ErrorKind::NeedsReset);
        }
        envs.reset(None).unwrap();
        assert_eq!(envs.step([0i64; 4]).unwrap().rewards(), [1.0; 4]);
    }
}

#[test]
fn an_isolated_crash_gives_the_index_the_status_and_the_last_output() {
    let mut envs = Way::Isolated.vec("Moody", 4, moody());
    envs.reset(0).unwrap();
    assert_eq!(envs.step([PRINT; 4]).unwrap().rewards(), [1.0; 4]);
    let error = envs.step([0, 0, 0, ABORT]).unwrap_err();
    assert_eq!((error.kind(), error.env_index()), (ErrorKind::WorkerCrashed, Some(3)));
    assert!(
        error.message().contains("SIGABRT") && error.message().ends_with("last words"),
        "{error}"
    );

    envs.reset(0).unwrap();
    envs.send(&[0, 1], [ABORT, 0]).unwrap();
    assert_eq!(envs.recv(2).unwrap_err().env_index(), Some(0));
    envs.reset(0).unwrap();
    assert_eq!(envs.step([0i64; 4]).unwrap().rewards(), [1.0; 4]);
}

#[test]
fn a_hang_ends_at_the_timeout() {
    let mut envs = Way::Plugin.vec("Moody", 2, moody().threads(1).timeout(Duration::from_secs(2)));
    envs.reset(0).unwrap();
    let error = envs.step([0, HANG]).unwrap_err();
    assert_eq!((error.kind(), error.env_index()), (ErrorKind::Timeout, Some(1)));
}

#[test]
fn an_interrupt_ends_a_wait() {
    let stop = Arc::new(AtomicBool::new(false));
    let seen = stop.clone();
    let progress = Progress::default().with_interrupt(move || seen.load(Ordering::Relaxed));
    let mut env = Way::Isolated.env("Moody", moody().progress(progress));
    env.reset(0).unwrap();
    stop.store(true, Ordering::Relaxed);
    assert_eq!(env.step(HANG).unwrap_err().kind(), ErrorKind::Interrupted);
}

#[test]
fn a_failed_member_is_restarted_as_a_truncation_if_asked() {
    let mut envs = Way::Plugin.vec("Moody", 3, moody().restart_failed(true));
    envs.reset(0).unwrap();
    for action in [ABORT, PANIC, FAIL] {
        let steps = envs.step([0, action, 0]).unwrap();
        assert_eq!(
            (steps.rewards(), steps.truncated()),
            (&[1.0, 0.0, 1.0][..], &[false, true, false][..])
        );
        assert!(steps.infos().get(1).get("restarted").is_some());
        assert_eq!(envs.step([0i64; 3]).unwrap().was_reset(), [false, true, false]);
    }
    assert_eq!(envs.step([0i64; 3]).unwrap().observations().as_slice::<i64>().unwrap(), [7, 1, 7]);
}

#[test]
fn a_member_that_is_restarted_in_its_first_send_keeps_its_observation() {
    let mut envs = Way::Plugin.vec("Moody", 2, moody().restart_failed(true));
    envs.reset(0).unwrap();
    envs.step([0i64; 2]).unwrap();
    envs.send(&[1], [ABORT]).unwrap();
    assert_eq!(envs.recv(1).unwrap(), [1]);
    assert_eq!(envs.last().truncated(), [false, true]);
    assert_eq!(envs.last().observations().as_slice::<i64>().unwrap(), [1, 1]);
}

struct Liar;

impl sdk::Env for Liar {
    type Action = i64;

    fn new(_: &Config) -> sdk::Result<Self> {
        Ok(Self)
    }

    fn describe(&self) -> Description {
        Description::new(Space::boxed(0.0f32, 1.0, &[2]), Space::discrete(2))
    }

    fn reset(&mut self, _: &mut Context) -> sdk::Result<()> {
        Ok(())
    }

    fn step(&mut self, _: &i64, _: &mut Context) -> sdk::Result<Step> {
        Ok(Step::reward(0.0))
    }

    fn observe(&self) -> impl Observation {
        [0.0f32; 3]
    }
}

#[test]
fn an_observation_that_does_not_fit_its_space_is_an_error() {
    REGISTRY.register(Registration::new::<Liar, _>("own/Liar-v0")).unwrap();
    let error = REGISTRY.make("own/Liar-v0").unwrap().reset(0).unwrap_err();
    let flaw =
        "the observation does not fit its space: the space has 2 elements, but the code uses 3";
    assert_eq!(error.message(), format!("own/Liar-v0: {flaw}"));
}

#[test]
fn threads_that_share_the_check_of_a_large_batch_miss_no_row() {
    let count = 70_001;
    let [mut two, mut one] =
        [2, 1].map(|threads| Way::BuiltIn.vec("Walk", count, Options::new().threads(threads)));
    let mut actions: Vec<i64> = (0..count as i64).map(|row| row % 3 - 1).collect();
    for envs in [&mut two, &mut one] {
        envs.reset(0).unwrap();
        envs.step(&actions).unwrap();
    }
    for row in [0, count / 2, count / 2 + 1, count - 1] {
        let kept = std::mem::replace(&mut actions[row], 2);
        assert_eq!(two.step(&actions).unwrap_err().env_index(), Some(row));
        actions[row] = kept;
    }
    assert!(
        two.step(&actions).unwrap().observations() == one.step(&actions).unwrap().observations()
    );
}
