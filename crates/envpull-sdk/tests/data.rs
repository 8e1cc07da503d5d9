//! Arrays, values and spaces.

use envpull_sdk::{Array, DType, Map, Space, Value};

#[test]
fn every_half_precision_number_survives_a_round_trip() {
    let mut array = Array::zeros(DType::F16, &[1]).unwrap();
    for bits in (0..=u16::MAX).filter(|bits| bits & 0x7fff <= 0x7c00) {
        array.as_mut_slice().unwrap()[0] = bits;
        array.set_float(0, array.float_at(0));
        assert_eq!(array.as_slice(), Some(&[bits][..]));
    }
    for (number, nearest) in
        [(0.1, 0.099_975_585_937_5), (2049.0, 2048.0), (65520.0, f64::INFINITY), (1e-9, 0.0)]
    {
        array.set_float(0, number);
        assert_eq!(array.float_at(0), nearest);
    }
}

#[test]
fn kwargs_take_numpy_values_and_refuse_what_would_lose_something() {
    let grid = Array::new(&[2, 1], &[3u8, 4]).unwrap();
    let kwargs = Map::new().with("size", Array::scalar(5i16)).with("grid", grid).with("half", 0.5);
    assert_eq!(kwargs.require::<usize>("size"), Ok(5));
    assert_eq!(kwargs.require::<f64>("size"), Ok(5.0));
    assert_eq!(kwargs.require::<Vec<Vec<i64>>>("grid"), Ok(vec![vec![3], vec![4]]));
    assert_eq!(kwargs.get_or("absent", 9), Ok(9));
    let refusal = kwargs.require::<i64>("half").unwrap_err();
    assert_eq!(refusal.to_string(), "`half` must be a whole number, not 0.5");
    let refusal = Map::new().with("red", 300).require::<u8>("red").unwrap_err();
    assert_eq!(refusal.to_string(), "`red` must be a whole number from 0 to 255, not 300");
}

#[test]
fn spaces_that_cannot_exist_are_refused() {
    let impossible = [
        Space::discrete(0),
        Space::discrete_from(i64::MAX, 2),
        Space::boxed(1.0, 0.0, &[2]),
        Space::boxed(f32::NAN, 0.0, &[2]),
        Space::boxed(0u8, 1, &[usize::MAX, 2]),
        Space::bounded(&[0, 0], &[1]),
        Space::multi_discrete(&[2, 0]),
        Space::text(3, 2, "a"),
        Space::dict([("a", Space::discrete(1)), ("a", Space::discrete(2))]),
    ];
    for space in impossible {
        assert!(Space::from_value(&Space::tuple([space.clone()]).to_value()).is_err(), "{space}");
    }
    assert!(Space::from_value(&Value::Int(1)).is_err());
}

#[test]
fn the_list_of_sources_is_complete() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let listed = std::fs::read_to_string(root.join("src/lib.rs")).unwrap();
    for entry in std::fs::read_dir(root.join("src")).unwrap() {
        let name = entry.unwrap().file_name();
        assert!(
            listed.contains(&format!("\"src/{}\"", name.display())),
            "{name:?} is not in SOURCES"
        );
    }
}
