//! What a registry hands to an environment.

use envpull_base::Result;
use envpull_package::spec::Spec;
use envpull_sdk::Value;

use crate::backend::{self, Manner, Order, Program};

/// All that is needed to make an environment.
#[derive(Clone)]
pub struct Recipe {
    pub spec: Spec,
    pub program: Program,
}

impl Recipe {
    /// The kwargs that a Python environment names.
    pub fn parameters(&self) -> Result<Vec<String>> {
        backend::parameters(self.order_of_one(&Manner::default()))
    }

    pub(crate) fn play_directly(&self, steps: u32) -> Result<Value> {
        let manner = Manner { seed: Some(0), ..Manner::default() };
        backend::play_directly(self.order_of_one(&manner), steps)
    }

    fn order_of_one<'a>(&'a self, manner: &'a Manner) -> Order<'a> {
        let Self { spec, program } = self;
        Order { program, spec, render_mode: None, count: 1, first: 0, manner }
    }
}
