//! What the failures so far say: whether another plan could help, and what to tell the user.

use envpull_base::{Error, ErrorKind};
use envpull_package::python::Broken;

use super::plan::DependencyPlan;
use crate::probe::last_resort;

/// Modules that Python itself has dropped, so that an older Python is the remedy.
const ONCE_STANDARD: [&str; 8] =
    ["imp", "distutils", "asyncore", "asynchat", "cgi", "imghdr", "pipes", "telnetlib"];
/// What Python raises where a name, a signature or the syntax has changed.
const OF_INTERFACES: [&str; 5] =
    ["ImportError", "ModuleNotFoundError", "AttributeError", "TypeError", "SyntaxError"];

/// How much other dependencies could do about a failure, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fault {
    /// These could not be installed.
    Uninstalled,
    /// Something is not there, or not as it was.
    Interface,
    /// Something went wrong in a way that may or may not be a dependency's doing.
    Behaviour,
    /// It would be the same with any.
    Lasting,
}

impl Fault {
    /// Of a build that was installed.
    pub(super) fn of_probe(broken: &Broken) -> Self {
        let is_dropped = broken.module.as_deref().is_some_and(|it| ONCE_STANDARD.contains(&it));
        let raised = broken.error.exception().unwrap_or_default();
        match broken.error.kind() {
            _ if is_dropped => Self::Interface,
            _ if broken.is_lasting => Self::Lasting,
            ErrorKind::MissingModule if broken.module.is_some() => Self::Interface,
            ErrorKind::Probe if OF_INTERFACES.contains(&raised) => Self::Interface,
            ErrorKind::Probe => Self::Behaviour,
            _ => Self::Lasting,
        }
    }
}

pub(super) struct Failure {
    pub plan: DependencyPlan,
    pub fault: Fault,
    pub broken: Broken,
}

#[derive(Default)]
pub(super) struct Failures(Vec<Failure>);

impl Failures {
    pub(super) fn push(&mut self, failure: Failure) {
        self.0.push(failure);
    }

    fn of_probes(&self) -> impl Iterator<Item = &Failure> {
        // With dependencies left out, a failure says nothing about the whole of them.
        self.0
            .iter()
            .filter(|failure| failure.fault != Fault::Uninstalled && !failure.plan.prunes())
    }

    /// Whether `plan` could end otherwise. Less is risked for a package of which some ids `play`.
    pub(super) fn leave_hope_for(&self, plan: DependencyPlan, plays: bool) -> bool {
        if plan.prunes() {
            return self.of_probes().next().is_none();
        }
        let Some(last) = self.of_probes().last() else { return true };
        let cause = headline(&last.broken.error);
        let times = self.of_probes().filter(|it| headline(&it.broken.error) == cause).count();
        match last.fault {
            // What fails with the versions of its day is seldom mended by later ones.
            _ if plays && plan == DependencyPlan::Today => false,
            _ if plays && last.broken.error.exception() == Some("SyntaxError") => false,
            Fault::Lasting => false,
            Fault::Interface if !plays => true,
            _ => times < 2,
        }
    }

    /// The failure that got farthest, with the `command` that was given made into a remedy.
    pub(super) fn into_error(mut self, command: &str) -> Error {
        let is_remediable = |failure: &Failure| {
            [ErrorKind::MissingModule, ErrorKind::MissingTool]
                .contains(&failure.broken.error.kind())
        };
        let rank = |failure: &Failure| match failure.fault {
            // It may fail for want of just what was left out.
            _ if failure.plan.prunes() && failure.broken.module.is_some() => 3,
            Fault::Uninstalled if failure.plan.prunes() => 3,
            _ if failure.plan.prunes() => 1,
            Fault::Lasting if is_remediable(failure) || !failure.plan.is_long_shot() => 0,
            _ if failure.plan.is_long_shot() => 2,
            Fault::Uninstalled => 2,
            _ => 1,
        };
        let best = (0..self.0.len()).min_by_key(|&at| rank(&self.0[at]));
        let Failure { plan, fault, broken } = self.0.remove(best.expect("a plan was tried"));
        let mut lines = vec![joined(&broken.error)];
        let mut told = vec![headline(&broken.error)];
        for other in self.0.iter().filter(|other| !other.plan.is_long_shot()) {
            let cause = headline(&other.broken.error);
            if !told.contains(&cause) {
                lines.extend(
                    (told.len() == 1).then(|| format!("that was with {}", plan.describe())),
                );
                lines.push(format!("with {}: {cause}", other.plan.describe()));
                told.push(cause);
            }
        }
        let mut hint = remedy(plan, fault, &broken);
        if broken.others.is_some() && broken.error.kind() == ErrorKind::Probe {
            hint += &format!(
                "\nto install it unplayed, and try kwargs of your own:\n  {command} --no-probe"
            );
        }
        Error::new(broken.error.kind(), lines.join("\n")).with_hint(hint)
    }
}

/// Whatever envpull could name itself, it has tried, so these give no command to copy.
fn remedy(plan: DependencyPlan, fault: Fault, broken: &Broken) -> String {
    match (&broken.module, broken.error.hint()) {
        (Some(module), _) if fault != Fault::Uninstalled => format!(
            "envpull guesses no names; add whatever provides `{module}` with `--with`, as a \
             distribution, a git address or a folder"
        ),
        (_, Some(hint)) => hint.into(),
        _ if plan.is_exact() && fault != Fault::Lasting => {
            "`--as-of` and `--constraints` override nothing; change them, or choose with `--python`"
                .into()
        }
        _ if fault == Fault::Uninstalled => {
            "add a version that can be installed, or a git address, with `--with`".into()
        }
        _ => last_resort(fault == Fault::Lasting).into(),
    }
}

/// The message, with the cause that uv puts on a line of its own moved up.
fn joined(error: &Error) -> String {
    match error.message().split_once('\n') {
        Some((first, rest)) if rest.starts_with("  cause:") => {
            format!("{first}{}", &rest["  cause".len()..])
        }
        _ => error.message().into(),
    }
}

fn headline(error: &Error) -> String {
    joined(error).lines().next().unwrap_or_default().into()
}
