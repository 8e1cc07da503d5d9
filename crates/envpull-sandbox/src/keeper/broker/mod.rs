//! Makes, for a confined child, the calls that the filter hands over.
//!
//! The child can change its arguments after they were read. So the broker either makes the call
//! itself, on its own copy of them, or lets the call go on where Landlock will still judge it.

mod call;
mod files;
mod pinned;
mod sockets;

use std::fs;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::thread;

use self::call::{Call, Ruling};
pub use self::files::remove_shared_memory;
use crate::calls::{CONNECT, LISTEN};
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
            call.finish(answer.unwrap_or(Ok(Ruling::GoOn)));
        }
    }
}
