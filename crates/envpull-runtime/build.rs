//! Compiles the worker that hosts a native library.

use std::{fs, io};

use envpull_embed::{compile, output};

fn main() -> io::Result<()> {
    for source in ["native_worker.rs", "descriptors.rs", "ffi.rs", "ffi", "wire.rs"] {
        println!("cargo::rerun-if-changed=src/backend/{source}");
    }
    let sdk = output("sdk");
    for (path, text) in envpull_sdk::SOURCES {
        let path = sdk.join(path);
        fs::create_dir_all(path.parent().unwrap_or(&sdk))?;
        fs::write(path, text)?;
    }
    let library = "libenvpull_sdk.rlib";
    compile(sdk.join("src/lib.rs"), library, &["--crate-name=envpull_sdk", "--crate-type=rlib"])?;
    let with_sdk = format!("--extern=envpull_sdk={}", output(library).display());
    compile("src/backend/native_worker.rs", "native_worker", &[&with_sdk])
}
