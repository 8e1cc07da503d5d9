//! The `envpull` command: a file for each subcommand, and the only place that prints.
//!
//! `help/` has what follows the options in each `--help`. `scripts/reference` turns all of the help
//! into the manual's reference, and says how these texts are laid out.

mod context;
mod progress;

use std::ffi::OsString;

use clap::Parser;

use self::context::Invocation;
use crate::{ErrorKind, Result};

const HELP: &str = include_str!("help/envpull.txt");

/// The package manager for reinforcement-learning environments
#[derive(Parser)]
#[command(name = "envpull", bin_name = "envpull", version)]
#[command(after_help = brief(HELP), after_long_help = HELP)]
struct Cli {
    #[command(flatten)]
    flags: flags::Flags,
    #[command(subcommand)]
    command: Command,
}

/// What `-h` shows of a help text: all that comes before its second heading.
fn brief(help: &str) -> &str {
    let heading = help.match_indices(":\n  ").nth(1);
    heading.and_then(|(at, _)| help[..at].rsplit_once("\n\n")).map_or(help, |(start, _)| start)
}

macro_rules! help {
    ($module:ident) => {
        include_str!(concat!("help/", stringify!($module), ".txt"))
    };
}

macro_rules! commands {
    ($($variant:ident: $module:ident,)*) => {
        #[derive(clap::Subcommand)]
        enum Command {
            $(
                #[command(after_help = brief(help!($module)), after_long_help = help!($module))]
                $variant($module::Args),
            )*
        }

        impl Command {
            fn run(self, context: &Invocation) -> Result<()> {
                match self {
                    $(Self::$variant(args) => $module::run(args, context),)*
                }
            }
        }
    };
}

mod bench;
mod check;
mod completions;
mod derive;
mod doctor;
mod flags;
mod gc;
mod index;
mod info;
mod init;
mod list;
mod new;
mod publish;
mod pull;
mod refresh;
mod remove;
mod run;
mod sandbox;
mod scoreboard;
mod search;
mod sync;
mod update;
mod yank;

commands! {
    Pull: pull,
    List: list,
    Info: info,
    Remove: remove,
    Run: run,
    Bench: bench,
    New: new,
    Check: check,
    Init: init,
    Sync: sync,
    Update: update,
    Gc: gc,
    Derive: derive,
    Index: index,
    Publish: publish,
    Yank: yank,
    Refresh: refresh,
    Search: search,
    Scoreboard: scoreboard,
    Sandbox: sandbox,
    Doctor: doctor,
    Completions: completions,
}

/// Runs the command line `args`, whose first item is the program's name, and gives the exit code.
pub fn main(args: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(usage) => {
            let _ = usage.print();
            return usage.exit_code() as u8;
        }
    };
    let context = Invocation::new(cli.flags);
    match cli.command.run(&context) {
        Ok(()) => 0,
        Err(error) if context::is_closed_pipe(&error) => 0,
        Err(error) => {
            context.report(&error);
            if error.kind() == ErrorKind::Usage { 2 } else { 1 }
        }
    }
}
