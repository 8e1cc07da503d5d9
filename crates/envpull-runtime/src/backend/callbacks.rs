//! Lets a Python worker call a function that stays in a Python caller.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use envpull_base::{Error, ErrorKind, Result};
use envpull_sdk::{Map, Value};

use super::link::Link;
use super::wire;

type Answer = dyn Fn(usize, Value, Line) -> Value + Send + Sync;

/// Answers the worker protocol's `callback` messages.
#[derive(Clone)]
pub struct Callbacks(Arc<Answer>);

impl Callbacks {
    /// `answer` gets the worker's first row and its message, and gives the value of a `return`.
    pub fn new(answer: impl Fn(usize, Value, Line) -> Value + Send + Sync + 'static) -> Self {
        Self(Arc::new(answer))
    }

    /// Gives the answer, and `link` back.
    pub(super) fn answer(&self, first: usize, message: Value, link: Link) -> (Value, Option<Link>) {
        let line = Line(Arc::new(Mutex::new(Some(link))));
        let answer = self.0(first, message, line.clone());
        (answer, line.0.lock().unwrap_or_else(PoisonError::into_inner).take())
    }
}

impl fmt::Debug for Callbacks {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Callbacks")
    }
}

/// The way to a worker while it waits for a callback, whose arguments may be handles.
#[derive(Clone)]
pub struct Line(Arc<Mutex<Option<Link>>>);

impl Line {
    /// Makes a `reach` request of the worker's first row.
    pub fn reach(&self, request: Map) -> Result<Value> {
        let mut link = self.0.try_lock().ok();
        let over = || Error::new(ErrorKind::Closed, "the call from the environment is over");
        let link = link.as_mut().and_then(|link| link.as_mut()).ok_or_else(over)?;
        link.ask(wire::REACH, &request.with("row", 0).into())
    }
}
