//! The one error type: a kind to match on, what happened, and what mends it.

use std::path::Path;
use std::{fmt, io};

use crate::text::printable;

/// The result of any envpull call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. Its text is safe to print: control characters from packages are spelt out.
pub struct Error(Box<Details>);

struct Details {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
    env_index: Option<usize>,
    exception: Option<String>,
    is_refusal: bool,
    source: Option<Box<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    /// An error whose `message` says what happened and why.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl AsRef<str>) -> Self {
        let message = printable(message.as_ref()).into_owned();
        let (hint, env_index, exception, source) = (None, None, None, None);
        Self(Box::new(Details {
            kind,
            message,
            hint,
            env_index,
            exception,
            is_refusal: false,
            source,
        }))
    }

    /// Adds the remedy.
    pub fn with_hint(mut self, hint: impl AsRef<str>) -> Self {
        self.0.hint = Some(printable(hint.as_ref()).into_owned());
        self
    }

    /// Keeps the error that caused this one, for [`std::error::Error::source`]. It is not printed.
    pub fn with_source(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.0.source = Some(Box::new(source));
        self
    }

    /// Puts `context` before the message.
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{}: {}", printable(&context.to_string()), self.0.message);
        self
    }

    /// Puts more lines after the message.
    pub fn followed_by(mut self, lines: impl fmt::Display) -> Self {
        self.0.message = format!("{}\n{}", self.0.message, printable(&lines.to_string()));
        self
    }

    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub fn with_env_index(mut self, index: usize) -> Self {
        self.0.env_index = Some(index);
        self
    }

    pub fn with_exception(mut self, class: Option<&str>) -> Self {
        self.0.exception = class.map(|class| printable(class).into_owned());
        self
    }

    /// Where Python code raised this, the nearest class of Python's or Gymnasium's own that the
    /// exception has, such as `KeyError`.
    pub fn exception(&self) -> Option<&str> {
        self.0.exception.as_deref()
    }

    /// Marks the error of a step as the environment's answer to its action, and no fault.
    pub fn with_refusal(mut self, is_refusal: bool) -> Self {
        self.0.is_refusal = is_refusal;
        self
    }

    /// Whether a Python package raised this to turn an action down, by all signs.
    pub fn is_refusal(&self) -> bool {
        self.0.is_refusal
    }

    /// How the file operation or system call failed, if one caused this.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        self.0.source.as_ref()?.downcast_ref().map(io::Error::kind)
    }

    /// Which error this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What happened and why, without the hint.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What mends it, where that is known.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// The member of a vector environment that failed, where that is known.
    pub fn env_index(&self) -> Option<usize> {
        self.0.env_index
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.message())?;
        self.hint().map_or(Ok(()), |hint| write!(formatter, "\nhint: {hint}"))
    }
}

/// Reads well where `main` returns the error.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "[{}] {self}", self.kind().name())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

/// Turns a failed file operation into an error that names the file.
pub trait IoContext<T> {
    /// `action` completes "could not …", as in `.doing("read", path)`.
    fn doing(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn doing(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| {
            let message = format!("could not {action} {}: {cause}", path.display());
            let error = Error::new(ErrorKind::Io, message);
            match cause.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                    error.with_hint("free some space on that disk, then try again")
                }
                io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                    error.with_hint("check that folder's permissions, or choose another")
                }
                _ => error,
            }
            .with_source(cause)
        })
    }
}

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident = $name:literal,)*) => {
        /// The named errors.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorKind {
            $($(#[$doc])* $kind,)*
        }

        impl ErrorKind {
            /// The name that the command prints, such as `unknown-name`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)*
                }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$kind),)*
                    _ => None,
                }
            }
        }
    };
}

