//! Connects the child's sockets to what it may reach: its own, the display, and granted paths.

use std::ffi::c_int;
use std::net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{self, UnixListener, UnixStream};
use std::path::Path;
use std::{fs, io};

use super::call::{AT_FDCWD, Call, Ruling, field, refusal};
use super::pinned::Pinned;
use crate::calls::{AF_INET, AF_INET6, AF_UNIX, LISTEN, O_NONBLOCK};
use crate::orders::Orders;
use crate::system::linux::checked;

/// The size of a `sockaddr_storage`.
const MAX_ADDRESS: usize = 128;

unsafe extern "C" {
    fn connect(socket: c_int, address: *const u8, length: u32) -> c_int;
    safe fn listen(socket: c_int, backlog: c_int) -> c_int;
}

enum Peer {
    Path(Pinned),
    Abstract(Vec<u8>),
    Display(SocketAddr),
    /// No Unix socket, and nothing that the child is kept from.
    Other,
}

pub fn answer(call: &Call, orders: &Orders) -> io::Result<Ruling> {
    let [socket, second, length, ..] = call.arguments();
    if call.number() == LISTEN {
        let socket = UnixListener::from(call.descriptor(socket)?);
        // This fails for any other kind of socket.
        socket.local_addr().map_err(|_| refusal())?;
        return checked(listen(socket.as_raw_fd(), second as c_int)).map(|()| Ruling::Done(0));
    }
    let asked = call.bytes(second, (length as u32 as usize).min(MAX_ADDRESS))?;
    let target = permitted_target(call, &asked, orders)?;
    let Ok(own) = call.descriptor(socket) else {
        return connect_anew(call, socket, target, orders);
    };
    let address = match &target {
        Peer::Path(pinned) => [&asked[..2], pinned.path().as_os_str().as_bytes()].concat(),
        _ => asked,
    };
    // SAFETY: the length is that of the address.
    checked(unsafe { connect(own.as_raw_fd(), address.as_ptr(), address.len() as u32) })?;
    Ok(Ruling::Done(0))
}

fn permitted_target(call: &Call, address: &[u8], orders: &Orders) -> io::Result<Peer> {
    let (family, rest) = address.split_first_chunk().ok_or_else(refusal)?;
    let permitted = match (u32::from(u16::from_ne_bytes(*family)), rest) {
        (AF_UNIX, [0, name @ ..]) => {
            let is_permitted = is_the_displays(name, orders) || is_the_childs(name);
            is_permitted.then(|| Peer::Abstract(name.to_vec()))
        }
        (AF_UNIX, path) => {
            let path = path.split(|&byte| byte == 0).next().unwrap_or_default();
            let pinned = Pinned::new(&call.resolve(AT_FDCWD, path))?;
            orders.is_writable(&pinned.real).then_some(Peer::Path(pinned))
        }
        (family @ (AF_INET | AF_INET6), rest) if orders.is_offline => {
            let display = orders.display_address.as_ref().ok_or_else(refusal)?;
            let asked = internet_address(family, rest);
            display.to_socket_addrs()?.find(|known| Some(*known) == asked).map(Peer::Display)
        }
        _ => Some(Peer::Other),
    };
    permitted.ok_or_else(refusal)
}

fn internet_address(family: u32, bytes: &[u8]) -> Option<SocketAddr> {
    let (port, rest) = bytes.split_first_chunk()?;
    let host = match family {
        AF_INET => IpAddr::from(*rest.first_chunk::<4>()?),
        _ => IpAddr::from(*rest.get(4..)?.first_chunk::<16>()?),
    };
    Some(SocketAddr::new(host, u16::from_be_bytes(*port)))
}

/// Whether the abstract socket `name` is the X server's or its driver's.
fn is_the_displays(name: &[u8], orders: &Orders) -> bool {
    let name = String::from_utf8_lossy(name);
    let name = name.trim_end_matches('\0');
    let is_the_drivers = name.starts_with("nvidia") || name.contains("run/nvidia-xdriver");
    orders.display_socket.as_ref().is_some_and(|socket| name == socket || is_the_drivers)
}

/// Whether only the child, or what it started, listens on the abstract socket `name`.
fn is_the_childs(name: &[u8]) -> bool {
    const LISTENING: &str = "00010000";
    let shown = format!("@{}", String::from_utf8_lossy(name).replace('\0', "@"));
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let listener = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, LISTENING, _, _, inode, path] if path == shown => {
            Some(format!("socket:[{inode}]"))
        }
        _ => None,
    };
    let listeners: Vec<_> = table.lines().filter_map(listener).collect();
    let family = crate::processes().filter(|&process| descends_from_keeper(process));
    let open = family.flat_map(|process| fs::read_dir(format!("/proc/{process}/fd"))).flatten();
    let open: Vec<_> = open.filter_map(|entry| entry.ok()?.path().read_link().ok()).collect();
    !listeners.is_empty() && listeners.iter().all(|it| open.iter().any(|own| own == Path::new(it)))
}

fn descends_from_keeper(process: u32) -> bool {
    let parent =
        |process: &u32| field(format!("/proc/{process}/status").as_ref(), "PPid:", 10).ok();
    std::iter::successors(parent(&process), parent).any(|above| above == std::process::id())
}

/// Where the child's own socket cannot be had, a new one takes its place.
fn connect_anew(call: &Call, socket: u64, target: Peer, orders: &Orders) -> io::Result<Ruling> {
    let flags = call.flags_of(socket)?;
    let is_nonblocking = flags & O_NONBLOCK != 0;
    let unix = |stream: UnixStream| stream.set_nonblocking(is_nonblocking).map(|()| stream.into());
    let connected: OwnedFd = match target {
        Peer::Path(pinned) => unix(UnixStream::connect(pinned.path())?)?,
        Peer::Abstract(name) => {
            unix(UnixStream::connect_addr(&net::SocketAddr::from_abstract_name(name)?)?)?
        }
        Peer::Display(address) => {
            let stream = TcpStream::connect(address)?;
            stream.set_nodelay(true).and_then(|()| stream.set_nonblocking(is_nonblocking))?;
            stream.into()
        }
        Peer::Other if orders.is_offline => return Err(refusal()),
        // A new socket would lack the options of the child's. docs/security.md tells the price.
        Peer::Other => return Ok(Ruling::GoOn),
    };
    call.give(connected, Some(socket), flags).map(|_| Ruling::Done(0))
}
