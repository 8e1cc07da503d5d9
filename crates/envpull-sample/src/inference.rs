//! Calls a policy once for many rows, and checks what it wrote.

use envpull_base::Result;
use envpull_runtime::env::{Batch, Column};

use super::failure::{blame, unfit};
use super::policy_map::NamedPolicy;
use super::{SampleBatch, names, rows};

pub struct Inference {
    /// Filled by the caller between `resize` and `call`.
    pub inputs: SampleBatch,
    outputs: SampleBatch,
    /// The columns that the policy must give, with no rows. Its first call adds the extra ones.
    pub layout: SampleBatch,
    /// How many of them the sampler lays out for it.
    given: usize,
    has_acted: bool,
}

impl Inference {
    pub fn new(inputs: SampleBatch, outputs: SampleBatch) -> Self {
        let (layout, given) = (outputs.clone(), outputs.columns.len());
        Self { inputs, outputs, layout, given, has_acted: false }
    }

    pub fn resize(&mut self, rows: usize) -> Result<()> {
        if self.inputs.rows() != rows {
            self.inputs = self.inputs.with_rows(rows)?;
        }
        Ok(())
    }

    /// The policy's answer to `inputs`, with the columns of `layout` in any order.
    pub fn call(&mut self, named: &mut NamedPolicy) -> Result<&SampleBatch> {
        if self.outputs.rows() != self.inputs.rows() {
            self.outputs = self.layout.with_rows(self.inputs.rows())?;
        }
        self.outputs.columns.truncate(self.given);
        let acted = named.policy.act(&self.inputs, &mut self.outputs);
        if let Err(error) = acted.and_then(|()| self.check()) {
            // The policy may have left them in any state.
            self.outputs = SampleBatch::new(0);
            return Err(blame(format!("policy {:?} failed", named.name), error));
        }
        Ok(&self.outputs)
    }

    fn check(&mut self) -> Result<()> {
        for (name, wanted) in self.layout.iter() {
            let Some(given) = self.outputs.get(name) else {
                return Err(unfit(format!("it must give {name:?} in every call")));
            };
            if !rows::alike(given.columns(), wanted.columns())
                || !has_rows(given, self.inputs.rows())
            {
                let (given, wanted) =
                    (describe(given, None), describe(wanted, Some(self.inputs.rows())));
                return Err(unfit(format!("{name:?} must be {wanted}, not {given}")));
            }
        }
        if self.outputs.columns.len() > self.layout.columns.len() {
            let mut extra = self.outputs.iter().filter(|(name, _)| self.layout.get(name).is_none());
            if let Some((name, _)) =
                extra.find(|(name, _)| self.has_acted || names::is_reserved(name))
            {
                return Err(unfit(match name {
                    _ if name.starts_with(names::STATE_OUT) => {
                        format!("it gave {name:?}, but has no initial state for it")
                    }
                    _ if names::is_reserved(name) => {
                        format!("{name:?} is the sampler's own column")
                    }
                    _ => format!("it gave {name:?}, which its first call did not"),
                }));
            }
            self.layout = self.outputs.with_rows(0)?;
        }
        self.has_acted = true;
        Ok(())
    }
}

fn has_rows(batch: &Batch, rows: usize) -> bool {
    batch.columns().iter().all(|column| match column {
        Column::Array(array) => array.shape().first() == Some(&rows),
        Column::Values(values) => values.len() == rows,
    })
}

fn describe(batch: &Batch, rows: Option<usize>) -> String {
    let describe = |column: &Column| match column {
        Column::Array(array) => {
            let mut shape = array.shape().to_vec();
            shape.iter_mut().zip(rows).for_each(|(first, rows)| *first = rows);
            format!("{} of shape {shape:?}", array.dtype())
        }
        Column::Values(values) => format!("{} values", rows.unwrap_or(values.len())),
    };
    batch.columns().iter().map(describe).collect::<Vec<_>>().join(" and ")
}
