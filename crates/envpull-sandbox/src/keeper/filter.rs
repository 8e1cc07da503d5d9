//! The seccomp filter, which refuses what Landlock cannot, or hands it to the broker.

use std::ffi::{c_int, c_long};
use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use crate::calls::*;
use crate::orders::Orders;
use crate::system::linux::syscall;

const ALLOW: u32 = 0x7fff_0000;
const ASK_BROKER: u32 = 0x7fc0_0000;
const REFUSE: u32 = 0x0005_0000 | EACCES;
const PRETEND_MISSING: u32 = 0x0005_0000 | ENOSYS;

// Offsets in `seccomp_data`.
const NUMBER_AT: u32 = 0;
const PROCESSOR_AT: u32 = 4;
const ARGUMENTS_AT: u32 = 16;

const ALL_BITS: u32 = u32::MAX;
const SOCKET_TYPE: u32 = 0xf;
const SOCK_STREAM: u32 = 1;
/// `SOCK_DGRAM`, and `SOCK_RAW`, which means the same for a Unix socket.
const DATAGRAMS: [u32; 2] = [2, 3];
const IPPROTO_TCP: u32 = 6;
const MSG_FASTOPEN: u32 = 0x2000_0000;

/// Each call that opens a file by name, and which of its arguments holds the flags.
const OPENS: [(u32, u32); 2] = [(OPEN, 1), (OPENAT, 2)];

/// Binds this thread, and what it starts. Gives the broker's end, if there is to be a broker.
pub fn install(orders: &Orders, may_broker: bool) -> io::Result<Option<OwnedFd>> {
    const NEW_LISTENER: c_long = 1 << 3;
    const UNDISTURBED_BY_SIGNALS: c_long = 1 << 5;
    if !ARE_KNOWN {
        return Ok(None);
    }
    let brokered = Seccomp::new(orders, true);
    if may_broker && brokered.0.iter().any(|line| line.3 == ASK_BROKER) {
        // Linux 5.19 brought the second flag. A container's own listener rules out the first.
        let listener = brokered.load(NEW_LISTENER | UNDISTURBED_BY_SIGNALS);
        if let Ok(listener) = listener.or_else(|_| brokered.load(NEW_LISTENER)) {
            // SAFETY: the call has just made this descriptor.
            return Ok(Some(unsafe { OwnedFd::from_raw_fd(listener) }));
        }
    }
    Seccomp::new(orders, false).load(0).map(|_| None)
}

/// A `sock_filter`: the operation, how many lines to skip if it is true and if false, a constant.
#[repr(C)]
struct Instruction(u16, u8, u8, u32);

/// A list of rules, of which the first that matches decides.
struct Seccomp(Vec<Instruction>);

impl Seccomp {
    fn new(orders: &Orders, has_broker: bool) -> Self {
        let mut filter = Self(Vec::new());
        filter.other_instruction_sets(orders);
        // A ring makes calls that no filter sees, and the keyring holds the user's credentials.
        KEYRING.into_iter().chain([IO_URING_SETUP]).for_each(|call| filter.rule(call, &[], REFUSE));
        filter.unix_sockets(orders, has_broker);
        if orders.is_offline {
            filter.network(orders, has_broker);
        }
        if orders.must_guard_truncation() {
            filter.truncation();
        }
        if has_broker {
            filter.brokered_files(orders);
        }
        filter.when(&[], ALLOW);
        filter
    }

    fn other_instruction_sets(&mut self, orders: &Orders) {
        let mut in_32_bits = Self(Vec::new());
        REFUSED_IN_32_BITS.iter().for_each(|&call| in_32_bits.rule(call, &[], REFUSE));
        in_32_bits.when(&[], if orders.must_guard_truncation() { REFUSE } else { ALLOW });
        self.0.push(Instruction(0x20, 0, 0, PROCESSOR_AT));
        self.0.push(Instruction(0x15, in_32_bits.0.len() as u8, 0, PROCESSOR));
        self.0.extend(in_32_bits.0);
        self.when(&[(NUMBER_AT, X32_FLAG, X32_FLAG)], REFUSE);
    }

    fn unix_sockets(&mut self, orders: &Orders, has_broker: bool) {
        if !orders.must_guard_sockets() {
            return;
        }
        let is_unix = (0, ALL_BITS, AF_UNIX);
        // A datagram needs no `connect`. Display drivers use them, and D-Bus and Docker do not.
        for kind in DATAGRAMS.into_iter().filter(|_| !orders.has_display()) {
            self.rule(SOCKET, &[is_unix, (1, SOCKET_TYPE, kind)], REFUSE);
            self.rule(SOCKETPAIR, &[is_unix, (1, SOCKET_TYPE, kind)], REFUSE);
        }
        if has_broker {
            self.rule(CONNECT, &[], ASK_BROKER);
        } else if !orders.needs_sockets() {
            self.rule(SOCKET, &[is_unix], REFUSE);
        }
    }

