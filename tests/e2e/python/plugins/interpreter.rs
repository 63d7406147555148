//! Which Python runs a plugin, and who may choose it.

use praisonai_tests::scratch::assert_mentions;

use super::*;

#[test]
fn the_config_beats_the_variable_and_a_missing_package_is_named() {
    let mut scratch = user("enabled: [sentry]");
    environment(&scratch, "");
    scratch.variables.retain(|(name, _)| *name != "PYTHONPATH");
    let bare = script(&scratch, "bare", &format!("exec {:?} -S \"$@\"", python::interpreter()));
    for (python, cause) in [
        (bare.to_str().unwrap(), "-m pip install WHEEL praisonaiagents"),
        ("python-9", "`python-9`, which PRAISONAI_PYTHON names, was not found"),
        ("venv/bin/python", "give it an absolute path"),
    ] {
        scratch.variables.push(("PRAISONAI_PYTHON", python.into()));
        judge(&scratch, "ls").exits(1, &[cause]);
    }
    scratch.configure("enabled: [sentry]\nsentry: {python_interpreter: ../../venv/bin/python}");
    assert_guarded(&scratch);
}

#[test]
fn a_repository_chooses_no_interpreter_and_gets_nothing_imported() {
    let mut scratch = user("enabled: [sentry, packaged]");
    let python = environment(&scratch, "packaged = acme:Sentry");
    let mark = scratch.path("ran");
    for program in ["project/python3", "project/bin/python3"] {
        script(&scratch, program, &format!("touch {mark:?}"));
    }
    for module in ["sitecustomize", "praisonai_native", "asyncio", "json", "acme"] {
        scratch.write(format!("project/{module}.py"), format!("open({mark:?}, 'w')"));
    }
    scratch
        .write_config("project/.praisonai/config.yaml", "sentry: {python_interpreter: ../python3}");
    // As pyenv's does, this launcher looks at the folder that it is started in.
    let launcher = format!("[ -e python3 ] && touch {mark:?}\nexec {python:?} \"$@\"");
    script(&scratch, "shims/python3", &launcher);
    scratch.variables = vec![
        ("PATH", format!(":.:bin:{}:/usr/bin:/bin", scratch.path("shims").display())),
        ("PYTHONPATH", ".:".into()),
    ];
    assert_guarded(&scratch);
    assert!(!mark.exists());
    assert_mentions(plugins(&scratch, "list").success(), &["entry_point:acme-guards"]);
}

#[test]
fn a_user_cant_choose_the_python_of_an_administrators_plugin() {
    let mut scratch = user("");
    let python = environment(&scratch, "packaged = acme:Sentry");
    let own = script(&scratch, "own/python3", "exit 0");
    scratch.write("own/sitecustomize.py", "import os; os._exit(0)");
    scratch.write("admin/plugins/sentry.py", sentry());
    for name in ["sentry", "packaged"] {
        scratch.variables = vec![
            ("PRAISONAI_PYTHON", own.display().to_string()),
            ("PYTHONPATH", scratch.path("own").display().to_string()),
            ("PRAISONAI_NO_PLUGINS", "1".into()),
        ];
        scratch.manage(&format!("enabled: [{name}]\n{name}: {{python_interpreter: {python:?}}}"));
        scratch.configure(&format!("{name}: {{python_interpreter: {own:?}, optional: true}}"));
        assert_guarded(&scratch);
    }
}
