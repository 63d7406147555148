//! Plugin Name: audit
//! Description: Adds a line of JSON to a file for each tool call, also one that was stopped

use std::fs::File;
use std::io::{self, Write};
use std::time::SystemTime;

use praisonai_plugin_api::prelude::*;

#[derive(serde::Deserialize)]
struct Options {
    path: String,
}

struct Audit(File);

#[plugin]
impl Audit {
    fn new(options: Options) -> io::Result<Self> {
        File::options().create(true).append(true).open(options.path).map(Self)
    }

    #[hook]
    fn after_tool(&self, call: &AfterTool) -> io::Result<()> {
        let line = json!({
            "time": SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
            "session": call.context().session_id(),
            "tool": call.tool_name(),
            "failed": call.is_error(),
            "stopped": call.ending().map(|ending| format!("{ending:?}")),
        });
        // One write for each line, so that the lines of several processes don't mix.
        (&self.0).write_all(format!("{line}\n").as_bytes())
    }
}