    /// Landlock's own rules need a recent kernel, and miss Multipath TCP, which reaches any TCP
    /// server, and a `listen` with no `bind`.
    fn network(&mut self, orders: &Orders, has_broker: bool) {
        for family in [AF_UNIX, AF_NETLINK] {
            self.rule(SOCKET, &[(0, ALL_BITS, family)], ALLOW);
        }
        if orders.must_guard_tcp() {
            for (family, protocol) in
                [(AF_INET, 0), (AF_INET, IPPROTO_TCP), (AF_INET6, 0), (AF_INET6, IPPROTO_TCP)]
            {
                let is_stream = (1, SOCKET_TYPE, SOCK_STREAM);
                let is_tcp = [(0, ALL_BITS, family), is_stream, (2, ALL_BITS, protocol)];
                self.rule(SOCKET, &is_tcp, ALLOW);
            }
            // With this flag, sending also connects.
            for (call, flags) in [(SENDTO, 3), (SENDMSG, 2), (SENDMMSG, 3)] {
                self.rule(call, &[(flags, MSG_FASTOPEN, MSG_FASTOPEN)], REFUSE);
            }
            self.rule(LISTEN, &[], if has_broker { ASK_BROKER } else { REFUSE });
        }
        self.rule(SOCKET, &[], REFUSE);
    }

    /// Refuses the ways to shorten a file without opening it for writing.
    fn truncation(&mut self) {
        self.rule(TRUNCATE, &[], REFUSE);
        // Its flags lie in memory, which a filter cannot read.
        self.rule(OPENAT2, &[], PRETEND_MISSING);
        for (call, flags) in OPENS {
            for not_writing in [0, O_ACCMODE] {
                self.rule(call, &[(flags, O_ACCMODE | O_TRUNC, not_writing | O_TRUNC)], REFUSE);
            }
        }
    }

    fn brokered_files(&mut self, orders: &Orders) {
        let mut calls = Vec::new();
        if !orders.lent.is_empty() {
            calls.extend([OPEN, CREAT, OPENAT, MKDIR, MKDIRAT, RMDIR]);
        }
        if !orders.lent.is_empty() || orders.must_move_files() {
            calls.extend([RENAME, RENAMEAT, RENAMEAT2, LINK, LINKAT]);
        }
        if !orders.lent.is_empty() || orders.must_share_memory() {
            calls.extend([UNLINK, UNLINKAT, LINK, LINKAT]);
        }
        calls.into_iter().for_each(|call| self.rule(call, &[], ASK_BROKER));
        // Opening a file to read it, which is by far the most common, is spared the trip.
        for (call, flags) in OPENS {
            if orders.names_threads {
                self.rule(call, &[(flags, O_ACCMODE, O_WRONLY)], ASK_BROKER);
            }
            if orders.names_threads || orders.must_share_memory() {
                self.rule(call, &[(flags, O_ACCMODE, O_RDWR)], ASK_BROKER);
            }
            // Unless `shm_open` does it.
            if orders.must_share_memory() {
                self.rule(call, &[(flags, O_NOFOLLOW | O_DIRECTORY, O_NOFOLLOW)], ASK_BROKER);
            }
        }
    }

    /// Decides `call` where, for each `(argument, mask, value)`, the masked argument is the value.
    fn rule(&mut self, call: u32, arguments: &[(u32, u32, u32)], verdict: u32) {
        let arguments = arguments.iter().map(|&(at, mask, is)| (ARGUMENTS_AT + 8 * at, mask, is));
        let tests: Vec<_> = [(NUMBER_AT, ALL_BITS, call)].into_iter().chain(arguments).collect();
        self.when(&tests, verdict);
    }

    fn when(&mut self, tests: &[(u32, u32, u32)], verdict: u32) {
        for (at, &(offset, mask, value)) in tests.iter().enumerate() {
            let to_next_rule = 3 * (tests.len() - 1 - at) as u8 + 1;
            let (load, and) = (Instruction(0x20, 0, 0, offset), Instruction(0x54, 0, 0, mask));
            self.0.extend([load, and, Instruction(0x15, 0, to_next_rule, value)]);
        }
        self.0.push(Instruction(0x06, 0, 0, verdict));
    }

    fn load(&self, flags: c_long) -> io::Result<c_int> {
        const SET_MODE_FILTER: c_long = 1;
        #[repr(C)]
        struct Program(u16, *const Instruction);
        let program = Program(self.0.len() as u16, self.0.as_ptr());
        // SAFETY: the kernel copies the program during the call.
        match unsafe { syscall(SECCOMP as c_long, SET_MODE_FILTER, flags, &raw const program) } {
            ..0 => Err(io::Error::last_os_error()),
            result => Ok(result as c_int),
        }
    }
}
