//! What every confined process is given: the system's files, a few variables and the display.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::grants::Grant;

#[cfg(target_os = "linux")]
const SYSTEM: &str = "/bin /etc/resolv.conf /gnu /lib /lib32 /lib64 /nix /opt /proc /sbin \
    /snap /sys /usr /run/current-system /run/opengl-driver /run/systemd/resolve \
    /var/cache/fontconfig /home/linuxbrew /cvmfs";

#[cfg(target_os = "linux")]
pub(super) const SETTINGS_FOLDER: &str = "/etc";

/// The places within that which may hold a password for a proxy or an index, or root's keys.
#[cfg(target_os = "linux")]
const SECRET_SETTINGS: &str = "apt environment gshadow gshadow- pip.conf shadow shadow- ssh \
    ssl/private uv xdg/pip xdg/uv";

/// Disks and terminals are left out on purpose.
const DEVICES: &str = "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/dri \
    /dev/kfd /dev/dxg /dev/accel /run/nvidia-persistenced /run/nscd /tmp/nvidia-mps";

/// Variables that name folders of programs, libraries, headers or certificates.
const SEARCH_PATHS: &str = "PATH LD_LIBRARY_PATH LIBRARY_PATH CPATH C_INCLUDE_PATH \
    CPLUS_INCLUDE_PATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH LIBCLANG_PATH CUDA_HOME CUDA_PATH \
    JAVA_HOME SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE GIT_SSL_CAINFO";

/// Variables that hold settings, never secrets. A `*` stands for any start or end of a name.
const SETTINGS: &str = "LANG LANGUAGE LC_* TZ USER LOGNAME NO_COLOR RUST_BACKTRACE RUST_LOG \
    CI COLORTERM COLUMNS HOSTNAME LINES SHELL TERM \
    CC CXX AR CFLAGS CXXFLAGS CPPFLAGS LDFLAGS SDKROOT DEVELOPER_DIR MACOSX_DEPLOYMENT_TARGET \
    *_NUM_THREADS *_VISIBLE_DEVICES DISPLAY SDL_* MUJOCO_GL MUJOCO_EGL_* \
    PYOPENGL_PLATFORM EGL_* LIBGL_* MESA_* __GLX_* __EGL_* __NV_* VK_* QT_QPA_PLATFORM MPLBACKEND";

/// Settings for GPUs and for the libraries that compute on them.
const COMPUTING: &str = "CUBLAS_* CUDA_DEVICE_* CUDA_LAUNCH_BLOCKING CUDA_MODULE_LOADING CUDA_MPS_* \
    DRI_PRIME GALLIUM_* __GL_* HIP_* HSA_* JAX_* KMP_* MKL_* NCCL_* NVIDIA_DRIVER_CAPABILITIES \
    NVIDIA_TF32_OVERRIDE OMP_* PYTORCH_* TF_CPP_* TF_DETERMINISTIC_OPS TF_ENABLE_* TF_FORCE_* \
    TF_GPU_* TF_XLA_FLAGS TORCH_CUDA_ARCH_LIST XLA_*";

/// Names that those lists' patterns must not catch: secrets, and folders that would be closed.
const NO_SETTINGS: &str = "*_CACHE_DIR *_KEY *_PASSWORD *_SECRET *_TOKEN";

const PROXIES: &str =
    "http_proxy https_proxy all_proxy no_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY";

/// Variables that describe the caller's Python and folders, for which a process has its own.
const REPLACED: &str = "_ CONDA_* OLDPWD PYTHON* SHLVL TEMP TMP VIRTUAL_ENV XDG_*_HOME \
    XDG_RUNTIME_DIR";

pub(super) fn is_replaced(name: &str) -> bool {
    is_among(REPLACED, name)
}

/// The part of this process's environment that a confined one gets.
pub(super) fn variables(grant: &Grant, is_own: bool) -> Vec<(OsString, OsString)> {
    let given = |(name, value): (OsString, OsString)| {
        let text = name.to_str()?;
        let is_listed = [SEARCH_PATHS, SETTINGS, COMPUTING].iter().any(|it| is_among(it, text));
        let is_harmless = is_listed && !is_among(NO_SETTINGS, text);
        if is_harmless || grant.env.contains(text) || (is_own && !is_replaced(text)) {
            return Some((name, value));
        }
        let proxy = value.to_str().filter(|_| grant.network && is_among(PROXIES, text))?;
        Some((name, without_login(proxy).into()))
    };
    let mut passed: Vec<_> = env::vars_os().filter_map(given).collect();
    // Both are found through variables that the process does not get.
    passed.extend(x_authority().map(|path| ("XAUTHORITY".into(), path.into())));
    passed.extend(wayland_socket().map(|path| ("WAYLAND_DISPLAY".into(), path.into())));
    passed
}

