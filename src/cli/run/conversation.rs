//! `envpull run` for text: shows what is said, and lets a person play.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use envpull_base::error::IoContext;
use envpull_package::literal::kwarg;

use crate::cli::Invocation;
use crate::record::RecordTranscripts;
use crate::{AgentStatus, ErrorKind, Map, Result, Space, Value, VecEnv};

/// What the worker calls the space of an OpenEnv environment's fields.
const SCHEMA: &str = "Schema";

pub(super) struct Conversation {
    transcripts: RecordTranscripts,
    is_shown: bool,
}

impl Conversation {
    /// None if the environment is not one of text, and nobody plays it.
    pub(super) fn start(
        envs: &VecEnv,
        is_played: bool,
        is_shown: bool,
        folder: Option<&Path>,
    ) -> Result<Option<Self>> {
        let is_text = |space: &Space| match space {
            Space::Text { .. } => true,
            Space::Custom { name, .. } => name == SCHEMA,
            _ => false,
        };
        let all_text = |space: &Space| {
            let leaves = space.leaves();
            !leaves.is_empty() && leaves.iter().all(|leaf| is_text(&leaf.space))
        };
        let about = envs.description();
        let has_text = all_text(&about.observation_space) || all_text(&about.action_space);
        if !(is_played || has_text && (is_shown || folder.is_some())) {
            return Ok(None);
        }
        let transcripts = RecordTranscripts::new(envs.len(), folder)?;
        Ok(Some(Self { transcripts, is_shown: is_shown || is_played }))
    }

    /// Takes in one member's part of the last reset or step.
    pub(super) fn follow(
        &mut self,
        envs: &VecEnv,
        (row, action): (usize, &Value),
        context: &Invocation,
    ) -> Result<()> {
        let remarks = self.transcripts.observe(envs, row, action)?;
        let mut shown = remarks.iter().filter(|remark| self.is_shown && !remark.is_empty());
        shown.try_for_each(|remark| context.print(remark))
    }
}

/// Steps a lone environment with what a person types, and gives that. None once the input has ended.
pub(super) fn step_as_typed(envs: &mut VecEnv, context: &Invocation) -> Result<Option<Value>> {
    loop {
        let Some(action) = ask(envs)? else { return Ok(None) };
        match envs.step(std::slice::from_ref(&action)).map(drop) {
            Err(error) if error.kind() == ErrorKind::Action || error.is_refusal() => {
                context.report(&error);
            }
            stepped => return stepped.map(|()| Some(action)),
        }
    }
}

fn ask(envs: &VecEnv) -> Result<Option<Value>> {
    let about = envs.description();
    let (Space::Dict(spaces), false) = (&about.action_space, about.agents.is_empty()) else {
        return typed("", &about.action_space);
    };
    let mut actions = Map::new();
    for ((name, space), status) in spaces.iter().zip(envs.last().agent_status()) {
        if status.has(AgentStatus::ACTS) {
            let Some(action) = typed(name, space)? else { return Ok(None) };
            actions.insert(name, action);
        }
    }
    Ok(Some(actions.into()))
}

/// One line, or several if they end in a backslash. It is text, or else a literal as in `--kwarg`.
fn typed(agent: &str, space: &Space) -> Result<Option<Value>> {
    let (mut lines, mut text) = (io::stdin().lines(), String::new());
    loop {
        if io::stdin().is_terminal() {
            let _ = write!(io::stderr(), "{}> ", agent.escape_debug());
        }
        let Some(line) = lines.next() else { return Ok(None) };
        let line = line.doing("read", Path::new("stdin"))?;
        let line = line.trim_start_matches('\u{feff}');
        match line.strip_suffix('\\') {
            Some(start) => text.extend([start, "\n"]),
            None => break text.push_str(line),
        }
    }
    let literal =
        kwarg(&format!("action={text}")).ok().filter(|_| !matches!(space, Space::Text { .. }));
    Ok(Some(literal.map_or_else(|| text.into(), |parsed| parsed.1)))
}
