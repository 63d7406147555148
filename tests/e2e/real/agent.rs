//! A real model answers through a loaded plugin's tool, with a guard in the path.

use praisonai_tests::scratch::{Ran, Scratch};
use praisonai_tests::tools;

/// So small a model can't work this out without the tool. It would copy a full stop into the
/// expression, and garble a longer result.
const TASK: &str = "Calculate 8051 / 97";

#[test]
#[ignore = "installs and runs a real model"]
fn a_real_model_calls_a_loaded_tool_on_both_wires_streamed_and_not() {
    let (model, scratch) = (tools::local_model(), Scratch::new());
    scratch.install("calculator");
    scratch.install("path_guard");
    scratch.configure("enabled: [calculator, path_guard]");
    for name in ["openai/local", "anthropic/local"] {
        for flags in [&[][..], &["--stream"]] {
            let mut command = scratch.command();
            command
                .env("OPENAI_BASE_URL", model.url("/v1"))
                .env("ANTHROPIC_BASE_URL", model.url(""));
            command.args(["run", "--trace", "--timeout", "1800", "--model", name, TASK]);
            let ran = Ran::of(command.args(flags));
            ran.exits(0, &["before_tool", "path_guard"]);
            assert!(ran.stdout.contains("is 83"), "{name} {flags:?}: {ran:#?}");
        }
    }
}
