//! The wheel is a whole installation, and its stubs match its module.

use std::fs;
use std::path::Path;
use std::process::Command;

use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use praisonai_tests::{built, python, tools};

const GUARDS_A_FUNCTION: &str = r#"
import pathlib, pydantic
from praisonai_native import Denied, PluginManager

plugins = PluginManager()

@plugins.guarded
def weather(city):
    return f"Sunny in {city}"

print(weather("Rome"))
try:
    weather("Atlantis")
except Denied as denial:
    print(denial.plugin, denial.reason)

class Letter(pydantic.BaseModel):
    to: str
    file: pathlib.Path

plugins.enable("pii_guardrail")
letter = plugins.guarded(lambda: Letter(to="ann@example.com", file="f"), name="read")()
print(letter.to[:6], letter.file.name)
maps = open("/proc/self/maps").read()
# A library is mapped from memory, or from a copy in the cache.
print("memfd:praisonai-plugin" in maps or "/images-1/" in maps)
"#;

/// Builds the wheel, and installs it into a new environment of the oldest Python that it supports.
fn install(scratch: &Scratch) {
    let mut build = Command::new(env!("CARGO"));
    build.args(["xtask", "wheel", "--debug", "--out"]).arg(scratch.path("wheels"));
    Ran::of(build.current_dir(built::root())).success();
    let wheel = fs::read_dir(scratch.path("wheels")).unwrap().next().unwrap().unwrap().path();
    assert_mentions(wheel.display(), &["praisonai_native-", "-cp310-abi3-"]);
    let oldest = tools::conda(&["python=3.10"]).join("bin/python");
    Ran::of(Command::new(oldest).args(["-m", "venv"]).arg(scratch.path("venv"))).success();
    let mut pip = Command::new(scratch.path("venv/bin/pip"));
    Ran::of(pip.args(["install", "--quiet", "pydantic==2.12.5"]).arg(wheel)).success();
}

#[test]
#[ignore = "builds and installs the wheel"]
fn with_no_cargo_it_loads_a_packed_plugin_and_guards_a_function() {
    let scratch = Scratch::new();
    install(&scratch);
    let bin = scratch.path("venv/bin");
    let run = |program: &str, arguments: &[&str]| {
        Ran::of(scratch.program(bin.join(program)).env("PATH", &bin).args(arguments)).success()
    };
    let command = |line: &str| run("praisonai-native", &Vec::from_iter(line.split(' ')));
    assert!(fs::read(bin.join("praisonai-native")).unwrap().starts_with(b"\x7fELF"));

    scratch.install_into(Path::new("project"), "reader");
    command("plugins pack libreader.so --output reader.tar.gz");
    command("plugins add ./reader.tar.gz");
    for (isolation, is_mapped) in [("none", "True"), ("process", "False"), ("sandbox", "False")] {
        scratch.configure(&format!(
            "enabled: [reader]\nreader: {{isolation: {isolation}, allow_conversation: true}}"
        ));
        let expected = format!("Sunny in Rome\nreader it is under water\n[EMAIL f\n{is_mapped}\n");
        assert_eq!(run("python", &["-c", GUARDS_A_FUNCTION]), expected, "{isolation}");
    }

    let sentry = fs::read(built::root().join("tests/fixtures/python/sentry.py")).unwrap();
    scratch.write(scratch.user_plugins().join("sentry.py"), sentry);
    scratch.configure("enabled: [sentry]");
    assert_eq!(command("plugins call edition {}"), "first\n");

    assert_mentions(command("--help"), &["Usage: praisonai-native "]);
    assert_mentions(command("completions fish"), &["complete -c praisonai-native "]);
    command("connect claude-code --project");
    let settings = fs::read_to_string(scratch.path("project/.claude/settings.json")).unwrap();
    assert_mentions(settings, &["\"praisonai-native hook --agent claude-code"]);
}

#[test]
#[ignore = "installs mypy"]
fn the_stubs_match_the_module() {
    let scratch = Scratch::new();
    let mut stubtest = python::command(&scratch, tools::python(&["mypy==2.5.0"]).join("stubtest"));
    // The adapters import frameworks, which are not installed here.
    scratch.write("project/mypy.ini", "[mypy]\nignore_missing_imports = True\n");
    // These fill slots of their types, which have no signature to compare with.
    let slots =
        "praisonai_native._native.Event.__getattr__\npraisonai_native._native.Tool.__call__\n";
    scratch.write("project/slots", slots);
    stubtest.args([
        "--mypy-config-file",
        "mypy.ini",
        "--allowlist",
        "slots",
        "praisonai_native._native",
    ]);
    Ran::of(stubtest.env("MYPYPATH", built::root().join("host/python/python"))).success();
}
