//! Shows a `file_editor` edit as a diff.

use std::path::Path;
use std::time::Duration;

use praisonai_host::api::Map;
use similar::TextDiff;

use crate::output;

/// After this long, the diff is still right but no longer the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// The unified diff of what a call would change. `None` if it is not an edit, or would fail.
pub fn of_call(tool: &str, input: &Map, working_dir: &Path) -> Option<String> {
    let change = (tool == "file_editor")
        .then(|| praisonai_plugin_workspace::preview(working_dir, input))??;
    let path = visible(&change.path.display().to_string());
    let old = if change.before.is_some() { &path } else { "/dev/null" };
    let mut lines = vec![format!("--- {old}"), format!("+++ {path}")];
    // Only a line feed ends a line, so that a lone carriage return is seen.
    let before: Vec<_> = change.before.iter().flat_map(|it| it.split_inclusive('\n')).collect();
    let after: Vec<_> = change.after.split_inclusive('\n').collect();
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_slices(&before, &after);
    for hunk in diff.unified_diff().iter_hunks() {
        lines.push(hunk.header().to_string());
        lines.extend(hunk.iter_changes().map(|line| {
            let text = line.value();
            let text = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text);
            format!("{}{}", line.tag(), visible(text))
        }));
    }
    Some(lines.join("\n"))
}

/// One line, with an escape for each code that a terminal would act on or that reorders text.
/// Removing them would hide part of what the user is asked to approve.
pub fn visible(line: &str) -> String {
    let is_code = |c: char| c.is_control() && c != '\t' || output::reorders_text(c);
    line.chars()
        .map(|c| if is_code(c) { c.escape_default().collect() } else { c.to_string() })
        .collect()
}
