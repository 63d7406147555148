//! `praisonai plugins`, for Python plugins.

use praisonai_tests::scratch::assert_mentions;
use serde_json::{Value, json};

use super::*;

#[test]
fn listing_reads_the_header_as_users_save_it_and_starts_no_python() {
    let mut scratch = user("enabled: [My Guard]");
    let python = script(&scratch, "python", &format!("touch {:?}", scratch.path("ran")));
    scratch.variables.push(("PRAISONAI_PYTHON", python.display().to_string()));
    let plain =
        "\"\"\"\nPlugin Name: My Guard\nVersion: 2.0\nHooks: before_tool, after_message\n\"\"\"\n";
    for source in [
        plain.into(),
        format!("\u{feff}{}", plain.replace('\n', "\r\n")),
        format!("#!/usr/bin/env python3\n# Licence: MIT\n\nr{}", plain.replace('"', "'")),
        plain.replace("\nPlugin Name:", "  plugin_name :").replace("before_tool", "BEFORE_TOOL"),
    ] {
        scratch.write(scratch.user_plugins().join("guard.py"), &source);
        let info: Value = plugins(&scratch, "info my_guard --json").success().parse().unwrap();
        assert_eq!(
            [&info["version"], &info["hooks"], &info["enabled"]],
            [&json!("2.0"), &json!(["before_tool", "message_sending"]), &json!(true)],
            "{source}"
        );
    }
    assert_mentions(plugins(&scratch, "list").success(), &["My Guard", "Sentry"]);
    plugins(&scratch, "scan").success();
    assert!(!scratch.path("ran").exists());
}

#[test]
fn doctor_names_a_hook_for_an_event_that_we_lack() {
    let scratch = user("enabled: [sentry]");
    plugins(&scratch, "doctor").success();
    let more = "    info = type('Info', (), {'hooks': ['schedule_add']})\n\
                \n    def schedule_add(self, context):\n        pass\n";
    scratch.write(scratch.user_plugins().join("sentry.py"), sentry() + more);
    let said = ["'schedule_add' is skipped: this host has no such event"];
    assert_mentions(&plugins(&scratch, "doctor").exits(1, &[]).stdout, &said);
    assert_guarded(&scratch);
}

#[test]
fn a_hook_that_only_the_header_has_is_warned_of() {
    let scratch = user("enabled: [sentry]");
    let header = "Hooks: on_init, before_tool, after_tool, on_shutdown\nDescription:";
    scratch
        .write(scratch.user_plugins().join("sentry.py"), sentry().replace("Description:", header));
    judge(&scratch, "ls").exits(0, &["'Sentry' has no hook for after_tool, although"]);
}

#[test]
fn a_file_is_added_enabled_and_removed() {
    let scratch = user("");
    fs::remove_file(scratch.user_plugins().join("sentry.py")).unwrap();
    scratch.write("project/broken.py", "def broken(:");
    plugins(&scratch, "add broken.py").exits(1, &["SyntaxError"]);
    scratch.write("project/needy.py", "import no_such_module");
    plugins(&scratch, "add needy.py").exits(0, &["pip install no_such_module"]);
    assert!(scratch.user_plugins().join("needy.py").exists());

    scratch.write("project/download.py", sentry());
    plugins(&scratch, "pack download.py --output x.tar.gz").exits(1, &["needs no build"]);
    plugins(&scratch, "add download.py").success();
    plugins(&scratch, "enable sentry").success();
    assert_guarded(&scratch);
    assert_mentions(
        plugins(&scratch, "info sentry --load").success(),
        &["before_tool", "edition()"],
    );
    plugins(&scratch, "remove sentry --force").success();
    judge(&scratch, "refuse").success();
}

#[test]
fn a_packages_entry_point_is_listed_enabled_and_left_to_pip() {
    let mut scratch = user("enabled: true");
    let python = environment(&scratch, "packaged = acme:Sentry [extra]\nbroken = nowhere:Nothing");
    scratch.variables.push(("PRAISONAI_PYTHON", python.display().to_string()));
    let info = plugins(&scratch, "info packaged").success();
    assert_mentions(info, &["entry_point:acme-guards", "disabled", "2.1"]);
    judge(&scratch, "refuse").success();
    plugins(&scratch, "enable packaged").success();
    assert_guarded(&scratch);
    plugins(&scratch, "remove packaged --force").exits(1, &["pip uninstall acme-guards"]);
    plugins(&scratch, "disable packaged").success();
    judge(&scratch, "refuse").success();
}
