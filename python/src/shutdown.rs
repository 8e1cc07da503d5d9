//! Keeps a daemon thread that is inside the binding from aborting the process as Python exits.
//!
//! Before 3.14, an interpreter that is exiting ends any other thread that wants the GIL with
//! `pthread_exit`, wherever it is. glibc then unwinds its stack, and aborts at Rust's frames. Later
//! versions leave such a thread asleep, and so does PyO3 where it takes the GIL itself. This does
//! the same for Python code that the binding calls.

/// Prepares this thread, once in its life. Whatever can run Python code or NumPy's calls it first.
#[inline]
pub(crate) fn guard_thread() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    glibc::IS_GUARDED.with(|is_guarded| {
        if !is_guarded.replace(true) {
            glibc::add_handler();
        }
    });
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::cell::Cell;
    use std::ffi::c_void;

    /// Room for a `struct _pthread_cleanup_buffer`.
    type Buffer = [usize; 4];

    unsafe extern "C" {
        fn _pthread_cleanup_push(
            buffer: *mut Buffer,
            routine: extern "C" fn(*mut c_void),
            argument: *mut c_void,
        );
    }

    thread_local! {
        pub(super) static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
    }

    /// glibc runs a handler once the unwinding has left its buffer behind. One that is not on the
    /// stack counts as left from the start, so it runs before any frame is touched.
    #[cold]
    pub(super) fn add_handler() {
        let buffer = Box::into_raw(Box::default());
        // SAFETY: the buffer is large enough, and is never freed.
        unsafe { _pthread_cleanup_push(buffer, sleep_if_python_exits, std::ptr::null_mut()) }
    }

    /// Before 3.11, a thread that has finished its work calls `pthread_exit` too.
    extern "C" fn sleep_if_python_exits(_: *mut c_void) {
        // SAFETY: this only reads a flag, and needs no GIL.
        while unsafe { pyo3::ffi::Py_IsInitialized() } == 0 {
            std::thread::sleep(std::time::Duration::MAX);
        }
    }
}
