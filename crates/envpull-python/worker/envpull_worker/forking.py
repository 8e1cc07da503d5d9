"""Forks the worker, where its memory holds all of its environments' state."""

import contextlib
import ctypes
import fcntl
import mmap
import os
import random
import signal
import stat
import sys
import time
from typing import Any, Dict, List, Optional, Set, Tuple

from . import channel, reread

OWN_FILES = "/proc/self/fd"
HARMLESS_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
# Threads that libraries start unasked, and on which no result depends.
IDLE_THREADS = ("SDLAudio", "SDLTimer", "SDLHotplug", "jemalloc_bg")
# A thread that has been joined is listed for a moment longer.
LINGERING_SECONDS = 0.1

# The worker's own pipes, sockets and shared memory, each as its device and inode.
OURS: Set[Tuple[int, int]] = set()
# The forks of this process that have not been collected.
CHILDREN: Set[int] = set()
# The size of the address space when its mappings were last found to be private.
CHECKED_SIZE = [""]


class Entangled(Exception):
    """What a fork would share with this process, or lose."""


def identity(descriptor: int) -> Tuple[int, int]:
    about = os.fstat(descriptor)
    return about.st_dev, about.st_ino


def descriptors() -> Dict[int, Tuple[int, int]]:
    found = {}
    for name in os.listdir("/dev/fd"):
        # The listing's own descriptor is closed by now.
        with contextlib.suppress(OSError):
            found[int(name)] = identity(int(name))
    return found


def read(path: str) -> str:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return b"".join(iter(lambda: os.read(descriptor, 1 << 16), b"")).decode(errors="replace")
    finally:
        os.close(descriptor)


def claim(*own: int) -> None:
    """Notes descriptors as the worker's, and not the package's."""
    OURS.update(map(identity, own))


def claim_inherited() -> None:
    keyboard = getattr(getattr(getattr(sys.stdin, "buffer", None), "raw", None), "descriptor", 1)
    claim(1, 2, keyboard, channel.SOCKET, channel.MEMORY)


def is_writing(descriptor: int) -> bool:
    return fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY


def files_being_read() -> List[int]:
    """The descriptors whose position a fork would share. Raises for one that shares more."""
    reading = []
    for descriptor, known in descriptors().items():
        if known in OURS:
            continue
        mode, flags = os.fstat(descriptor).st_mode, fcntl.fcntl(descriptor, fcntl.F_GETFL)
        name, access = os.readlink(f"{OWN_FILES}/{descriptor}"), flags & os.O_ACCMODE
        is_log = access == os.O_WRONLY and flags & os.O_APPEND
        if stat.S_ISREG(mode) and access == os.O_RDONLY:
            reading.append(descriptor)
        elif stat.S_ISREG(mode) and not is_log:
            raise Entangled(f"it has {name} open for writing")
        elif not (stat.S_ISREG(mode) or stat.S_ISDIR(mode) or name in HARMLESS_DEVICES):
            raise Entangled(f"it has {name.partition(':[')[0]} open")
    return reading


def check_children() -> None:
    with contextlib.suppress(FileNotFoundError):
        # Some kernels have no such list. A program that matters also has a pipe or a socket.
        for child in set(map(int, read(f"/proc/self/task/{os.getpid()}/children").split())):
            if child not in CHILDREN and read(f"/proc/{child}/cmdline"):
                raise Entangled(f"it runs the program {read(f'/proc/{child}/comm').strip()}")


def check_mappings() -> None:
    """Reading them all costs as much as a fork, so this waits for their total to change."""
    size = read("/proc/self/statm").split()[0]
    if CHECKED_SIZE[0] == size:
        return
    ours = {str(inode) for _, inode in OURS}
    for line in read("/proc/self/maps").splitlines():
        if " rw-s " in line and line.split()[4] not in ours:
            raise Entangled(f"it writes to shared memory ({line.split(None, 5)[-1]})")
    CHECKED_SIZE[0] = size


def check_threads() -> None:
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if int(thread) != os.getpid():
                name = read(f"/proc/self/task/{thread}/comm").strip()
                if not name.startswith(IDLE_THREADS):
                    raise Entangled(f"it runs a thread ({name})")


def holds_anything() -> bool:
    """Whether the process has more than memory to give back."""
    try:
        files_being_read()
        check_children()
        check_threads()
    except (Entangled, OSError):
        return True
    return False


def check_system() -> None:
    # macOS ends a fork that uses its frameworks.
    if sys.platform != "linux" or not os.path.isdir(OWN_FILES):
        raise Entangled("a process is forked only on Linux")


def is_plain() -> bool:
    """Whether `os.fork` alone would give a process that lacks nothing and shares nothing."""
    limit = time.monotonic() + LINGERING_SECONDS
    while True:
        with contextlib.suppress(Entangled, OSError):
            check_system()
            check_children()
            check_mappings()
            check_threads()
            return not files_being_read()
        if time.monotonic() > limit:
            return False
        time.sleep(0.005)


def reopened(descriptor: int) -> int:
    again = os.open(f"{OWN_FILES}/{descriptor}", os.O_RDONLY)
    os.lseek(again, os.lseek(descriptor, 0, os.SEEK_CUR), os.SEEK_SET)
    return again


def fork() -> int:
    """Like `os.fork`, with the same `random` and files of its own; or raises `Entangled`."""
    check_system()
    if reread.flaw():
        raise Entangled(reread.flaw())
    claim_inherited()
    twins: Dict[int, int] = {}
    try:
        check_children()
        check_mappings()
        for descriptor in files_being_read():
            twins[descriptor] = reopened(descriptor)
        collect_from_now_on()
        # Python seeds it anew in a child.
        generator = random.getstate()
        child = os.fork()
        if child == 0:
            CHILDREN.clear()
            random.setstate(generator)
            for descriptor, twin in twins.items():
                os.dup2(twin, descriptor, inheritable=False)
            return 0
    except OSError as error:
        raise Entangled(f"the system refuses a fork: {error}") from None
    finally:
        for twin in twins.values():
            os.close(twin)
    CHILDREN.add(child)
    try:
        # Only now, since a library that is ready for forks, as OpenBLAS is, has ended its threads.
        check_threads()
    except Entangled:
        os.kill(child, signal.SIGKILL)
        raise
    return child


def collect(*_: Any) -> None:
    """Waits for the forks that have ended. The package's own children are its own to wait for."""
    # The newest is the likeliest to have ended.
    for child in sorted(CHILDREN, reverse=True):
        with contextlib.suppress(ChildProcessError):
            if os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
                return
            if not os.waitpid(child, os.WNOHANG)[0]:
                continue
        CHILDREN.discard(child)


def collect_from_now_on() -> None:
    if signal.getsignal(signal.SIGCHLD) == signal.SIG_DFL:
        signal.signal(signal.SIGCHLD, collect)
    collect()


def remap(memory: Any, descriptor: Optional[int]) -> None:
    """Puts another file, or a private copy, behind a mapping. Every view of it stays valid."""
    fixed, contents = 0x10, memory[:] if descriptor is None else b""
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS if descriptor is None else mmap.MAP_SHARED
    address = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(memory)))
    size, access = ctypes.c_size_t(len(memory)), mmap.PROT_READ | mmap.PROT_WRITE
    file = -1 if descriptor is None else descriptor
    call = ctypes.pythonapi.mmap
    call.restype = ctypes.c_void_p
    if call(address, size, access, flags | fixed, file, ctypes.c_long(0)) != address.value:
        raise MemoryError("the copy's shared memory cannot be mapped")
    memory[: len(contents)] = contents