fn is_among(patterns: &str, name: &str) -> bool {
    patterns.split_whitespace().any(|pattern| match pattern.split_once('*') {
        Some((start, end)) => name.starts_with(start) && name.ends_with(end),
        None => name == pattern,
    })
}

/// A proxy's address, which need not have a scheme, without its user and password.
fn without_login(address: &str) -> String {
    let Some((login, host)) = address.rsplit_once('@') else { return address.into() };
    login.split_once("://").map_or(host.into(), |(scheme, _)| format!("{scheme}://{host}"))
}

#[cfg(target_os = "linux")]
pub(super) fn readable() -> Vec<PathBuf> {
    let home = env::home_dir().and_then(|home| home.canonicalize().ok());
    let holds_home = |path: &Path| {
        home.as_ref().is_some_and(|home| path.canonicalize().is_ok_and(|it| home.starts_with(it)))
    };
    let secrets = SECRET_SETTINGS.split_whitespace().map(|it| Path::new(SETTINGS_FOLDER).join(it));
    let mut paths = all_without(SETTINGS_FOLDER.as_ref(), &secrets.collect::<Vec<_>>());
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
    let is_new = |path: &PathBuf| !paths.iter().any(|known| path.starts_with(known));
    let toolchains: Vec<_> =
        compiler_prefixes().filter(|it| is_new(it) && !holds_home(it)).collect();
    paths.extend(toolchains.iter().flat_map(|prefix| parts_of_toolchain(prefix)));
    paths.extend(x_authority());
    paths
}

/// The folders above the `bin` of each compiler, as conda and a cluster's modules install them.
#[cfg(target_os = "linux")]
fn compiler_prefixes() -> impl Iterator<Item = PathBuf> {
    let named = ["CC", "CXX"].into_iter().filter_map(|name| env::var(name).ok());
    let named = named.filter_map(|command| Some(command.split_whitespace().next()?.to_owned()));
    named.chain(["cc", "gcc", "clang"].map(Into::into)).filter_map(|name| {
        let program = which::which(name).ok()?.canonicalize().ok()?;
        Some(program.parent().filter(|folder| folder.ends_with("bin"))?.parent()?.to_owned())
    })
}

/// Not `share` or `etc`: a prefix such as `~/.local` keeps the user's data there.
#[cfg(target_os = "linux")]
fn parts_of_toolchain(prefix: &Path) -> impl Iterator<Item = PathBuf> {
    let is_part = |name: &str| is_among("bin include lib lib64 libexec *-linux-gnu", name);
    let entries = prefix.read_dir().into_iter().flatten().flatten();
    entries.filter(move |it| it.file_name().to_str().is_some_and(is_part)).map(|it| it.path())
}

/// What is in `folder`, less the `secrets`. A link counts for what it leads to.
#[cfg(target_os = "linux")]
fn all_without(folder: &Path, secrets: &[PathBuf]) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let entries = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    let open = entries.map(|entry| entry.path()).filter(|path| !secrets.contains(path));
    let holds_secret = |path: &Path| secrets.iter().any(|secret| secret.starts_with(path));
    open.flat_map(|path| if holds_secret(&path) { all_without(&path, secrets) } else { vec![path] })
        .collect()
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

pub(super) fn writable() -> Vec<PathBuf> {
    let mut paths: Vec<_> = DEVICES.split_whitespace().map(PathBuf::from).collect();
    if Path::new("/dev/nvidiactl").exists() {
        let devices = Path::new("/dev").read_dir().into_iter().flatten().flatten();
        let nvidia = devices.filter(|entry| entry.file_name().to_string_lossy().contains("nvidia"));
        paths.extend(nvidia.map(|entry| entry.path()));
    }
    paths.extend(display_socket());
    paths.extend(wayland_socket());
    paths
}

/// The host and number in `DISPLAY`.
fn x_display() -> Option<(String, u16)> {
    let display = env::var("DISPLAY").ok()?;
    let (host, number) = display.rsplit_once(':')?;
    Some((host.to_owned(), number.split('.').next()?.parse().ok()?))
}

/// The socket of the X display, if that is on this machine.
pub(super) fn display_socket() -> Option<PathBuf> {
    let (_, number) = x_display().filter(|_| display_address().is_none())?;
    Some(format!("/tmp/.X11-unix/X{number}").into())
}

/// The host and TCP port of the X display, if ssh forwards it.
pub(super) fn display_address() -> Option<(String, u16)> {
    const FIRST_PORT: u16 = 6000;
    let (host, number) = x_display().filter(|(host, _)| !["", "unix"].contains(&host.as_str()))?;
    Some((host, FIRST_PORT.checked_add(number)?))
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
