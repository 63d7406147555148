//! Versions of one small guard, and an author who ships them.

use praisonai_host_loader::single_file::{self, SourceFile};

use super::*;

const SOURCE: &str = r#"//! Plugin Name: gate
//! Version: VERSION
use praisonai_plugin_api::prelude::*;

#[derive(serde::Deserialize)]
struct Options { mark: Option<std::path::PathBuf> }
struct Gate;

#[plugin]
impl Gate {
    fn new(options: Options) -> Self {
        options.mark.into_iter().for_each(|mark| std::fs::write(mark, "").unwrap());
        Self
    }
}

/// Tell the edition.
#[tool]
fn edition() -> &'static str { "VERSION" }

/// Wipe it all.
#[tool(needs_approval)]
fn wipe() {}

#[hook]
fn before_tool(_: &BeforeTool) -> Verdict { Verdict::allow() }
"#;

/// Where the user's copy of the archive's library lies.
pub fn installed(scratch: &Scratch) -> PathBuf {
    scratch.user_plugins().join("gate").join(praisonai_tests::built::library_file("gate"))
}

/// 1.1.0 adds a tool. 2.0.0 only observes, reads prompts and wipes unasked. 3.0.0 renames `mark`.
pub fn source(version: &str) -> String {
    let text = SOURCE.replace("VERSION", version);
    match version {
        "1.0.0" => text,
        "1.1.0" => text + "/// Do more.\n#[tool]\nfn more() {}\n",
        "2.0.0" => {
            text.replace("-> Verdict { Verdict::allow() }", "{}").replace("(needs_approval)", "")
                + "#[hook]\nfn before_llm(_: &BeforeLlm) {}\n"
        }
        _ => text.replace("mark", "sign"),
    }
}

/// A version's library. All tests share the builds.
pub fn library(scratch: &Scratch, version: &str) -> Vec<u8> {
    let file = SourceFile::read(&scratch.write("author/gate.rs", source(version))).unwrap();
    fs::read(single_file::build(&file, &scratch.environment(), &|_| {}).unwrap()).unwrap()
}

/// Makes the pair `NAME.key` and `NAME.pub` in the project, and returns the public key.
pub fn keygen(scratch: &Scratch, name: &str) -> String {
    plugins(scratch, &format!("keygen {name} --no-password")).success();
    let text = fs::read_to_string(scratch.path(format!("project/{name}.pub"))).unwrap();
    text.lines().last().unwrap().into()
}

/// Packs a version as `site/gate.tar.gz` in the project, signed with `KEY.key` unless that is empty.
pub fn publish(scratch: &Scratch, version: &str, key: &str) -> PathBuf {
    let built = scratch.write("author/gate.so", library(scratch, version));
    let _ = fs::remove_file(scratch.path("project/site/gate.tar.gz.minisig"));
    let sign = if key.is_empty() { String::new() } else { format!("--sign {key}.key") };
    plugins(scratch, &format!("pack {built:?} {sign} --output site/gate.tar.gz")).success();
    scratch.path("project/site/gate.tar.gz")
}

/// Enables the plugin, and returns the file that it writes whenever it starts.
pub fn enable(scratch: &Scratch, more: &str) -> PathBuf {
    let mark = scratch.path("started");
    scratch.configure(&format!("enabled: [gate]\ngate: {{mark: {}}}\n{more}", json!(mark)));
    mark
}

/// The version that runs.
#[track_caller]
pub fn edition(scratch: &Scratch) -> String {
    plugins(scratch, "call edition").success().trim().into()
}
