//! What a caller can read, write and call in an environment, as `env.unwrapped.NAME` does.

use crate::raw_value::{c_text, copy_map, copy_value, reply};
use crate::{Error, FromValue, Map, Result, Value, abi};

/// One use of an environment's attributes. Offer every one of them, each time.
///
/// ```
/// # use envpull_sdk::{Attributes, Error, Result};
/// # struct Corridor { length: i64, position: i64, price: f64 }
/// # impl Corridor {
/// fn attributes(&mut self, attributes: &mut Attributes) -> Result<()> {
///     attributes.constant("length", || self.length);
///     attributes.variable("price", &mut self.price)?;
///     match attributes.property("position", || self.position)? {
///         Some(position) if (0..self.length).contains(&position) => self.position = position,
///         Some(_) => return Err(Error::argument("`position` must be in the corridor")),
///         None => {}
///     }
///     attributes.method("is_goal", &["cell"], |given| {
///         Ok(given.require::<i64>("cell")? == self.length - 1)
///     })
/// }
/// # }
/// ```
pub struct Attributes<'a> {
    access: &'a abi::Access,
    host: &'a abi::Host,
}

impl<'a> Attributes<'a> {
    /// Offer a [`property`](Self::property) of this name, and a checkpoint goes on exactly.
    ///
    /// It holds all that a reset, a step or a method changes, but `np_random`. The host writes it to
    /// an environment that was created alike, after the attributes that the caller has written.
    pub const STATE: &'static str = "__state__";

    /// # Safety
    ///
    /// Both must be valid as `envpull.h` describes, for `'a`.
    pub(crate) unsafe fn new(access: &'a abi::Access, host: &'a abi::Host) -> Self {
        Self { access, host }
    }

    /// Offers a value that can only be read. `get` runs when it is.
    pub fn constant<V: Into<Value>>(&mut self, name: &str, get: impl FnOnce() -> V) {
        if self.offer(name, abi::READ_ONLY) {
            reply(self.host, &get().into());
        }
    }

    /// Offers a field, which takes any value of its type.
    pub fn variable<T>(&mut self, name: &str, field: &mut T) -> Result<()>
    where
        T: FromValue + Into<Value> + Clone,
    {
        if let Some(new) = self.property(name, || field.clone())? {
            *field = new;
        }
        Ok(())
    }

    /// Offers a value that can be written, and gives the new one if it is. Store it, or fail.
    pub fn property<T: FromValue, V: Into<Value>>(
        &mut self,
        name: &str,
        get: impl FnOnce() -> V,
    ) -> Result<Option<T>> {
        if !self.offer(name, abi::WRITABLE) {
            return Ok(None);
        }
        if self.access.value.is_null() {
            reply(self.host, &get().into());
            return Ok(None);
        }
        // SAFETY: the promise of `new`.
        let new = unsafe { copy_value(self.access.value) }?;
        Map::new().with(name, new).require(name).map(Some)
    }

    /// Offers a method. `call` gets its arguments under the names of its `parameters`, whether the
    /// caller gave them by position or by keyword.
    pub fn method<V: Into<Value>>(
        &mut self,
        name: &str,
        parameters: &[&str],
        call: impl FnOnce(&Map) -> Result<V>,
    ) -> Result<()> {
        if !self.offer(name, abi::METHOD) {
            return Ok(());
        }
        // SAFETY: the promise of `new`.
        let (args, mut given) =
            unsafe { (copy_value(self.access.value)?, copy_map(self.access.kwargs)?) };
        let args = args.as_items().unwrap_or_default();
        let by_keyword = parameters.get(args.len()..);
        if !by_keyword.is_some_and(|rest| given.iter().all(|(key, _)| rest.contains(&key))) {
            return Err(Error::argument(format!("`{name}` takes ({})", parameters.join(", "))));
        }
        given.extend(parameters.iter().copied().zip(args.iter().cloned()));
        call(&given).map(|result| reply(self.host, &result.into()))
    }

    fn offer(&mut self, name: &str, kind: u32) -> bool {
        // SAFETY: the promise of `new`, and the host copies the name before it returns.
        unsafe { (self.access.offer)(self.access, c_text(name).as_ptr(), kind) }
    }
}
