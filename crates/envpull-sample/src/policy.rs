//! What chooses the actions.

use envpull_base::Result;
use envpull_sdk::Array;

use super::SampleBatch;

/// Chooses actions for many agents at once. A closure with the signature of `act` is one.
pub trait Policy: Send {
    /// Writes an action into `outputs` for each row of `inputs`.
    ///
    /// `inputs` has `obs`, `state_in_0` and so on, and the columns that were
    /// [asked for](super::Builder::columns). `outputs` comes with `actions`, `state_out_0` and so
    /// on, whose old content means nothing. Columns that are inserted, such as `vf_preds`, go
    /// into the training batch, and must be the same in every call.
    fn act(&mut self, inputs: &SampleBatch, outputs: &mut SampleBatch) -> Result<()>;

    /// The recurrent state with which one agent begins.
    fn initial_state(&self) -> Vec<Array> {
        Vec::new()
    }

    /// Changes this policy's finished training batch.
    fn postprocess(&mut self, _batch: &mut SampleBatch) -> Result<()> {
        Ok(())
    }
}

impl<F: FnMut(&SampleBatch, &mut SampleBatch) -> Result<()> + Send> Policy for F {
    fn act(&mut self, inputs: &SampleBatch, outputs: &mut SampleBatch) -> Result<()> {
        self(inputs, outputs)
    }
}
