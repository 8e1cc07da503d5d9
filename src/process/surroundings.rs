//! What every confined process is given: the system's files, a few variables and the display.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::grants::Grant;

const SYSTEM: &str = "/bin /etc /etc/resolv.conf /gnu /lib /lib32 /lib64 /nix /opt /proc /sbin \
    /snap /sys /usr /run/current-system /run/opengl-driver /run/systemd/resolve \
    /var/cache/fontconfig /home/linuxbrew /cvmfs";

/// Disks and terminals are left out on purpose.
const DEVICES: &str = "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/shm /dev/dri \
    /dev/kfd /dev/dxg /dev/accel /run/nvidia-persistenced /run/nscd /tmp/nvidia-mps";

/// Variables that name folders of programs, libraries, headers or certificates.
const SEARCH_PATHS: &str = "PATH LD_LIBRARY_PATH LIBRARY_PATH CPATH C_INCLUDE_PATH \
    CPLUS_INCLUDE_PATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH LIBCLANG_PATH CUDA_HOME CUDA_PATH \
    JAVA_HOME SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE GIT_SSL_CAINFO";

/// Variables that hold settings, never secrets. A `*` stands for any start or end of a name.
const SETTINGS: &str = "LANG LANGUAGE LC_* TZ USER LOGNAME NO_COLOR RUST_BACKTRACE RUST_LOG \
    CC CXX AR CFLAGS CXXFLAGS CPPFLAGS LDFLAGS SDKROOT DEVELOPER_DIR MACOSX_DEPLOYMENT_TARGET \
    *_NUM_THREADS *_VISIBLE_DEVICES CUDA_DEVICE_ORDER DISPLAY SDL_* MUJOCO_GL MUJOCO_EGL_* \
    PYOPENGL_PLATFORM EGL_* LIBGL_* MESA_* __GLX_* __EGL_* __NV_* VK_* QT_QPA_PLATFORM MPLBACKEND";

const PROXIES: &str =
    "http_proxy https_proxy all_proxy no_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY";

/// The part of this process's environment that a confined one gets.
pub(super) fn variables(grant: &Grant) -> Vec<(OsString, OsString)> {
    let proxies = if grant.network { PROXIES } else { "" };
    let patterns: Vec<&str> =
        [SEARCH_PATHS, SETTINGS, proxies].iter().flat_map(|list| list.split_whitespace()).collect();
    let is_passed = |name: &str| {
        grant.env.contains(name) || patterns.iter().any(|pattern| matches(pattern, name))
    };
    let mut passed: Vec<_> =
        env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_passed)).collect();
    // Both are found through variables that the process does not get.
    passed.extend(x_authority().map(|path| ("XAUTHORITY".into(), path.into())));
    passed.extend(wayland_socket().map(|path| ("WAYLAND_DISPLAY".into(), path.into())));
    passed
}

fn matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.starts_with(start) && name.ends_with(end),
        None => name == pattern,
    }
}

#[cfg(target_os = "linux")]
pub(super) fn readable() -> Vec<PathBuf> {
    let home = env::home_dir().and_then(|home| home.canonicalize().ok());
    let holds_home = |path: &Path| {
        home.as_ref().is_some_and(|home| path.canonicalize().is_ok_and(|it| home.starts_with(it)))
    };
    let mut paths = Vec::new();
    for folder in SYSTEM.split_whitespace().map(Path::new) {
        match &home {
            Some(home) if home.starts_with(folder) => paths.extend(all_but(home, folder)),
            _ => paths.push(folder.to_owned()),
        }
    }
    for list in SEARCH_PATHS.split_whitespace().filter_map(env::var_os) {
        let is_new = |path: &PathBuf| !paths.iter().any(|known| path.starts_with(known));
        let named: Vec<_> = env::split_paths(&list).filter(is_new).collect();
        paths.extend(named.into_iter().filter(|path| path.is_absolute() && !holds_home(path)));
    }
    paths.extend(x_authority());
    paths
}

/// What is in `folder`, less the way down to `home`. Some systems keep homes in /usr or /opt.
#[cfg(target_os = "linux")]
fn all_but(home: &Path, folder: &Path) -> Vec<PathBuf> {
    let above = home.ancestors().skip(1).take_while(|above| above.starts_with(folder));
    // The folder just above holds the other users' homes, unless it is the system folder itself.
    let above = above.filter(|above| *above == folder || Some(*above) != home.parent());
    let entries = above.filter_map(|above| above.read_dir().ok()).flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| !home.starts_with(path)).collect()
}

#[cfg(target_os = "linux")]
pub(super) fn writable() -> Vec<PathBuf> {
    let mut paths: Vec<_> = DEVICES.split_whitespace().map(PathBuf::from).collect();
    if Path::new("/dev/nvidiactl").exists() {
        let devices = Path::new("/dev").read_dir().into_iter().flatten().flatten();
        let nvidia = devices.filter(|entry| entry.file_name().to_string_lossy().contains("nvidia"));
        paths.extend(nvidia.map(|entry| entry.path()));
    }
    paths.extend(x_display().map(|(_, number)| format!("/tmp/.X11-unix/X{number}").into()));
    paths.extend(wayland_socket());
    paths
}

/// The host and number in `DISPLAY`.
pub(super) fn x_display() -> Option<(String, u16)> {
    let display = env::var("DISPLAY").ok()?;
    let (host, number) = display.rsplit_once(':')?;
    Some((host.to_owned(), number.split('.').next()?.parse().ok()?))
}

/// The TCP port of the display, if ssh forwards it.
pub(super) fn display_port() -> Option<u16> {
    const FIRST_PORT: u16 = 6000;
    let (_, number) = x_display().filter(|(host, _)| !["", "unix"].contains(&host.as_str()))?;
    FIRST_PORT.checked_add(number)
}

fn x_authority() -> Option<PathBuf> {
    x_display()?;
    let named = env::var_os("XAUTHORITY").map(PathBuf::from);
    named.or_else(|| Some(env::home_dir()?.join(".Xauthority"))).filter(|path| path.is_file())
}

fn wayland_socket() -> Option<PathBuf> {
    let name = env::var_os("WAYLAND_DISPLAY").filter(|name| !name.is_empty())?;
    Some(PathBuf::from(env::var_os("XDG_RUNTIME_DIR")?).join(name))
}
