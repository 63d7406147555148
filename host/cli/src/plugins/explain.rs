//! `plugins explain`.

use anyhow::{Context, Result};
use praisonai_host::OrderedHook;
use praisonai_host::api::events::{HOOKS, HookSpec};
use praisonai_host::api::manifest::Role;
use praisonai_host_base::{PROGRAM, name};
use serde::Serialize;

use super::{ReportFlags, describe};
use crate::output::{self, one_line};

#[derive(clap::Args)]
pub struct Options {
    /// The hook's name, such as `before_tool`
    hook: String,
    #[command(flatten)]
    report: ReportFlags,
}

#[derive(Serialize)]
struct Row<'a> {
    plugin: &'a str,
    role: Role,
    priority: i32,
    matcher: Option<&'a str>,
    runs: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    watch_only: bool,
    reason: Option<&'static str>,
}

pub fn run(options: &Options) -> Result<()> {
    let spec = HookSpec::named(&name::key(&options.hook)).with_context(|| {
        let suggestion = name::suggestion(&options.hook, HOOKS.iter().map(|spec| spec.name));
        format!("There is no hook '{}'.{suggestion}", options.hook)
    })?;
    let inventory = options.report.pure.manager().discover_plugins()?;
    describe::warn_of_problems(&inventory);
    let enabled = inventory.plugins.iter().filter(|plugin| describe::is_enabled(plugin));
    for plugin in enabled.filter(|it| it.code.is_ok() && !it.complete) {
        let name = plugin.name();
        if plugin.is_python() {
            tracing::warn!(
                "Python plugin '{name}' shows only the hooks in its header here. \
                 For all of them, run `{PROGRAM} plugins info --load` with its name."
            );
            continue;
        }
        tracing::warn!(
            "Plugin '{name}' is not built yet, so its hooks may be missing here. \
             Run `{PROGRAM} plugins doctor --load`."
        );
    }

    let rows: Vec<_> = inventory.explain(spec.name).into_iter().map(Row::new).collect();
    if options.report.json {
        return output::json(&rows);
    }
    output::line(format_args!("{}: {}", spec.name, spec.moment.trim()))?;
    let fields: Vec<_> =
        spec.fields.iter().map(|it| format!("{} ({})", it.name, it.kind.name())).collect();
    output::line(format_args!("Fields: {}", fields.join(", ")))?;
    spec.denial.map_or(Ok(()), |denial| output::line(format_args!("If denied: {denial}")))?;
    if rows.is_empty() {
        return output::line("No plugin has this hook");
    }
    let cells = rows.iter().zip(1..).map(|(row, place)| row.cells(place));
    output::table(["#", "Plugin", "Role", "Priority", "Runs"], cells)
}

impl<'a> Row<'a> {
    fn new(OrderedHook { plugin, hook, skipped, .. }: OrderedHook<'a>) -> Self {
        Self {
            plugin: plugin.name(),
            role: hook.role,
            priority: hook.priority,
            matcher: hook.matcher.as_deref(),
            runs: skipped.is_none(),
            watch_only: plugin.settings.watch_only,
            reason: skipped,
        }
    }

    fn cells(&self, place: usize) -> [String; 5] {
        let (place, runs) = match (self.reason, self.matcher) {
            (Some(reason), _) => ("-".to_owned(), format!("no: {reason}")),
            (None, Some(matcher)) => (place.to_string(), format!("for {}", one_line(matcher))),
            (None, None) => (place.to_string(), "yes".to_owned()),
        };
        let runs = if self.watch_only && self.runs { runs + ", watch only" } else { runs };
        [place, one_line(self.plugin), self.role.to_string(), self.priority.to_string(), runs]
    }
}
