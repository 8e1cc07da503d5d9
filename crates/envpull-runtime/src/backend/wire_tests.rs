//! Damaged messages and descriptions are refused, and never panic or ask for absurd memory.

use envpull_sdk::{Array, DType, Description, Map, Rng, Space, Value};

use super::wire::{DONE, checked_length, decode, encode};
use crate::env::Batch;

fn encoded(value: &Value) -> Vec<u8> {
    let mut message = Vec::new();
    encode(&mut message, DONE, value).unwrap();
    message.split_off(4)
}

fn wide_description() -> Value {
    let of = |kind: &str| Map::new().with("type", kind);
    let small = || Space::discrete(3).to_value();
    let unfixed = [
        of("sequence").with("item", small()).with("stack", true),
        of("graph").with("node", small()).with("edge", small()),
        of("one_of").with("spaces", vec![small(), Space::text(0, 4, "ab").to_value()]),
        of("box")
            .with("dtype", "float16")
            .with("shape", vec![2])
            .with("low", vec![0, 1])
            .with("high", 2.5),
    ];
    let observation = Space::tuple(unfixed.map(|space| Space::from_value(&space.into()).unwrap()));
    let action = Space::dict([
        ("box", Space::bounded(&[f32::NEG_INFINITY, 0.0], &[1.0, f32::INFINITY])),
        ("wide", Space::boxed(0, u64::MAX, &[2, 0])),
        ("dials", Space::multi_discrete_from(&[-1, 0], &[3, 2])),
        ("bits", Space::multi_binary(&[3])),
    ]);
    Description::with_agents([("one", observation, action)])
        .infos([("n", Space::discrete(2))])
        .to_value()
}

#[test]
fn values_and_descriptions_come_back_unchanged() {
    let plain = Value::Tuple(vec![
        Value::Null,
        true.into(),
        (-1).into(),
        0.5.into(),
        "é".into(),
        Array::scalar(7u8).into(),
    ]);
    assert_eq!(decode(&encoded(&plain)), Ok((DONE, plain)));
    let described = decode(&encoded(&wide_description())).unwrap().1;
    assert_eq!(Description::from_value(&described).unwrap().to_value(), wide_description());
}

#[test]
fn mutated_messages_are_read_or_refused() {
    let (original, mut rng, mut accepted) = (encoded(&wide_description()), Rng::new(11), 0);
    for _ in 0..20_000 {
        let mut message = original.clone();
        for _ in 0..rng.integers(1, 4) {
            let at = rng.integers(0, message.len() as i64) as usize;
            match rng.integers(0, 8) {
                0 => message.truncate(at + 1),
                1..4 => message[at] = *rng.choice(&[0, 1, 2, 5, 8, 0x7f, 0x80, 0xff]),
                _ => message[at] = rng.next_u64() as u8,
            }
        }
        let Ok((_, value)) = decode(&message) else { continue };
        let Ok(description) = Description::from_value(&value) else { continue };
        accepted += 1;
        for space in [description.observation_space, description.action_space] {
            assert_eq!(Space::from_value(&space.to_value()).as_ref(), Ok(&space));
            let size = |space: &Space| {
                space.layout().and_then(|(dtype, shape)| Array::size_of(dtype, shape))
            };
            if space.leaves().iter().all(|leaf| size(&leaf.space) < Some(1 << 12)) {
                let Ok(mut batch) = Batch::new(&space, 2) else { continue };
                if batch.sample(&mut rng).is_ok() {
                    let row = batch.get(0);
                    batch.set(1, &row).unwrap();
                }
            }
        }
    }
    assert!(accepted > 100, "only {accepted} mutations reached the checks behind the parser");
}

#[test]
fn a_description_whose_paths_would_fill_memory_is_refused() {
    let read = |leaves: usize| {
        let wide = Space::tuple(vec![Space::discrete(2); leaves]);
        let space = Space::dict([("k".repeat(1 << 20), wide)]);
        Description::from_value(&Description::new(space, Space::discrete(2)).to_value())
    };
    assert!(read(10).is_ok());
    assert!(read(100_000).unwrap_err().to_string().contains("more than 64 MiB"));
}

#[test]
fn limits_are_refused_before_anything_is_allocated() {
    assert!(checked_length(0).is_err() && checked_length((256 << 20) + 1).is_err());
    let flaw = |parts: &[&[u8]]| decode(&[&[DONE][..], &parts.concat()].concat()).unwrap_err();
    assert_eq!(flaw(&[&[5, 1, 0, 0, 0].repeat(100_000)]), "a value is nested more than 64 deep");
    assert_eq!(flaw(&[&[5, 255, 255, 255, 255]]), "a message ends too soon");
    assert_eq!(
        flaw(&[&[5, 255, 255, 255, 255], &vec![0; 5 << 20]]),
        "a message has more than 4194304 values"
    );
    assert_eq!(flaw(&[&[8, DType::F64 as u8, 2], &[255; 16]]), "an array is too large");
    assert_eq!(
        flaw(&[&[8, DType::U8 as u8, 1], &(1u64 << 40).to_le_bytes()]),
        "a message ends too soon"
    );
}
