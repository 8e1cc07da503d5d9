"""Chooses EGL or OSMesa as MuJoCo is first imported, and says what to install if neither works."""

import ctypes
import os
import re
import signal
import sys
import traceback
import warnings
from typing import Any, Callable, Dict, NamedTuple, Optional

from ... import failures
from ...failures import Failure

# Each reads MUJOCO_GL as it is imported.
IMPORTERS = ("mujoco", "dm_control")
# With this they import whatever the machine lacks, and fail only when they draw.
NO_BACKEND = "disable"
CONCERNS_GL = re.compile(r"MUJOCO_GL|GLContext|OpenGL|\bEGL\b|OSMesa")
TRIAL_SECONDS = 20

EGL_NONE = 0x3038
EGL_OPENGL_API = 0x30A2
EGL_OPENGL_BIT = 0x8
EGL_PBUFFER_BIT = 0x1
EGL_PLATFORM_DEVICE = 0x313F
EGL_RENDERABLE_TYPE = 0x3040
EGL_SURFACE_TYPE = 0x3033
MAX_DEVICES = 64


def library(*names: str) -> ctypes.CDLL:
    """The first that loads."""
    try:
        return ctypes.CDLL(names[0])
    except OSError:
        if len(names) == 1:
            raise
        return library(*names[1:])


def has_egl() -> bool:
    """Whether a device gives a context. EGL also lists devices whose driver is not installed."""
    library("libOpenGL.so.0", "libGL.so.1")
    egl, handle = library("libEGL.so.1"), ctypes.c_void_p
    egl.eglGetProcAddress.restype = egl.eglCreateContext.restype = handle

    def extension(name: bytes, *types: Any) -> Any:
        return ctypes.CFUNCTYPE(*types)(egl.eglGetProcAddress(name))

    list_devices = extension(b"eglQueryDevicesEXT", ctypes.c_uint, ctypes.c_int, handle, handle)
    open_device = extension(b"eglGetPlatformDisplayEXT", handle, ctypes.c_uint, handle, handle)
    wanted = [EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_NONE]
    attributes = (ctypes.c_int * len(wanted))(*wanted)
    devices, count, config = (handle * MAX_DEVICES)(), ctypes.c_int(), handle()
    list_devices(MAX_DEVICES, devices, ctypes.byref(count))
    displays = (handle(open_device(EGL_PLATFORM_DEVICE, it, None)) for it in devices[: count.value])
    return any(
        egl.eglInitialize(display, None, None)
        and egl.eglChooseConfig(display, attributes, ctypes.byref(config), 1, ctypes.byref(count))
        and egl.eglBindAPI(EGL_OPENGL_API)
        and egl.eglCreateContext(display, config, None, None)
        for display in displays
    )


def has_osmesa() -> bool:
    return hasattr(library("libOSMesa.so.8", "libOSMesa.so.6"), "OSMesaCreateContextExt")


class Backend(NamedTuple):
    title: str
    test: Callable[[], bool]
    packages: str


# EGL comes first, since it uses a GPU where there is one.
BACKENDS: Dict[str, Backend] = {
    "egl": Backend("EGL", has_egl, "libegl1 libopengl0 libgl1-mesa-dri"),
    "osmesa": Backend("OSMesa", has_osmesa, "libosmesa6"),
}


def works(name: str) -> bool:
    """Asked in a child: a driver may crash or hang, and its threads would not survive a fork."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        child = os.fork()
    if child == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(TRIAL_SECONDS)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            os._exit(0 if BACKENDS[name].test() else 1)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


class BackendFinder:
    """A finder that finds nothing, so that a package that does not use MuJoCo pays nothing."""

    def __init__(self) -> None:
        self.found_none = False

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name not in IMPORTERS or os.environ.get("MUJOCO_GL") or failures.has_display():
            return
        asked = os.environ.get("PYOPENGL_PLATFORM")
        choices = [asked] if asked in BACKENDS else filter(works, BACKENDS)
        os.environ["MUJOCO_GL"] = next(iter(choices), NO_BACKEND)
        self.found_none = os.environ["MUJOCO_GL"] == NO_BACKEND

    def explain(self, error: BaseException) -> Optional[Failure]:
        told = traceback.format_exception(type(error), error, error.__traceback__)
        if not CONCERNS_GL.search("".join(told)):
            return None
        chosen = os.environ.get("MUJOCO_GL", "")
        if self.found_none:
            problem = "there is no display, and neither EGL nor OSMesa works here"
            remedies = list(BACKENDS.values())
        elif chosen in BACKENDS and not works(chosen):
            problem = f"MUJOCO_GL is `{chosen}`, and {BACKENDS[chosen].title} does not work here"
            remedies = [BACKENDS[chosen]]
        else:
            return None
        commands = (f"`apt install {it.packages}` for {it.title}" for it in remedies)
        hint = "on Debian or Ubuntu, run " + ", or ".join(commands)
        return Failure("missing-tool", f"MuJoCo cannot draw: {problem}", hint)


def install() -> None:
    chooser: Any = BackendFinder()
    sys.meta_path.insert(0, chooser)
    failures.EXPLAINERS.append(chooser.explain)
