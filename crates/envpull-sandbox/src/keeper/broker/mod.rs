//! Makes, for a confined child, the calls that the filter hands over.
//!
//! The child can change its arguments after they were read. So the broker either makes the call
//! itself, on its own copy of them, or lets the call go on where Landlock will still judge it.

mod call;
mod files;
mod sockets;

use std::fs::{self, File};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{io, thread};

use self::call::{Answer, Call};
pub use self::files::remove_shared_memory;
use crate::calls::{CONNECT, LISTEN, O_PATH};
use crate::orders::Orders;
use crate::system::linux::geteuid;

/// Whether this process may read its children's memory, where their arguments are.
pub fn is_possible() -> bool {
    match fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default().trim() {
        "2" => geteuid() == 0,
        scope => scope != "3",
    }
}

pub fn serve(listener: OwnedFd, orders: &'static Orders) {
    let listener = Arc::new(listener);
    call::prefer_direct_handover(&listener);
    while let Ok(call) = Call::next(&listener) {
        if matches!(call.number(), CONNECT | LISTEN) {
            // Connecting may take long. With no thread, the call is dropped, which refuses it.
            let _ = thread::Builder::new().spawn(move || {
                let answer = sockets::answer(&call, orders);
                call.finish(answer);
            });
        } else {
            let answer = files::answer(&call, orders);
            call.finish(answer.unwrap_or(Ok(Answer::GoOn)));
        }
    }
}

/// A file or folder that stays the same whatever becomes of the path that led to it.
struct Pinned {
    file: File,
    real: PathBuf,
}

impl Pinned {
    fn new(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).custom_flags(O_PATH as i32).open(path)?;
        let real = path_of(&file).read_link()?;
        // A file in a mount that is attached nowhere tells a path that leads to another.
        let [pinned, named] = [file.metadata()?, real.metadata()?].map(|it| (it.dev(), it.ino()));
        if pinned == named { Ok(Self { file, real }) } else { Err(call::refusal()) }
    }

    fn path(&self) -> PathBuf {
        path_of(&self.file)
    }
}

fn path_of(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}
