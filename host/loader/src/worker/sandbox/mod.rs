//! Confines a worker for good, before the plugin's library is opened.

cfg_select! {
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")) => {
        mod files;
        mod limits;
        mod syscalls;

        /// Leaves this process with `grants`, the system's libraries and `own_files`.
        pub(super) fn enter(grants: &SandboxGrants, own_files: &Path) -> Result<(), String> {
            let unenforced = |error| format!("this system can't enforce the sandbox: {error}");
            if !limits::has_one_thread().map_err(|error| unenforced(error.to_string()))? {
                return Err("the sandbox can't hold a program that has threads already; call \
                            `praisonai_host::serve_if_worker()` before any async runtime starts"
                    .into());
            }
            limits::apply(grants).map_err(|error| unenforced(error.to_string()))?;
            let judged = files::restrict(grants, own_files).map_err(|error| error.to_string())?;
            syscalls::restrict(grants, judged).map_err(|error| unenforced(error.to_string()))
        }
    }
    _ => {
        pub(super) fn enter(_: &SandboxGrants, _: &Path) -> Result<(), String> {
            Err("`isolation: sandbox` needs Linux on x86-64 or ARM64; \
                 if you trust the plugin, use `isolation: process`"
                .into())
        }
    }
}

use std::path::Path;

use crate::isolation::SandboxGrants;
