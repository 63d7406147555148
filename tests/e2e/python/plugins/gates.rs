//! When a Python plugin loads, and what happens if it can't.

use praisonai_host::PluginManager;
use praisonai_tests::scratch::assert_mentions;

use super::*;

#[test]
fn it_loads_only_by_the_name_of_its_header_or_its_file() {
    let mut scratch = user("enabled: true");
    scratch.variables.push(("PRAISONAI_ALLOW_PLUGIN_DISCOVERY", "true".into()));
    scratch.write(scratch.user_plugins().join("binary.py"), b"\xff");
    judge(&scratch, "refuse")
        .exits(0, &["'Sentry' does not run, because it is not enabled by name"]);
    let plugins = scratch.user_plugins();
    fs::rename(plugins.join("sentry.py"), plugins.join("gate.py")).unwrap();
    for name in ["SENTRY", "gate"] {
        assert_guarded(scratch.configure(&format!("enabled: [{name}]")));
    }
}

#[test]
fn one_that_cant_load_stops_the_host_unless_it_is_optional() {
    let header = "'''\nPlugin Name: sentry\nDependencies: no-such-package>=1,<2\n'''\n";
    let failing = sentry().replace("self.options = {}", "raise OSError('no database')");
    for (source, cause) in [
        (format!("{header}import no_such_module"), "-m pip install 'no-such-package>=1,<2'"),
        ("def broken(:".into(), "SyntaxError"),
        ("import sys; sys.exit(0)".into(), "SystemExit"),
        ("import os; os._exit(0)".into(), "its worker died"),
        (String::new(), "no tool, no hook and no `Plugin` class"),
        (failing, "OSError: no database"),
    ] {
        let scratch = user("enabled: [sentry]");
        scratch.write(scratch.user_plugins().join("sentry.py"), source);
        judge(&scratch, "ls").exits(1, &[cause, "optional: true"]);
        scratch.configure("enabled: [sentry]\nsentry: {optional: true}");
        judge(&scratch, "ls").exits(0, &[cause]);
    }
}

#[test]
fn a_projects_plugin_is_not_imported_until_the_project_is_trusted() {
    let scratch = user("enabled: [local]");
    let local = sentry().replace("Name: Sentry", "Name: Local") + TELLTALE;
    scratch.write(scratch.project_plugins().join("local.py"), local);
    judge(&scratch, "ls").exits(1, &["not trusted"]);
    for line in ["doctor --load", "enable local", "load .praisonai/plugins/local.py"] {
        plugins(&scratch, line);
        assert!(!scratch.path("project/ran").exists(), "{line}");
    }
    plugins(&scratch, "trust").success();
    assert_guarded(&scratch);
    assert!(scratch.path("project/ran").exists());
}

#[test]
fn a_conversation_hook_needs_the_grant_even_if_the_header_hides_it() {
    let scratch = user("enabled: [sentry]");
    let hook = "    def before_agent(self, prompt, context):\n        return prompt.upper()\n";
    scratch.write(scratch.user_plugins().join("sentry.py"), sentry() + hook);
    let emit = r#"emit before_agent {"prompt":"quiet"}"#;
    plugins(&scratch, emit).exits(1, &["needs the conversation grant for before_agent"]);
    plugins(&scratch, "enable sentry --allow-conversation").success();
    assert_mentions(plugins(&scratch, emit).success(), &["QUIET"]);
}

#[test]
fn watch_only_and_signing_keys_apply() {
    let scratch = user("enabled: [sentry]\nsentry: {watch_only: true}");
    plugins(&scratch, r#"call echo {"command":"refuse"}"#).success();
    assert_mentions(scratch.run(["log", "--json"]).success(), &["Sentry", r#""enforced":false"#]);

    scratch.write(scratch.user_plugins().join("sentry.py"), sentry() + TELLTALE);
    let key = "RWQf6LRCGA9i53mlYecO4IzT51TGPpvWucNSCh1CBM0QTaLn73Y7GFO3";
    scratch.configure(&format!("enabled: [sentry]\nsigning_keys: [{key}]"));
    judge(&scratch, "ls").exits(1, &["it is not signed"]);
    assert!(!scratch.path("project/ran").exists());
}

#[test]
fn a_built_in_keeps_its_name_unless_the_config_gives_it_a_python() {
    let scratch = user("enabled: [logging]");
    let python = environment(&scratch, "logging = acme:Sentry");
    scratch.write(scratch.user_plugins().join("metrics.py"), TELLTALE);
    scratch.configure("enabled: [logging, metrics]");
    judge(&scratch, "refuse").exits(0, &["set `plugins.metrics.python_interpreter`"]);
    assert!(!scratch.path("project/ran").exists());
    scratch.configure(&format!("enabled: [logging]\nlogging: {{python_interpreter: {python:?}}}"));
    assert_guarded(&scratch);
}

#[test]
fn our_own_entry_point_is_never_loaded() {
    let mut scratch = user("enabled: [native_plugins]\nnative_plugins: {allow_conversation: true}");
    let python =
        environment(&scratch, "native_plugins = acme:Sentry\nalias = praisonai_native.x:Y");
    scratch.variables.push(("PRAISONAI_PYTHON", python.display().to_string()));
    assert_eq!(judge(&scratch, "refuse").exits(0, &[]).stderr, "");
    judge(scratch.configure("enabled: [alias]"), "ls").exits(1, &["was not found"]);
}

#[test]
fn inside_praisonai_they_are_left_to_it() {
    let mut scratch = user("enabled: [sentry, packaged]");
    let python = environment(&scratch, "packaged = acme:Sentry");
    scratch.variables.push(("PRAISONAI_PYTHON", python.display().to_string()));
    let builder = || PluginManager::builder().environment(scratch.environment());
    assert_eq!(builder().build().load().unwrap().loaded_names(), ["packaged", "Sentry"]);
    assert!(builder().inside_praisonai().build().load().unwrap().loaded_names().is_empty());
}

#[test]
fn the_python_front_runs_them_too() {
    let scratch = user("enabled: [sentry]");
    let program = "
from praisonai_native import Denied, PluginManager
def judged(plugins):
    try:
        return plugins.guarded(lambda command: command, name='terminal')('refuse')
    except Denied as denial:
        return denial.plugin
print(judged(PluginManager()), judged(PluginManager(python_plugins=False)))";
    let mut python = python::command(&scratch, python::interpreter());
    assert_eq!(Ran::of(python.args(["-c", program])).success(), "Sentry refuse\n");
}
