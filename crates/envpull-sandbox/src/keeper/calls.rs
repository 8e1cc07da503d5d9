//! The numbers of system calls and flags on x86-64 and ARM64.

const IS_X86: bool = cfg!(target_arch = "x86_64");
pub const ARE_KNOWN: bool = IS_X86 || cfg!(target_arch = "aarch64");

const fn either(x86: u32, arm: u32) -> u32 {
    if IS_X86 { x86 } else { arm }
}

/// ARM64 lacks the oldest calls. They get numbers that no call has.
const fn x86_only(number: u32) -> u32 {
    either(number, 0x3000_0000 | number)
}

/// This processor's code for seccomp.
pub const PROCESSOR: u32 = either(0xc000_003e, 0xc000_00b7);
pub const X32_FLAG: u32 = 0x4000_0000;

pub const OPEN: u32 = x86_only(2);
pub const CREAT: u32 = x86_only(85);
pub const OPENAT: u32 = either(257, 56);
pub const OPENAT2: u32 = 437;
pub const TRUNCATE: u32 = either(76, 45);
pub const MKDIR: u32 = x86_only(83);
pub const MKDIRAT: u32 = either(258, 34);
pub const RMDIR: u32 = x86_only(84);
pub const UNLINK: u32 = x86_only(87);
pub const UNLINKAT: u32 = either(263, 35);
pub const RENAME: u32 = x86_only(82);
pub const RENAMEAT: u32 = either(264, 38);
pub const RENAMEAT2: u32 = either(316, 276);
pub const LINK: u32 = x86_only(86);
pub const LINKAT: u32 = either(265, 37);
pub const SOCKET: u32 = either(41, 198);
pub const SOCKETPAIR: u32 = either(53, 199);
pub const CONNECT: u32 = either(42, 203);
pub const LISTEN: u32 = either(50, 201);
pub const SENDTO: u32 = either(44, 206);
pub const SENDMSG: u32 = either(46, 211);
pub const SENDMMSG: u32 = either(307, 269);
pub const SECCOMP: u32 = either(317, 277);
pub const IO_URING_SETUP: u32 = 425;
pub const PIDFD_OPEN: u32 = 434;
pub const PIDFD_GETFD: u32 = 438;
/// `add_key`, `request_key` and `keyctl`.
pub const KEYRING: [u32; 3] = if IS_X86 { [248, 249, 250] } else { [217, 218, 219] };
/// The calls of a 32-bit program for sockets, io_uring and the keyring.
pub const REFUSED_IN_32_BITS: &[u32] = if IS_X86 {
    &[102, 345, 359, 360, 362, 363, 369, 370, 425, 286, 287, 288]
} else {
    &[281, 283, 284, 288, 290, 296, 374, 425, 309, 310, 311]
};

pub const O_ACCMODE: u32 = 3;
pub const O_WRONLY: u32 = 1;
pub const O_RDWR: u32 = 2;
pub const O_CREAT: u32 = 0o100;
pub const O_EXCL: u32 = 0o200;
pub const O_TRUNC: u32 = 0o1000;
pub const O_NONBLOCK: u32 = 0o4000;
pub const O_DIRECTORY: u32 = either(0o200_000, 0o40_000);
pub const O_NOFOLLOW: u32 = either(0o400_000, 0o100_000);
pub const O_CLOEXEC: u32 = 0o2_000_000;
pub const O_PATH: u32 = 0o10_000_000;

pub const AF_UNIX: u32 = 1;
pub const AF_INET: u32 = 2;
pub const AF_INET6: u32 = 10;
pub const AF_NETLINK: u32 = 16;

pub const EACCES: u32 = 13;
pub const ENOSYS: u32 = 38;
