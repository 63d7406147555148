//! A guard. It reads what a call says that it will do, so it stops mistakes; it is no sandbox.

use praisonai_plugin_api::prelude::*;

export_plugin!();

const SYSTEM_FOLDERS: [&str; 6] =
    ["/boot/", "/etc/", "/private/etc/", "/proc/", "/sys/", "c:/windows/"];

#[hook(once)]
fn before_tool(call: &BeforeTool) -> Verdict {
    match call.reads().chain(call.writes()).find(|path| is_system(path)) {
        Some(path) => Verdict::deny(format!("{path} is a system file")),
        None if call.effects().has_unknown_program => {
            Verdict::ask("it is not clear what this runs")
        }
        None => Verdict::allow(),
    }
}

fn is_system(path: &str) -> bool {
    let folder = format!("{path}/").to_lowercase();
    SYSTEM_FOLDERS.iter().any(|system| folder.starts_with(system))
}
