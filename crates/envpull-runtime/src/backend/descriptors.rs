//! Receives descriptors over a socket, for the native worker, which has only std.

use std::ffi::{c_int, c_void};
use std::io::{self, Read};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

#[cfg(target_os = "linux")]
type Length = usize;
#[cfg(not(target_os = "linux"))]
type Length = u32;

/// `struct msghdr`.
#[repr(C)]
struct Header {
    name: *mut c_void,
    name_length: u32,
    parts: *mut Part,
    part_count: Length,
    control: *mut Control,
    control_length: Length,
    flags: c_int,
}

/// `struct iovec`.
#[repr(C)]
struct Part(*mut u8, usize);

/// `struct cmsghdr`, and its data.
#[repr(C)]
#[derive(Default)]
struct Control {
    length: Length,
    level: c_int,
    kind: c_int,
    descriptors: [c_int; 2],
}

unsafe extern "C" {
    fn recvmsg(socket: c_int, header: *mut Header, flags: c_int) -> isize;
}

/// Fills `buffer`, and gives the two descriptors that came with its first byte, if any did.
pub fn read_exact(socket: &mut UnixStream, buffer: &mut [u8]) -> io::Result<Option<[OwnedFd; 2]>> {
    let (mut part, mut control) = (Part(buffer.as_mut_ptr(), buffer.len()), Control::default());
    let whole = size_of::<Control>() as Length;
    let count = loop {
        let mut header = Header {
            name: std::ptr::null_mut(),
            name_length: 0,
            parts: &mut part,
            part_count: 1,
            control: &mut control,
            control_length: whole,
            flags: 0,
        };
        // SAFETY: the header points to buffers of the lengths that it gives.
        match usize::try_from(unsafe { recvmsg(socket.as_raw_fd(), &mut header, 0) }) {
            Ok(count) => break count,
            Err(_) if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
            Err(_) => return Err(io::Error::last_os_error()),
        }
    };
    // SAFETY: the kernel has just made them, and the host sends no other kind of control data.
    let own = |descriptor| unsafe { OwnedFd::from_raw_fd(descriptor) };
    let given = (control.length == whole).then(|| control.descriptors.map(own));
    socket.read_exact(&mut buffer[count..]).map(|()| given)
}
