//! Looks inside values: where two differ, and where one leaves its space.

use envpull_base::text::brief;
use envpull_sdk::{Array, Space, Value};

/// How far apart two floats may be and still count as the same.
#[derive(Clone, Copy)]
pub(super) enum Tolerance {
    Exact,
    /// What another compiler, maths library or CPU may change.
    Rounding,
}

pub(super) const RELATIVE_TOLERANCE: f64 = 1e-5;
pub(super) const ABSOLUTE_TOLERANCE: f64 = 1e-7;

impl Tolerance {
    fn allows(self, old: f64, new: f64) -> bool {
        let margin = match self {
            Self::Exact => 0.0,
            Self::Rounding => ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * old.abs().min(new.abs()),
        };
        old == new || (old.is_nan() && new.is_nan()) || (old - new).abs() <= margin.min(f64::MAX)
    }
}

/// The first place at which two values differ.
pub(super) struct Mismatch {
    /// The way to it, such as `[2, 0]` or `.low`; empty for the whole.
    pub(super) path: String,
    pub(super) old: String,
    pub(super) new: String,
}

impl Mismatch {
    pub(super) fn whole(old: impl ToString, new: impl ToString) -> Self {
        Self { path: String::new(), old: old.to_string(), new: new.to_string() }
    }

    pub(super) fn under(mut self, start: &str) -> Self {
        self.path.insert_str(0, start);
        self
    }
}

pub(super) fn mismatch(old: &Value, new: &Value, tolerance: Tolerance) -> Option<Mismatch> {
    match (old, new) {
        (Value::Float(was), Value::Float(is)) if tolerance.allows(*was, *is) => None,
        (Value::Array(was), Value::Array(is))
            if was.dtype() == is.dtype() && was.shape() == is.shape() =>
        {
            if was.bytes() == is.bytes() {
                return None;
            }
            let differs = |&at: &usize| match was.dtype().is_float() {
                true => !tolerance.allows(was.float_at(at), is.float_at(at)),
                false => was.integer_at(at) != is.integer_at(at),
            };
            let at = (0..was.len()).find(differs)?;
            Some(Mismatch::whole(element(was, at), element(is, at)).under(&index(was, at)))
        }
        (Value::Array(was), Value::Array(is)) => {
            let [was, is] = [was, is].map(|it| format!("{} of shape {:?}", it.dtype(), it.shape()));
            Some(Mismatch::whole(was, is))
        }
        (Value::List(was), Value::List(is)) | (Value::Tuple(was), Value::Tuple(is))
            if was.len() == is.len() =>
        {
            was.iter().zip(is).enumerate().find_map(|(at, (was, is))| {
                Some(mismatch(was, is, tolerance)?.under(&format!("[{at}]")))
            })
        }
        (Value::Map(was), Value::Map(is))
            if was.iter().map(|entry| entry.0).eq(is.iter().map(|entry| entry.0)) =>
        {
            was.iter().zip(is.iter()).find_map(|((key, was), (_, is))| {
                Some(mismatch(was, is, tolerance)?.under(&format!(".{key}")))
            })
        }
        (Value::Tagged(was), Value::Tagged(is)) if was.0 == is.0 => {
            mismatch(&was.1, &is.1, tolerance)
        }
        _ => (old != new).then(|| Mismatch::whole(brief(old), brief(new))),
    }
}

/// Calls `visit` with each number in `value`. Text counts as its bytes.
pub(super) fn each_number(value: &Value, visit: &mut impl FnMut(f64)) {
    match value {
        Value::Bool(flag) => visit(f64::from(*flag)),
        Value::Int(number) => visit(*number as f64),
        Value::Float(number) => visit(*number),
        Value::Text(text) => text.bytes().for_each(|byte| visit(byte.into())),
        Value::List(items) | Value::Tuple(items) => {
            items.iter().for_each(|item| each_number(item, visit));
        }
        Value::Map(map) => map.iter().for_each(|(_, item)| each_number(item, visit)),
        Value::Tagged(tagged) => each_number(&tagged.1, visit),
        Value::Array(array) => match array.as_slice::<u8>() {
            Some(pixels) => pixels.iter().for_each(|&pixel| visit(pixel.into())),
            None => (0..array.len()).for_each(|at| visit(array.float_at(at))),
        },
        _ => {}
    }
}

/// The way to a NaN in `value`.
pub(super) fn nan_in(value: &Value) -> Option<String> {
    if let Value::Array(array) = value {
        let floats = if array.dtype().is_float() { array.len() } else { 0 };
        return (0..floats).find(|&at| array.float_at(at).is_nan()).map(|at| index(array, at));
    }
    let mut found = false;
    each_number(value, &mut |number| found |= number.is_nan());
    found.then(String::new)
}

