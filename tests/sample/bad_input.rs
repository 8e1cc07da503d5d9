//! What the sampler refuses, and with which words.

use envpull::sample::{AsyncSampler, Builder, MeanStdFilter, SampleBatch, Sampler};
use envpull::{Array, Error, ErrorKind, Options, Result, Value};

use crate::{counters, idle, make};

/// The error of building the sampler, or else of its first sample.
fn failure(builder: Builder) -> Error {
    builder.build().and_then(|mut sampler| sampler.sample()).unwrap_err()
}

#[track_caller]
fn assert_fails(builder: Builder, kind: ErrorKind, words: &str) {
    let error = failure(builder);
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

fn party() -> Builder {
    Sampler::builder(make("test/Party-v0", 2, Options::new())).seed(0)
}

#[test]
fn options_that_are_unfit_or_contradict_each_other() {
    let filter = || MeanStdFilter::new(10.0).unwrap();
    let plain = || counters(2, 5).policy("p", idle);
    let limited = make("test/Counter-v0", 1, Options::new().max_episode_steps(5));
    for (builder, words) in [
        (counters(2, 5), "needs a policy"),
        (plain().policy("p", idle), "two policies are called \"p\""),
        (plain().rollout_fragment_length(0), "`rollout_fragment_length` must be at least 1"),
        (plain().horizon(0), "`horizon` must be at least 1"),
        (plain().soft_horizon(true), "`soft_horizon` needs a `horizon`"),
        (plain().clip_rewards(0.0), "above zero"),
        (plain().clip_rewards(f64::NAN), "above zero"),
        (plain().clip_rewards(1.0).sign_rewards(true), "not both"),
        (plain().gae(1.5, 0.9), "from 0 to 1"),
        (plain().min_ready(3), "from 1 to the number of environments, 2"),
        (plain().render(true), "`render_mode`"),
        (plain().columns(&["prev_action"]), "choose from prev_actions"),
        (plain().filter("q", filter()), "no such policy"),
        (party().policy("p", idle).filter("p", filter()), "turn `flatten` on"),
        (Sampler::builder(limited).policy("p", idle).horizon(6), "stops after 5 steps"),
    ] {
        assert_fails(builder, ErrorKind::Usage, words);
    }
    assert_fails(plain().rollout_fragment_length(usize::MAX), ErrorKind::Limit, "one sample needs");
    let queue = AsyncSampler::with_queue_size(plain().build().unwrap(), 0);
    assert_eq!(queue.err().map(|error| error.kind()), Some(ErrorKind::Usage));
}

#[test]
fn agents_without_a_policy() {
    let two = || party().policy("ant", idle).policy("bee", idle);
    assert_fails(two(), ErrorKind::Policy, "agent \"cat\" has no policy");
    let lost = two().policy_mapping(|_, _| Ok("dog".into()));
    assert_fails(lost, ErrorKind::Policy, "is mapped to \"dog\", which is no policy");
    let failing = two().policy_mapping(|_, _| Err(Error::new(ErrorKind::Io, "no")));
    assert_fails(failing, ErrorKind::Policy, "the policy mapping failed for agent");
}

#[test]
fn outputs_that_are_unfit() {
    type Write = fn(usize, &mut SampleBatch) -> Result<()>;
    let cases: [(Write, &str); 8] = [
        (|_, out| out.insert("actions", Array::vector(&[0i64; 3])), "must have 2 rows"),
        (
            |_, out| out.insert("actions", Array::new(&[2, 1], &[0i64; 2]).unwrap()),
            "int64 of shape [2], not int64 of shape [2, 1]",
        ),
        (|_, out| out.insert("rewards", Array::vector(&[0.0; 2])), "the sampler's own column"),
        (|_, out| out.insert("state_out_0", Array::vector(&[0.0; 2])), "no initial state"),
        (
            |call, out| if call == 0 { out.insert("x", Array::vector(&[0.0; 2])) } else { Ok(()) },
            "must give \"x\" in every call",
        ),
        (
            |call, out| if call == 1 { out.insert("x", Array::vector(&[0.0; 2])) } else { Ok(()) },
            "which its first call did not",
        ),
        (
            |call, out| {
                out.insert("x", Array::new(&[2, call + 1], &vec![0u8; 2 * call + 2]).unwrap())
            },
            "uint8 of shape [2, 1], not",
        ),
        (
            |_, out| {
                *out = SampleBatch::new(2);
                Ok(())
            },
            "must give \"actions\"",
        ),
    ];
    for (write, words) in cases {
        let mut calls = 0..;
        let policy =
            move |_: &SampleBatch, out: &mut SampleBatch| write(calls.next().unwrap(), out);
        assert_fails(counters(2, 5).policy("p", policy), ErrorKind::Policy, words);
    }
    assert_fails(counters(2, 5).policy("p", idle).gae(0.9, 0.9), ErrorKind::Policy, "\"vf_preds\"");
    let wild =
        |_: &SampleBatch, out: &mut SampleBatch| out.insert("actions", Array::vector(&[0i64, 7]));
    assert_fails(counters(2, 5).policy("p", wild), ErrorKind::Action, "environment 1");
}

#[test]
fn observation_functions_that_are_unfit() {
    let forgetful = party().policy("p", idle).observation_fn(None, |_| Ok(Value::Null));
    assert_fails(forgetful, ErrorKind::Policy, "it gave nothing for agent \"ant\"");
    let wide = counters(1, 5).policy("p", idle).observation_fn(None, |_| Ok(vec![1.0, 2.0].into()));
    assert_fails(wide, ErrorKind::Policy, "the observation function failed");
    let endless =
        counters(1, 5).policy("p", idle).observation_fn(None, |_| Ok(vec![f64::NAN].into()));
    let filtered = endless.filter("p", MeanStdFilter::new(1.0).unwrap());
    assert_fails(filtered, ErrorKind::Environment, "NaN or infinite");
}

#[test]
fn a_policy_that_failed_is_asked_again_and_nothing_is_lost() {
    let mut calls = 0..;
    let policy = move |_: &SampleBatch, _: &mut SampleBatch| match calls.next() {
        Some(2) => Err(Error::new(ErrorKind::Io, "not now")),
        _ => Ok(()),
    };
    let mut sampler =
        counters(1, 0).policy("p", policy).rollout_fragment_length(4).build().unwrap();
    assert_eq!(sampler.sample().unwrap_err().message(), "policy \"p\" failed: not now");
    assert_eq!(sampler.sample().unwrap()["p"].slice::<f32>("obs").unwrap(), [0.0, 1.0, 2.0, 3.0]);
}

#[test]
fn any_other_failure_is_final() {
    let mut calls = 0..;
    let builder = counters(1, 0).policy("p", idle).observation_fn(None, move |episode| {
        Ok(if calls.next() == Some(2) { Value::Null } else { episode.observation() })
    });
    let mut sampler = builder.build().unwrap();
    assert_eq!(sampler.next().unwrap().unwrap_err().kind(), ErrorKind::Policy);
    assert!(sampler.next().is_none());
    assert_eq!(sampler.sample().unwrap_err().kind(), ErrorKind::Closed);
}
