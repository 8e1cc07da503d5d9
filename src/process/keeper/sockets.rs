//! A seccomp filter that allows local sockets alone.
//!
//! Landlock's rules for the network need a recent kernel, and miss Multipath TCP, which reaches
//! any TCP server, and a `listen` with no `bind`.

/// This processor's code for seccomp, its number for `socket`, and that of its 32-bit mode.
const PLATFORM: Option<[u32; 3]> = if cfg!(target_arch = "x86_64") {
    Some([0xc000_003e, 41, 359])
} else if cfg!(target_arch = "aarch64") {
    Some([0xc000_00b7, 198, 281])
} else {
    None
};

/// A ring can make sockets with no call to `socket`.
const IO_URING_SETUP: u32 = 425;
const SOCKETCALL_32: u32 = 102;
const X32_FLAG: u32 = 0x4000_0000;
const AF_UNIX: u32 = 1;
const AF_NETLINK: u32 = 16;

// Offsets in `seccomp_data`.
const NUMBER: u32 = 0;
const PROCESSOR: u32 = 4;
const FIRST_ARGUMENT: u32 = 16;

const ALLOW: u32 = 0x7fff_0000;
const FAIL_WITH_EACCES: u32 = 0x0005_0000 | 13;

/// A `sock_filter`: the operation, how many lines to skip if it is true and if false, a constant.
#[repr(C)]
pub struct Line(u16, u8, u8, u32);

pub fn filter() -> Option<[Line; 15]> {
    let [processor, socket, socket_32] = PLATFORM?;
    let load = |offset| Line(0x20, 0, 0, offset);
    let and = |mask| Line(0x54, 0, 0, mask);
    let give = |verdict| Line(0x06, 0, 0, verdict);
    // At line `at`, goes to line `yes` if what is loaded equals `value`, and else to line `no`.
    let branch = |at: u8, value, yes: u8, no: u8| Line(0x15, yes - at - 1, no - at - 1, value);
    let (in_32_bits, allow, refuse) = (9, 13, 14);
    Some([
        load(PROCESSOR),
        branch(1, processor, 2, in_32_bits),
        load(NUMBER),
        and(!X32_FLAG),
        branch(4, IO_URING_SETUP, refuse, 5),
        branch(5, socket, 6, allow),
        load(FIRST_ARGUMENT),
        branch(7, AF_UNIX, allow, 8),
        branch(8, AF_NETLINK, allow, refuse),
        load(NUMBER),
        branch(10, IO_URING_SETUP, refuse, 11),
        branch(11, SOCKETCALL_32, refuse, 12),
        branch(12, socket_32, refuse, allow),
        give(ALLOW),
        give(FAIL_WITH_EACCES),
    ])
}
