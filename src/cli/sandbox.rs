//! `envpull sandbox`.

use std::path::PathBuf;

use envpull_sandbox::grants::{Grant, Grants};
use envpull_sandbox::sandbox;

use super::Invocation;
use crate::ops::authoring::{Adjustment, change_grants};
use crate::{Registry, Result};

/// Show or change what packages may reach
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: Option<SandboxCommand>,
}

#[derive(clap::Subcommand)]
enum SandboxCommand {
    /// Show whether the sandbox is on, and every grant (the default)
    List,
    /// Let one package reach more, while it is built and while it runs
    Allow {
        /// The package's source, or one of its installed ids
        package: String,
        #[command(flatten)]
        more: More,
    },
    /// Load one package's crate or library into the caller, unconfined; its build stays confined
    Trust {
        /// The package's source, or one of its installed ids
        package: String,
    },
    /// Lift the sandbox for one package, or for all
    Off {
        /// The package's source, or one of its installed ids
        package: Option<String>,
    },
    /// Undo `off`, and keep the grants
    On {
        /// The package's source, or one of its installed ids
        package: Option<String>,
    },
    /// Take back all that one package was granted, trust included
    Reset {
        /// The package's source, or one of its installed ids
        package: String,
    },
}

#[derive(clap::Args)]
#[group(required = true)]
struct More {
    /// A file or folder that it may read and run
    #[arg(long, value_name = "PATH")]
    read: Vec<PathBuf>,
    /// A file, folder or Unix socket that it may also write
    #[arg(long, value_name = "PATH")]
    write: Vec<PathBuf>,
    /// An environment variable that it may see
    #[arg(long, value_name = "NAME")]
    env: Vec<String>,
    /// Let it connect and listen
    #[arg(long)]
    network: bool,
    /// Let it use the network while it is built, and not while it plays
    #[arg(long)]
    build_network: bool,
    /// A repository that it names, which may be fetched with your credentials
    #[arg(long, value_name = "ADDRESS")]
    repository: Vec<String>,
}

impl From<More> for Grant {
    fn from(more: More) -> Self {
        Self {
            read: more.read.into_iter().collect(),
            write: more.write.into_iter().collect(),
            env: more.env.into_iter().collect(),
            network: more.network,
            build_network: more.build_network,
            repositories: more.repository.into_iter().collect(),
            ..Self::default()
        }
    }
}

pub(super) fn run(args: Args, context: &Invocation) -> Result<()> {
    let registry = Registry::from_env()?;
    let (package, change) = match args.action {
        None | Some(SandboxCommand::List) => return show(&Grants::load(registry.home())?, context),
        Some(SandboxCommand::Allow { package, more }) => {
            (Some(package), Adjustment::Allow(more.into()))
        }
        Some(SandboxCommand::Trust { package }) => {
            (Some(package), Adjustment::Allow(Grant { trusted: true, ..Grant::default() }))
        }
        Some(SandboxCommand::Off { package }) => (package, Adjustment::Off(true)),
        Some(SandboxCommand::On { package }) => (package, Adjustment::Off(false)),
        Some(SandboxCommand::Reset { package }) => (Some(package), Adjustment::Reset),
    };
    change_grants(&registry, package.as_deref(), change)?;
    show(&Grants::load(registry.home())?, context)
}

fn show(grants: &Grants, context: &Invocation) -> Result<()> {
    context.print(sandbox::shortfall(grants).unwrap_or("the sandbox is on"))?;
    let mut rows = Vec::new();
    for (package, grant) in &grants.packages {
        let read = grant.read.iter().map(|path| format!("read {}", path.display()));
        let write = grant.write.iter().map(|path| format!("write {}", path.display()));
        let env = grant.env.iter().map(|name| format!("env {name}"));
        let repositories = grant.repositories.iter().map(|key| format!("repository {key}"));
        let flags = [
            (grant.network, "network"),
            (grant.build_network, "build-network"),
            (grant.trusted, "trusted"),
            (grant.own, "own"),
            (grant.off, "off"),
        ];
        let flags = flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1.to_owned());
        let all = read.chain(write).chain(env).chain(repositories).chain(flags);
        rows.extend(all.map(|it| [package.clone(), it]));
    }
    context.print_table(&rows)
}
