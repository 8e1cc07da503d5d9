//! The host's side of the extension for attributes.

use std::ffi::{c_char, c_void};
use std::ptr::null;

use envpull_sdk::abi::{self, Lent};
use envpull_sdk::{Array, DType, Map, Value};

use super::super::wire;
use super::{CallError, Instance, text};

/// The name that asks for a map of every attribute to whether it is writable.
const LIST: &str = "__dir__";

/// One question, and what the environment's offers have made of it.
struct AttributeRequest<'a> {
    question: u8,
    name: &'a str,
    /// The new value, or a method's arguments.
    value: &'a Value,
    has_arguments: bool,
    offered: Map,
    is_found: bool,
    /// Where it is not for the environment to give.
    answer: Option<Result<Value, CallError>>,
}

impl Instance {
    /// Answers a `get`, `set` or `call` request, whose row counts from `first`.
    pub fn ask(&mut self, question: u8, first: usize, request: &Map) -> Result<Value, CallError> {
        let (Some(row), Some(name), wire::GET | wire::SET | wire::CALL) = (
            request.get("row").and_then(Value::to::<usize>),
            request.get("name").and_then(Value::as_str),
            question,
        ) else {
            return Err(refusal("only a Python environment can be asked that".into()));
        };
        let row = first.saturating_add(row);
        self.check_row(row)?;
        let args: Vec<Value> = request.get("args").and_then(Value::to).unwrap_or_default();
        let kwargs: Map = request.get("kwargs").and_then(Value::to).unwrap_or_default();
        let has_arguments = !(args.is_empty() && kwargs.is_empty());
        let value = match question {
            wire::SET => request.get("value").unwrap_or(&Value::Null),
            _ => &Value::Tuple(args),
        };
        let (offered, is_found, answer) = Default::default();
        let mut asked =
            AttributeRequest { question, name, value, has_arguments, offered, is_found, answer };
        let mut lent = Lent::default();
        let (value, lent_kwargs) = (lent.value(value), lent.map(&kwargs));
        let access = abi::Access {
            size: size_of::<abi::Access>(),
            context: (&raw mut asked).cast(),
            variable,
            offer,
            value: if question == wire::GET { null() } else { &value },
            kwargs: &lent_kwargs,
        };
        if let Some(attributes) = self.created.functions.attributes {
            let batch = self.created.batch.as_ptr();
            // SAFETY: the batch is alive and has this row, and all that is lent outlives the call.
            self.handed.collect(|host| unsafe { attributes(batch, row, &access, host) });
        }
        let reply = std::mem::take(&mut self.handed.reply);
        self.handed.outcome()?;
        match asked.answer {
            // As for a Python environment, a call of what is no method reads it.
            None if !asked.is_found
                && question == wire::CALL
                && asked.offered.get(name).is_some() =>
            {
                self.ask(wire::GET, first, request)
            }
            Some(answer) => answer,
            None if asked.is_found => Ok(reply),
            None if name == LIST && question == wire::GET => Ok(asked.offered.into()),
            None => {
                let names = asked.offered.iter().map(|entry| entry.0).collect::<Vec<_>>();
                let names = if names.is_empty() { "none".into() } else { names.join(", ") };
                Err(refusal(format!(
                    "there is no attribute `{name}`; this environment has {names}"
                )))
            }
        }
    }
}

fn refusal(message: String) -> CallError {
    CallError::new("argument", message)
}

impl AttributeRequest<'_> {
    /// Notes an attribute, and tells whether it is now to be read, written or called.
    fn takes(&mut self, name: &str, kind: u32) -> bool {
        let is_new = self.offered.get(name).is_none();
        // Such a name is for checkpoints, and no caller needs to hear of it.
        if !name.starts_with("__") {
            self.offered.insert(name, kind == abi::WRITABLE);
        }
        if name != self.name || !is_new {
            return false;
        }
        self.answer = Some(match (self.question, kind) {
            (wire::GET, abi::METHOD) => Ok(Value::tagged("method", name)),
            (wire::GET, _) | (wire::SET, abi::WRITABLE) | (wire::CALL, abi::METHOD) => {
                self.is_found = true;
                return true;
            }
            (wire::SET, _) => Err(refusal(format!("`{name}` can only be read"))),
            _ if self.has_arguments => Err(refusal(format!("`{name}` is not a method"))),
            _ => return false,
        });
        false
    }

    /// Reads or writes the elements in `bytes`, which are one number if `shape` is empty.
    fn use_variable(&self, dtype: DType, shape: &[usize], bytes: &mut [u8]) -> Option<Value> {
        let mut array = Array::from_bytes(dtype, shape, bytes).ok()?;
        if self.question == wire::GET {
            return Some(match (shape, dtype) {
                ([_, ..], _) => array.into(),
                ([], DType::Bool) => (array.integer_at(0) != 0).into(),
                _ if dtype.is_float() => array.float_at(0).into(),
                _ => i64::try_from(array.integer_at(0)).map_or(array.into(), Value::Int),
            });
        }
        let items = if shape.is_empty() { vec![self.value.clone()] } else { self.value.to()? };
        let fits = items.len() == array.len()
            && items.iter().enumerate().all(|(at, item)| match dtype.is_float() {
                true => item.to().map(|number| array.set_float(at, number)).is_some(),
                false => whole(item).is_some_and(|number| array.set_integer(at, number)),
            });
        fits.then(|| bytes.copy_from_slice(array.bytes())).map(|()| Value::Null)
    }
}

fn whole(value: &Value) -> Option<i128> {
    match value.untag("int") {
        Some(text) => i128::from_str_radix(text.as_str()?.strip_prefix("0x")?, 16).ok(),
        None => (value.to::<bool>().map(i128::from))
            .or(value.to::<i64>().map(i128::from))
            .or(value.to::<u64>().map(i128::from)),
    }
}

unsafe extern "C" fn offer(access: *const abi::Access, name: *const c_char, kind: u32) -> bool {
    // SAFETY: the environment passes back the access of the current call, and text.
    unsafe { (*(*access).context.cast::<AttributeRequest>()).takes(&text(name), kind) }
}

unsafe extern "C" fn variable(
    access: *const abi::Access,
    name: *const c_char,
    kind: u32,
    dtype: u32,
    data: *mut c_void,
    length: usize,
) {
    // SAFETY: as in `offer`.
    let (asked, name) = unsafe { (&mut *(*access).context.cast::<AttributeRequest>(), text(name)) };
    if !asked.takes(&name, kind) {
        return;
    }
    let shape = if length == 0 { &[][..] } else { &[length] };
    let dtype = DType::from_code(dtype).filter(|_| !data.is_null() && kind != abi::METHOD);
    let Some((dtype, size)) = dtype.and_then(|dtype| Some((dtype, Array::size_of(dtype, shape)?)))
    else {
        let message = format!("the variable `{name}` has no usable kind, dtype or data");
        asked.answer = Some(Err(CallError::new("protocol", message)));
        return;
    };
    let (value, is_read) = (asked.value, asked.question == wire::GET);
    // SAFETY: the environment lends this many elements. What is only read may be constant, so it
    // is copied and never borrowed for writing.
    let bytes = unsafe {
        match is_read {
            true => &mut abi::slice(data.cast::<u8>(), size).to_vec(),
            false => abi::slice_mut(data.cast(), size),
        }
    };
    let wanted = if length == 0 { "one".into() } else { length.to_string() };
    let unfit = || refusal(format!("`{name}` must be {wanted} {dtype}, not {value}"));
    asked.answer = Some(asked.use_variable(dtype, shape, bytes).ok_or_else(unfit));
}
