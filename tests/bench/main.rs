//! The benchmarks. Run them with `cargo xtask bench [--peers] [--json] [GROUP...]`.

mod agent;
mod authoring;
mod builtins;
mod cli;
mod dispatch;
mod gateway;
mod hook;
mod isolation;
mod mcp;
mod peers;
#[cfg(unix)]
mod python;
mod recall;
mod reload;
mod replay;
mod report;
mod timing;
mod workload;

use peers::Peers;
use report::Row;

type Group = (&'static str, fn(&Peers) -> Vec<Row>);

#[rustfmt::skip]
const GROUPS: &[Group] = &[
    ("dispatch", dispatch::rows),
    #[cfg(unix)]
    ("isolation", isolation::rows),
    #[cfg(unix)]
    ("python", python::rows),
    ("builtins", builtins::rows),
    ("recall", recall::rows),
    ("agent", agent::rows),
    ("cli", cli::rows),
    ("hook", hook::rows),
    ("replay", replay::rows),
    ("mcp", mcp::rows),
    ("reload", reload::rows),
    ("gateway", gateway::rows),
    ("conversations", gateway::conversation_rows),
    ("authoring", authoring::rows),
];

fn main() {
    #[cfg(unix)]
    isolation::echo_if_asked();
    let (flags, wanted): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|it| it.starts_with("--"));
    let has = |flag: &str| flags.iter().any(|it| it == flag);
    let names: Vec<_> = GROUPS.iter().map(|(name, _)| *name).collect();
    for group in &wanted {
        assert!(
            names.contains(&group.as_str()),
            "there is no group '{group}'; there are {names:?}"
        );
    }
    let peers = Peers::new(has("--peers"));
    let groups =
        GROUPS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name));
    let rows = groups.flat_map(|(name, rows)| {
        eprintln!("Timing {name}...");
        rows(&peers)
    });
    let rows: Vec<_> = rows.collect();
    if has("--json") { report::print_json(&rows) } else { report::print_table(&rows) }
}
