//! The package manager for reinforcement-learning environments.
//!
//! [`make`] and [`make_vec`] give any environment by its id, whether it is built in or was pulled as
//! a crate, a library or a Python package. The crate is not published yet, so depend on a clone:
//!
//! ```toml
//! [dependencies]
//! envpull = { path = "../envpull" }
//! ```
//!
//! | Feature, on by default | What it adds |
//! |---|---|
//! | `install` | `pull` and the rest of `ops`, with git2 and reqwest |
//! | `cli` | The `envpull` command, with clap |
//! | `video` | MP4 recording, with the OpenH264 encoder. Without it, videos are GIFs. |
//!
//! With no features a program can still make everything that is installed. It never needs the
//! `envpull` command.
//!
//! # One environment
//!
//! ```
//! let mut env = envpull::make("CartPole-v1")?;
//! let mut rng = envpull::Rng::new(0);
//! env.reset(0)?;
//! loop {
//!     let action = env.sample_action(&mut rng)?;
//!     let step = env.step(&action)?;
//!     assert_eq!(step.observation.as_slice::<f32>().map(<[f32]>::len), Some(4));
//!     if step.terminated || step.truncated {
//!         break;
//!     }
//! }
//! # Ok::<(), envpull::Error>(())
//! ```
//!
//! Results are lent until the next call, so a native step allocates nothing. An action is a number, a
//! slice of numbers or a [`Value`]. `reset` takes a seed, `None`, or a [`Reset`] with options. It is an
//! error to step before a reset, or after native code has ended an episode. Environments are `Send`,
//! and close when they are dropped.
//!
//! `make` and `make_vec` are short forms of a [`Registry`], which opens on any store and takes
//! [`Options`]. [`Registry::register`] adds an environment of your program's own.
//!
//! ```
//! use envpull::{Options, Registry, RenderMode};
//!
//! let options = Options::new().kwarg("g", 9.81).render_mode(RenderMode::RgbArray);
//! let mut env = Registry::from_env()?.make_with("Pendulum-v1", &options)?;
//! env.reset(7)?;
//! let mut copy = env.try_clone()?;
//! assert_eq!(copy.step([0.5])?.observation.to_value(), env.step([0.5])?.observation.to_value());
//! let frame = env.render()?;
//! # Ok::<(), envpull::Error>(())
//! ```
//!
//! `try_clone` gives an independent copy that goes on exactly as the original would, or an error of
//! the kind `NoCopy`. Register your own environment with [`Registration::cloneable`] for that.
//! Instances draw different worlds in their constructors, unless you give [`Options::seed`].
//!
//! A Python package gets `f64` actions unrounded, and may return what its spaces do not declare:
//!
//! - Another observation than its space says is all in `to_value`. `as_slice` has it in its own
//!   dtype, and in the space's only if a vector could hold it. A [`VecEnv`] casts floats as
//!   Gymnasium's vectors do, and refuses the rest.
//! - A vector or dict reward is an error, unless you give [`Options::reward_weights`], or give
//!   [`Options::any_reward`] and read `reward_value`.
//! - A type that `Value` lacks, such as `bytes` or a large integer, is a [`Value::Tagged`].
//! - A frame that is not `uint8` is an 8-bit picture from `render`, and itself from
//!   [`VecEnv::render_as_returned`].
//!
//! # Many environments
//!
//! ```
//! let mut envs = envpull::make_vec("CartPole-v1", 4096)?;
//! envs.reset(0)?; // member i gets the seed 0 + i
//! let steps = envs.step(vec![1_i64; 4096])?;
//! let observations: &[f32] = steps.observations().as_slice().expect("CartPole observes floats");
//! assert_eq!((observations.len(), steps.rewards().len()), (4096 * 4, 4096));
//! # Ok::<(), envpull::Error>(())
//! ```
//!
//! An environment that repeats itself gives the same bits at any batch size and thread count, in a
//! worker or not. [`Options::threads`] sets the most threads or worker processes, by default the CPUs
//! that the program may use. Threads are used only while a step is long enough to gain from them.
//!
//! | [`Autoreset`] | After an episode ends |
//! |---|---|
//! | `NextStep`, the default | The next step ignores that member's action and resets it. `was_reset` marks the row. |
//! | `SameStep` | The same step resets it. `final_observations` and `final_infos` hold the episode's last. |
//! | `Disabled` | You reset it, with `Reset::new().mask(..)`. |
//!
//! To go on with whichever members are ready first, use `send` and `recv`:
//!
//! ```
//! let mut envs = envpull::make_vec("Acrobot-v1", 8)?;
//! envs.send_reset(0)?;
//! for _ in 0..100 {
//!     let ready = envs.recv(4)?; // indices into the rows of envs.last()
//!     envs.send(&ready, [0_i64; 4])?;
//! }
//! # Ok::<(), envpull::Error>(())
//! ```
//!
//! Members that share a thread or a worker take turns. So that no pulled one waits for another, give
//! each a worker with `Options::new().isolate(true).threads(count)`.
//!
//! # Several agents
//!
//! Both spaces are dicts, keyed by `description().agents`. `agent_status` says who is present, who
//! must act next and who has just ended, and `agent_rewards` has each one's reward. An action may
//! leave out the agents whose turn it is not. `terminated` and `truncated` mean that no agent is left.
//!
//! # Packages
//!
//! `ops::Installer` has `pull`, `remove`, `derive`, `init`, `sync`, `update`, `gc`, `check`, `publish`,
//! `yank` and `refresh_indexes`, and [`index::search`] searches. They block, print nothing, and report
//! to a [`Progress`].
//!
//! ```no_run
//! use envpull::ops::{Installer, SyncOptions};
//! use envpull::{Progress, Registry};
//!
//! envpull::pull("github.com/ppaquette/gym-doom")?;
//!
//! let registry = Registry::from_env()?.in_project("experiment");
//! let installer = Installer::new(registry).progress(Progress::new(|event| eprintln!("{event:?}")));
//! for change in installer.sync(SyncOptions::default().locked(true))? {
//!     println!("{}: {}", change.source, change.outcome.name());
//! }
//! # Ok::<(), envpull::Error>(())
//! ```
//!
//! A program finds its project from its working folder, or from the file that it names with
//! [`Registry::set_script`].
//!
//! At its first fetch, envpull registers a libgit2 transport under a scheme of its own. libgit2 does
//! not guard that step, so open no git2 connection on another thread at that moment. envpull also
//! makes *ring* the process's rustls provider, unless you have installed one before.
//!
//! # When an environment fails
//!
//! Every [`Error`] has a `kind()`, a `message()`, often a `hint()`, and in a vector an `env_index()`.
//!
//! | What happens | [`ErrorKind`] | Afterwards |
//! |---|---|---|
//! | An action has the wrong shape, or a native discrete one is out of range | `Action` | Nothing was stepped. |
//! | The environment fails, raises or panics | `Environment`, `Panic` | Every member needs a reset. A lone Python environment may step on. |
//! | A worker dies | `WorkerCrashed` | A reset starts a new worker. |
//! | A worker hangs past [`Options::timeout`], five minutes by default | `Timeout` | The same. |
//! | A trusted or local crate or library crashes | None: your process dies | Use [`Options::isolate`]. |
//!
//! With [`Options::restart_failed`], a member that fails is replaced with a warning, and its episode is
//! truncated with the error under the info key `restarted`. Each pulled member then has a worker of
//! its own.
//!
//! # Limits
//!
//! | What | Limit |
//! |---|---|
//! | Members of a vector | What fits in memory; more is refused before anything is made |
//! | Workers of a vector | 1,024 |
//! | A message to or from a worker, or a frame | 256 MiB, and 4,194,304 values |
//! | Nesting of a value or a space | 64 |
//! | Dimensions of an array | 32 |

#![warn(missing_docs)]
#![forbid(unsafe_code)]
// Without the installer or the command, what only they call has no caller. The default build
// still reports all code that is truly dead.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
pub mod index;
#[cfg(feature = "install")]
pub mod ops;
#[cfg(feature = "install")]
mod pull;
pub mod record;
mod registry;
pub mod sample;

pub use envpull_base::{Error, ErrorKind, Event, Progress, Result};
pub use envpull_package::spec::{Kind, Spec, Wrapper};
pub use envpull_runtime::env::{
    Action, Actions, Autoreset, Batch, Column, Env, Info, Infos, Observation, Options, Reset,
    Start, Step, Steps, VecEnv,
};
pub use envpull_sdk as sdk;
pub use envpull_sdk::{
    AgentStatus, Array, DType, Description, Element, Frame, Leaf, Map, RenderMode, Rng, Space,
    Value,
};
#[cfg(feature = "install")]
pub use ops::pull;
pub use registry::{Located, Registration, Registry, make, make_vec, register};

/// Compiles and runs the examples that the first release showed.
#[cfg(all(doctest, feature = "install"))]
#[doc = include_str!("../tests/embedding/fixtures/v1/examples.md")]
struct FirstRelease;