/// The way to a part of `value` that is outside `space`, and that part. NaN does not count.
pub(super) fn outside(space: &Space, value: &Value) -> Option<(String, String)> {
    let whole = || Some((String::new(), brief(value)));
    let inside = |at: usize, space, item| {
        outside(space, item).map(|(path, part)| (format!("[{at}]{path}"), part))
    };
    match (space, value) {
        (_, Value::Array(array)) if space.layout().is_some() => {
            if space.layout().is_some_and(|(_, shape)| shape != array.shape()) {
                return whole();
            }
            let at = first_outside(space, array)?;
            Some((index(array, at), element(array, at)))
        }
        (Space::Discrete { .. }, Value::Int(number)) => {
            outside(space, &Array::scalar(*number).into())
        }
        // How a worker describes text of any characters.
        (Space::Text { max_length: 0x1000_0000, .. }, Value::Text(_)) => None,
        (Space::Text { min_length, max_length, charset, .. }, Value::Text(text)) => {
            let fits = (*min_length..=*max_length).contains(&text.chars().count())
                && text.chars().all(|letter| charset.contains(letter));
            if fits { None } else { whole() }
        }
        (Space::Text { .. }, _) => whole(),
        (Space::Sequence { item, stack: false, .. }, Value::List(items) | Value::Tuple(items)) => {
            items.iter().enumerate().find_map(|(at, value)| inside(at, item, value))
        }
        (Space::OneOf(spaces), Value::List(pair) | Value::Tuple(pair)) => {
            let [choice, item] = &pair[..] else { return whole() };
            match choice.to::<usize>().and_then(|choice| spaces.get(choice)) {
                Some(space) => inside(1, space, item),
                None => whole(),
            }
        }
        _ => None,
    }
}

fn first_outside(space: &Space, array: &Array) -> Option<usize> {
    let bound = |bounds: &Array, at: usize| bounds.float_at(at % bounds.len());
    let within = |at: usize, start: i128, count: i128| {
        (start..start + count).contains(&array.integer_at(at))
    };
    if let Space::Box { low, high, .. } = space
        && (low.as_slice(), high.as_slice()) == (Some(&[u8::MIN][..]), Some(&[u8::MAX][..]))
        && array.dtype() == low.dtype()
    {
        return None;
    }
    (0..array.len()).find(|&at| match space {
        Space::Box { low, high, .. } => {
            array.float_at(at) < bound(low, at) || array.float_at(at) > bound(high, at)
        }
        Space::Discrete { n, start, .. } => !within(at, (*start).into(), (*n).into()),
        Space::MultiDiscrete { nvec, start, .. } => {
            !within(at, start.integer_at(at), nvec.integer_at(at))
        }
        _ => !within(at, 0, 2),
    })
}

/// The position of flat element `at`, such as `[2, 0]`.
fn index(array: &Array, mut at: usize) -> String {
    let mut parts = Vec::new();
    for size in array.shape().iter().rev() {
        parts.insert(0, (at % size).to_string());
        at /= size;
    }
    if parts.is_empty() { String::new() } else { format!("[{}]", parts.join(", ")) }
}

fn element(array: &Array, at: usize) -> String {
    let size = array.dtype().size();
    let one = Array::from_bytes(array.dtype(), &[], &array.bytes()[at * size..][..size]);
    one.map_or_else(|cause| cause.to_string(), |one| one.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats(numbers: &[f32]) -> Value {
        Array::new(&[2, 2], numbers).unwrap().into()
    }

    #[test]
    fn rounding_is_tolerated_and_a_change_is_located() {
        let old = floats(&[1.0, f32::NAN, f32::INFINITY, 4.0]);
        let rounded = floats(&[1.000_001, f32::NAN, f32::INFINITY, 4.0]);
        assert!(mismatch(&old, &rounded, Tolerance::Rounding).is_none());
        assert_eq!(mismatch(&old, &rounded, Tolerance::Exact).unwrap().path, "[0, 0]");

        let changed = floats(&[1.0, f32::NAN, f32::NEG_INFINITY, 4.5]);
        let found = mismatch(&old, &changed, Tolerance::Rounding).unwrap();
        assert_eq!([found.path, found.old, found.new], ["[1, 0]", "inf", "-inf"]);
    }

    #[test]
    fn each_kind_of_space_has_an_inside_and_an_outside() {
        let ints = |numbers: &[i64]| Value::from(Array::vector(numbers));
        let bits = |numbers: &[i8]| Value::from(Array::vector(numbers));
        let choice = |at: i64, item: i64| Value::Tuple(vec![at.into(), item.into()]);
        let cases = [
            (
                Space::boxed(0f32, 1.0, &[2, 2]),
                floats(&[0.0, 1.0, 0.5, 0.5]),
                floats(&[0.0, 1.1, 0.5, 0.5]),
                "[0, 1]",
            ),
            (Space::discrete_from(-1, 3), Value::Int(1), Value::Int(2), ""),
            (Space::multi_discrete(&[2, 3]), ints(&[1, 2]), ints(&[1, 3]), "[1]"),
            (Space::multi_binary(&[2]), bits(&[0, 1]), bits(&[-1, 1]), "[0]"),
            (Space::text(1, 2, "ab"), "ab".into(), "ac".into(), ""),
            (Space::OneOf(vec![Space::discrete(2)]), choice(0, 1), choice(0, 2), "[1]"),
        ];
        for (space, good, bad, path) in cases {
            assert_eq!(outside(&space, &good), None, "{space}");
            assert_eq!(outside(&space, &bad).expect("outside").0, path, "{space}");
        }
    }
}