kinds! {
    /// An id is not of the form `owner/Name-vN`.
    InvalidId = "invalid-id",
    /// A source cannot be read as an address, a folder or a Python package.
    InvalidSource = "invalid-source",
    /// No installed environment has this owner.
    UnknownOwner = "unknown-owner",
    /// The owner has no environment of this name.
    UnknownName = "unknown-name",
    /// The environment has no such `-vN`.
    UnknownVersion = "unknown-version",
    /// No such package is installed.
    NotInstalled = "not-installed",
    /// A package's ids do not carry its source's owner.
    WrongOwner = "wrong-owner",
    /// Another package holds the id.
    IdTaken = "id-taken",
    /// The repository, folder or released package does not exist.
    RepositoryNotFound = "repository-not-found",
    /// The tag, branch, commit or version does not exist.
    RefNotFound = "ref-not-found",
    /// The server refused the credentials, or there were none.
    Authentication = "authentication",
    /// A connection failed, dropped or stalled.
    Network = "network",
    /// The network was needed, and was ruled out.
    Offline = "offline",
    /// A file that is needed is only a Git LFS pointer.
    LfsPointer = "lfs-pointer",
    /// Content differs from its recorded hash.
    Checksum = "checksum",
    /// A tag points elsewhere than it did.
    MovedTag = "moved-tag",
    /// A path leads outside its package.
    UnsafePath = "unsafe-path",
    /// A manifest is missing, broken or at odds with the package.
    Manifest = "manifest",
    /// A lock is missing, broken or out of date.
    Lock = "lock",
    /// An index or one of its entries is missing or broken.
    Index = "index",
    /// An index refused a change.
    Publish = "publish",
    /// No set of versions meets all requirements.
    Resolution = "resolution",
    /// Packages or derived environments depend on each other in a circle.
    Cycle = "cycle",
    /// Another package or environment needs what would be removed.
    InUse = "in-use",
    /// A program, such as cargo or Python, or a display, is missing.
    MissingTool = "missing-tool",
    /// A Python package imports a module that is not installed.
    MissingModule = "missing-module",
    /// A build failed.
    Build = "build",
    /// A package has no library for this target.
    NoLibrary = "no-library",
    /// A library is damaged, foreign or not an envpull plugin.
    BadLibrary = "bad-library",
    /// A library needs a later version of the C interface.
    NewerInterface = "newer-interface",
    /// A package was built, but does not play.
    Probe = "probe",
    /// An id plays differently than it did.
    BehaviourChanged = "behaviour-changed",
    /// An environment breaks a rule that `check` tests.
    Nonconforming = "nonconforming",
    /// A file was written by a later envpull.
    NewerFormat = "newer-format",
    /// A file in the store is missing or changed.
    DamagedStore = "damaged-store",
    /// A kwarg, wrapper, reset option or render mode is not supported.
    Argument = "argument",
    /// An action has the wrong shape or type, or is out of range.
    Action = "action",
    /// An environment was stepped or drawn when it needed a reset.
    NeedsReset = "needs-reset",
    /// An environment's own code failed or raised an exception.
    Environment = "environment",
    /// An environment panicked.
    Panic = "panic",
    /// A worker process ended unasked.
    WorkerCrashed = "worker-crashed",
    /// A worker or a library answered with something that cannot be.
    Protocol = "protocol",
    /// Something took longer than it was allowed.
    Timeout = "timeout",
    /// The caller's interrupt check asked to stop.
    Interrupted = "interrupted",
    /// An environment or sampler was used after it was closed or had failed, or across a fork.
    Closed = "closed",
    /// An environment has no exact copy, or no checkpoint.
    NoCopy = "no-copy",
    /// A policy, mapping function or callback failed, or returned something unfit.
    Policy = "policy",
    /// A record, video or log could not be written or read.
    Record = "record",
    /// Something would be overwritten.
    AlreadyExists = "already-exists",
    /// A stated limit on size, count or nesting was passed.
    Limit = "limit",
    /// Options are missing, unfit or contradict each other.
    Usage = "usage",
    /// A file or a system call failed.
    Io = "io",
}

/// `None` where the file does not exist.
pub fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

pub fn newer_format(path: &Path, found: u32, known: u32) -> Error {
    let message = format!("{} has format {found}, and this envpull knows {known}", path.display());
    Error::new(ErrorKind::NewerFormat, message).with_hint("upgrade envpull")
}
