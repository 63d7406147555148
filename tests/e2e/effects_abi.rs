//! A library gets a call's effects wherever it runs, and only one that uses core 1.1 needs a new host.

use std::fs;
use std::path::Path;

use object::{Object, ObjectSection};
use praisonai_host::api::prelude::*;
use praisonai_host::config::Isolation;
use praisonai_host::testing::Harness;
use praisonai_host::{Scope, payload};
use praisonai_tests::built;
use praisonai_tests::libraries::Fork;
use praisonai_tests::scratch::{Scratch, assert_mentions};

use crate::single_files::build;

const SURVEYOR: &str = include_str!("../fixtures/single-files/surveyor.rs");

/// What a guard may test, and the manifest format that it then needs. Version 1.0 reads format 1.
const USES: [(&str, u64); 9] = [
    ("call.views().count() > 1 || call.has_parts() || call.arg(\"a\").is_some()", 1),
    ("call.commands().count() > 0", 2),
    ("call.reads().count() > 0", 2),
    ("call.writes().count() > 0", 2),
    ("call.is_opaque()", 2),
    (
        "host.query(\"a\", \"b\", Map::new()).is_ok() || Image::from_value(call.get(\"a\")).is_some()",
        1,
    ),
    ("host.store().get(call.tool_name()).is_ok()", 2),
    ("host.ask_model(call.context(), \"\", \"\").is_ok()", 2),
    ("Progress::new(host, call.context()).is_cancelled()", 2),
];

fn guard(condition: &str) -> String {
    format!(
        "use praisonai_plugin_api::prelude::*;\n\
         #[hook]\n\
         fn before_tool(call: &BeforeTool, host: &Host) -> Verdict {{\n\
             let _ = host;\n\
             if {condition} {{ Verdict::deny(\"no\") }} else {{ Verdict::allow() }}\n\
         }}\n"
    )
}

/// The highest format in the manifest section, read as a 1.0 host reads it.
fn format_of(library: &Path) -> u64 {
    let bytes = fs::read(library).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let section = [".praison", "__praison"].into_iter().find_map(|it| file.section_by_name(it));
    let lines = section.unwrap().data().unwrap().split(|byte| matches!(byte, b'\n' | 0));
    let records = lines.filter(|line| !line.is_empty()).map(|it| Value::from_slice(it).unwrap());
    records.filter_map(|record| record["format"].as_u64()).max().unwrap()
}

pub fn check_formats_of_a_crate(name: &'static str, profile: &str, lto: &str) {
    for (condition, format) in USES {
        let source = guard(condition) + "export_plugin!();\n";
        let library = Fork::new(name).add("src/lib.rs", &source).library_in(profile, lto);
        assert_eq!(format_of(&library), format, "{condition} in {profile}, with lto={lto}");
    }
}

#[test]
fn a_crate_needs_a_new_host_only_if_it_uses_core_1_1() {
    check_formats_of_a_crate("effects_debug", "dev", "false");
}

#[test]
fn so_does_a_single_file() {
    let scratch = Scratch::new();
    for (condition, format) in USES {
        let path =
            scratch.write("guard.rs", format!("//! Plugin Name: guard\n{}", guard(condition)));
        assert_eq!(format_of(&build(&scratch, &path).0.unwrap()), format, "{condition}");
    }
}

#[test]
fn effects_and_views_reach_a_library_in_every_place() {
    let scratch = Scratch::new();
    let library = build(&scratch, &scratch.write("surveyor.rs", SURVEYOR)).0.unwrap();
    let places = [
        (Isolation::None, true),
        (Isolation::Process, cfg!(unix)),
        (Isolation::Sandbox, cfg!(target_os = "linux")),
    ];
    for (isolation, _) in places.into_iter().filter(|(_, exists)| *exists) {
        let surveyor = Harness::library(&library).worker_program(built::binary());
        let surveyor = surveyor.settings(|it| it.isolation = isolation);
        let surveyor = surveyor.scope(Scope::new(Context::new().with_working_dir("/project")));
        let told = |tool: &str, command: &str| {
            let (tool_name, tool_input) = (tool.into(), Map::from([("command", command)]));
            let call = payload::BeforeTool { tool_name, tool_input, ..Default::default() };
            surveyor.fire(call).unwrap_err().reason
        };
        assert_eq!(
            told("Bash", "cat a > ../b; git push"),
            r#"{"commands":["cat","git"],"is_opaque":false,"reads":["/project/a"],"views":["Bash","terminal"],"writes":["/b"]}"#,
            "{isolation:?}"
        );
        assert_mentions(
            told("terminal", "$PROGRAM"),
            &[r#""is_opaque":true"#, r#""views":["terminal"]"#],
        );
        // The host expands globs, so a call of the plugin's own making would list any folder.
        let expected = if isolation == Isolation::Sandbox { "only of the call" } else { "Ok(" };
        assert_mentions(told("pry", ""), &[expected]);
    }
}
