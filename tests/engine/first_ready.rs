//! Send and receive.

use envpull::{Autoreset, ErrorKind, Map, Options, Reset, Rng};

use crate::autoreset::{MODES, Reference, Row};
use crate::{WAYS, Way};

#[test]
fn each_member_plays_as_it_would_alone_in_any_order_of_arrival() {
    let mut rng = Rng::new(8);
    for (way, mode) in WAYS.into_iter().flat_map(|way| MODES.map(|mode| (way, mode))) {
        let mut envs = way.vec("Walk", 6, Options::new().autoreset(mode).threads(2));
        let mut references: Vec<_> = (0..6).map(|_| Reference::new()).collect();
        let mut expected: Vec<_> =
            (0..6).map(|row| references[row].reset(Some(row as u64))).collect();
        envs.send_reset(0).unwrap();
        for _ in 0..80 {
            let count = rng.integers(1, 7) as usize;
            let ready = envs.recv(count).unwrap();
            assert_eq!(ready.len(), count);
            for &row in &ready {
                assert_eq!(Row::of(envs.last(), row, mode), expected[row], "{way:?} {mode:?}");
            }
            for row in ready {
                if references[row].ended && mode == Autoreset::Disabled {
                    expected[row] = references[row].reset(None);
                    envs.send_reset(Reset::new().mask((0..6).map(|other| other == row).collect()))
                        .unwrap();
                } else {
                    let action = rng.integers(-1, 2);
                    expected[row] = references[row].step(action, mode);
                    envs.send(&[row], [action]).unwrap();
                }
            }
        }
        // Lockstep takes over where send and receive left off.
        envs.recv(6).unwrap();
        if mode != Autoreset::Disabled {
            let steps = envs.step([1i64; 6]).unwrap();
            (0..6).for_each(|row| {
                assert_eq!(Row::of(steps, row, mode), references[row].step(1, mode))
            });
        }
    }
}

#[test]
fn a_slow_member_does_not_hold_up_the_others() {
    let folder = tempfile::tempdir().unwrap();
    let gate = folder.path().join("gate");
    let options =
        Options::new().threads(2).kwarg("moods", true).kwarg("gate", gate.to_str().unwrap());
    let mut envs = Way::Plugin.vec("Moody", 2, options);
    if envs.threads() < 2 {
        return eprintln!("skipped: this needs two CPUs");
    }
    envs.reset(0).unwrap();
    envs.send(&[0], [6i64]).unwrap();
    for _ in 0..5 {
        envs.send(&[1], [0i64]).unwrap();
        assert_eq!(envs.recv(1).unwrap(), [1]);
    }
    std::fs::write(gate, "").unwrap();
    assert_eq!(envs.recv(1).unwrap(), [0]);
    assert_eq!(envs.last().observations().as_slice::<i64>().unwrap(), [1, 5]);
}

#[test]
fn each_reset_keeps_its_own_options() {
    let mut envs = Way::BuiltIn.vec("Walk", 3, Options::new().threads(1));
    for row in 0..3 {
        let mask = (0..3).map(|other| other == row).collect();
        envs.send_reset(Reset::new().mask(mask).options(Map::new().with("start", row))).unwrap();
    }
    envs.recv(3).unwrap();
    assert_eq!(envs.last().infos().declared().as_slice::<i64>().unwrap(), [0, 1, 2]);
}

#[test]
fn misuse_is_refused_and_never_waits() {
    let mut envs = Way::BuiltIn.vec("Walk", 3, Options::new());
    assert_eq!(envs.recv(1).unwrap_err().kind(), ErrorKind::Usage);
    assert_eq!(envs.send(&[0], [0i64]).unwrap_err().kind(), ErrorKind::NeedsReset);
    envs.reset(0).unwrap();
    assert_eq!(envs.send(&[3], [0i64]).unwrap_err().kind(), ErrorKind::Usage);
    assert_eq!(envs.send(&[1, 1], [0i64, 0]).unwrap_err().env_index(), Some(1));
    assert_eq!(envs.send(&[0, 2], [0i64, 5]).unwrap_err().env_index(), Some(2));
    envs.send(&[1], [0i64]).unwrap();
    assert_eq!(envs.recv(2).unwrap_err().kind(), ErrorKind::Usage);
    assert_eq!(envs.step([0i64; 3]).unwrap_err().kind(), ErrorKind::Usage);
    envs.reset(0).unwrap();
    assert_eq!(envs.step([1i64; 3]).unwrap().infos().declared().as_slice::<i64>().unwrap(), [1; 3]);
}
