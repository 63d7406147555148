//! What `connect` and `disconnect` do to an agent's files.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use praisonai_tests::built;
use praisonai_tests::scratch::{Ran, assert_mentions};
use serde_json::{Value, json};

use super::user::{CLAUDE, CODEX_CONFIG, CODEX_HOOKS, GATEWAY, GEMINI, OPENHANDS, User, program};

const THEIR_HOOKS: &str = r#"{
  "hooks": {
    "PreToolUse": [
      {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint hook --agent codex"}]}
    ],
    "PostToolUse": [ ]
  }
}
"#;

/// A file, its text as a user may have it, and something that `connect --gateway` must write there.
type Sample = (&'static str, &'static str, &'static str);

const SAMPLES: [(&str, &[Sample]); 7] = [
    (
        "claude-code",
        &[(
            CLAUDE,
            "{\n  \"z\": 1.50,\n  \"env\": {\n    \"ANTHROPIC_BASE_URL\": \"https:\\/\\/old.test\"\n  },\n  \"hooks\": {},\n  \"a\": \"é\\u00e9\"\n}\n",
            r#""ANTHROPIC_BASE_URL": "http://127.0.0.1:1""#,
        )],
    ),
    (
        "codex",
        &[
            (
                CODEX_HOOKS,
                THEIR_HOOKS,
                " hook --agent codex --timeout 25 --gateway http://127.0.0.1:1 ",
            ),
            (
                CODEX_CONFIG,
                "# Mine\n[tui]\n  a.b = 1 # note\n",
                r#"openai_base_url = "http://127.0.0.1:1/v1""#,
            ),
        ],
    ),
    (
        "codex",
        &[(
            CODEX_CONFIG,
            "model_provider = 'a.b'\n\n[model_providers.'a.b']\nbase_url  =  'https://old.test/v1' # note\n",
            r#"base_url  =  "http://127.0.0.1:1/v1" # note"#,
        )],
    ),
    (
        "gemini",
        &[
            (
                GEMINI,
                "// Mine\n{\n  \"ui\": {\"theme\": \"x\"} // note\n  /* end */\n}\n",
                "ignoreLocalEnv",
            ),
            (
                "home/.env",
                "# Keys\nGEMINI_API_KEY='k'\n",
                "GOOGLE_GEMINI_BASE_URL=http://127.0.0.1:1",
            ),
        ],
    ),
    (
        "opencode",
        &[(
            "home/.config/opencode/opencode.jsonc",
            "{\n  // Mine\n  \"model\": \"google/gemini\",\n}\n",
            r#""http://127.0.0.1:1/v1beta""#,
        )],
    ),
    (
        "copilot",
        &[(
            "home/.copilot/hooks/praisonai.json",
            "{\n  \"version\": 1,\n  \"hooks\": {\n    \"preToolUse\": [{\"bash\": \"lint\"}]\n  }\n}\n",
            " hook --agent copilot ",
        )],
    ),
    (
        "openhands",
        &[
            (OPENHANDS, THEIR_HOOKS, " hook --agent openhands "),
            (
                "home/.openhands/agent_settings.json",
                r#"{"llm":{"model":"openai/m","base_url":null},"condenser":null}"#,
                r#""base_url":"http://127.0.0.1:1/v1""#,
            ),
        ],
    ),
];

/// The ways in which editors save the same file.
const SAVED_AS: [fn(&str) -> String; 5] = [
    str::to_owned,
    |text| text.replace('\n', "\r\n"),
    |text| format!("\u{feff}{text}"),
    |text| text.trim_end().to_owned(),
    |text| text.replace("\n  ", "\n\t") + "\n\n",
];

fn commands(user: &User, file: &str, list: &str) -> Vec<String> {
    let settings = user.json(file);
    let entries = settings.pointer(list).unwrap().as_array().unwrap();
    let handlers = entries.iter().flat_map(|entry| entry["hooks"].as_array().unwrap());
    handlers.map(|handler| handler["command"].as_str().unwrap().to_owned()).collect()
}

fn entry(commands: &[&str]) -> Value {
    json!({"hooks": Vec::from_iter(commands.iter().map(|it| json!({"type": "command", "command": it})))})
}

#[test]
fn a_second_connect_changes_nothing_and_disconnect_gives_back_every_byte() {
    for ((agent, files), save) in SAMPLES.iter().flat_map(|sample| SAVED_AS.map(|it| (sample, it)))
    {
        let user = User::new();
        for (file, text, _) in *files {
            user.write(file, save(text));
        }
        let (before, connect) = (user.files(), format!("connect {agent} --gateway {GATEWAY}/v1/"));
        assert_mentions(user.run(&format!("{connect} --dry-run")).success(), &["Would change"]);
        assert_eq!(user.files(), before);
        assert!(!user.path("home/.praisonai/connections.json").exists());

        user.run(&connect).success();
        for (file, text, written) in *files {
            let (was, is) = (save(text), user.read(file));
            assert_mentions(&is, &[written]);
            assert_eq!(is.starts_with('\u{feff}'), was.starts_with('\u{feff}'));
            assert!(!was.contains('\r') || !is.replace("\r\n", "").contains('\n'), "{is:?}");
        }
        let connected = user.files();
        for again in [connect, format!("connect {agent}")] {
            assert_mentions(user.run(&again).success(), &["already connected"]);
        }
        user.run(&format!("disconnect {agent} --dry-run")).success();
        assert_eq!(user.files(), connected);

        user.run(&format!("connect {agent} --gateway {GATEWAY}/moved")).success();
        user.run(&format!("disconnect {agent}")).success();
        assert_eq!(user.files(), before);
        assert!(!user.path("home/.praisonai/connections.json").exists());
    }
}

#[test]
fn files_and_folders_that_connect_made_go_and_empty_ones_stay() {
    for agent in ["claude-code", "codex", "gemini", "opencode", "copilot", "openhands"] {
        let gateway =
            if agent == "openhands" { String::new() } else { format!(" --gateway {GATEWAY}") };
        for (flags, undo) in [(&*gateway, ""), (" --project", " --project")] {
            let user = User::new();
            let before = user.files();
            user.run(&format!("connect {agent}{flags}")).success();
            assert_ne!(user.files(), before);
            user.run(&format!("disconnect {agent}{undo}")).success();
            assert_eq!(user.files(), before, "{agent}{flags}");
            assert_mentions(
                user.run(&format!("disconnect {agent}")).success(),
                &["is not connected"],
            );
        }
    }
    for text in ["", "\n", "{}", "{ }\n", "{\r\n}", "\u{feff}", r#"{"env":{},"hooks":{"Stop":[]}}"#]
    {
        let user = User::new();
        user.write(CLAUDE, text);
        user.run(&format!("connect claude --gateway {GATEWAY}")).success();
        user.run("disconnect claude").success();
        assert_eq!(user.read(CLAUDE), text);
    }
}

#[test]
fn what_the_user_changed_since_is_kept() {
    let user = User::new();
    user.write(
        CLAUDE,
        r#"{"env": {"ANTHROPIC_BASE_URL": "https://me:hunter2@old.test/api?key=hunter2"}}"#,
    );
    let said = user.run(&format!("connect claude --gateway {GATEWAY}")).success();
    assert!(said.contains("https://old.test/api before") && !said.contains("hunter2"), "{said}");
    let record = user.path("home/.praisonai/connections.json");
    assert_eq!(record.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    user.edit_json(CLAUDE, |settings| {
        settings["env"]["ANTHROPIC_BASE_URL"] = json!("https://new.test");
        settings["hooks"]["Stop"][0]["hooks"]
            .as_array_mut()
            .unwrap()
            .push(json!({"command": "chime"}));
        settings["hooks"]["PreToolUse"]
            .as_array_mut()
            .unwrap()
            .push(entry(&["praisonai hook && chime"]));
    });
    user.run("disconnect claude").success();
    let hooks = json!({"PreToolUse": [entry(&["praisonai hook && chime"])], "Stop": [{"hooks": [{"command": "chime"}]}]});
    assert_eq!(
        user.json(CLAUDE),
        json!({"env": {"ANTHROPIC_BASE_URL": "https://new.test"}, "hooks": hooks})
    );
}

#[test]
fn stale_entries_are_replaced_where_they_are() {
    let user = User::new();
    let old = "'/gone away/praisonai' hook --agent codex --timeout 40 || ! echo 'Blocked by praisonai.' >&2 || exit 2";
    let hooks = json!({
        "PreToolUse": [entry(&[old]), entry(&["lint"]), entry(&[old])],
        "PostToolUse": [entry(&["praisonai hook", "format"])],
        "PreCompact": [entry(&[old])],
    });
    user.write(CODEX_HOOKS, format!("{:#}", json!({"hooks": hooks})));
    assert_mentions(user.run("connect codex").success(), &["update our hooks", "/hooks"]);

    let [ours, theirs] = commands(&user, CODEX_HOOKS, "/hooks/PreToolUse").try_into().unwrap();
    assert_mentions(&ours, &[&program(), "--timeout 40"]);
    assert_eq!(theirs, "lint");
    assert_eq!(commands(&user, CODEX_HOOKS, "/hooks/PostToolUse"), ["format", &ours]);
    assert_eq!(user.json(CODEX_HOOKS).pointer("/hooks/PreCompact"), None);
    assert!(!user.path(CODEX_CONFIG).exists(), "trust is the user's to give");
}

#[test]
fn our_mod_is_listed_beside_the_users_own() {
    let user = User::new();
    let theirs = json!({"env": {"CLAUDE_CODE_PLUGIN_DIRS": "/mine"}});
    user.write(CLAUDE, theirs.to_string());
    user.run("connect claude").success();
    assert_eq!(
        user.json(CLAUDE)["env"]["CLAUDE_CODE_PLUGIN_DIRS"],
        "/mine:~/.praisonai/claude-code"
    );
    assert_mentions(user.read("home/.praisonai/claude-code/hooks/register.ts"), &[&program()]);
    user.run("disconnect claude").success();
    assert_eq!(user.json(CLAUDE), theirs);
    assert!(!user.path("home/.praisonai/claude-code").exists());
}

#[test]
fn hooks_that_were_pasted_are_taken_out_too() {
    let user = User::new();
    let printed = user.run(&format!("hook --print-config --gateway {GATEWAY}")).success();
    user.write(CLAUDE, printed);
    user.edit_json(CLAUDE, |settings| settings["env"] = json!({"ANTHROPIC_BASE_URL": GATEWAY}));
    assert_mentions(user.run("disconnect claude").success(), &["still names the gateway"]);
    assert_eq!(user.json(CLAUDE), json!({"env": {"ANTHROPIC_BASE_URL": GATEWAY}}));
}

#[test]
fn openhands_keeps_its_own_layout() {
    let user = User::new();
    user.write(OPENHANDS, json!({"pre_tool_use": [entry(&["lint"])]}).to_string());
    user.run("connect openhands").success();
    assert_eq!(commands(&user, OPENHANDS, "/pre_tool_use").len(), 2);
    assert!(["hooks", "PreToolUse"].iter().all(|key| user.json(OPENHANDS).get(key).is_none()));
    assert_mentions(user.run("connect openhands").success(), &["already connected"]);
}

#[test]
fn one_bad_file_leaves_all_files_alone() {
    let utf16 = Vec::from_iter("\u{feff}{}".encode_utf16().flat_map(u16::to_le_bytes));
    let (deep, huge) = ("[".repeat(100_000), vec![b' '; (8 << 20) + 1]);
    let cases: [(&str, &str, &[u8], &str); 14] = [
        ("claude", CLAUDE, b"{\n\"a\": 1\n\"b\": 2}", "line 2"),
        ("claude", CLAUDE, b"{} // Claude Code would skip this file", "omment"),
        ("claude", CLAUDE, b"[]", "does not hold an object"),
        ("claude", CLAUDE, b"{\"hooks\": []}", "`hooks` is not an object"),
        ("claude", CLAUDE, b"{\"hooks\": {\"Stop\": {}}}", "`hooks.Stop` is not a list"),
        ("claude", CLAUDE, b"{\"env\": null}", "`env` is not an object"),
        ("claude", CLAUDE, &utf16, "not UTF-8"),
        ("claude", CLAUDE, deep.as_bytes(), "nesting"),
        ("claude", CLAUDE, &huge, "the limit is"),
        ("claude", "home/.praisonai/connections.json", b"{\"version\": 2}", "version 2"),
        ("codex", CODEX_CONFIG, b"a = 1\nkey = hunter2", "line 2"),
        ("codex", CODEX_CONFIG, b"model_provider = 'ollama'", "does not define"),
        ("gemini", GEMINI, b"{\"a\": 1,}", "railing comma"),
        ("opencode", "home/.config/opencode/plugins/praisonai.ts", b"export {}", "not ours"),
    ];
    for (agent, file, bytes, cause) in cases {
        let user = User::new();
        user.write(file, bytes);
        let before = user.files();
        let ran = user.run(&format!("connect {agent} --gateway {GATEWAY}"));
        ran.exits(1, &[file.strip_prefix("home/").unwrap(), cause]);
        assert!(!ran.stderr.contains("hunter2"));
        assert!(user.files() == before && !user.path("home/.praisonai/.connections.lock").exists());
    }
}

#[test]
fn a_write_that_fails_undoes_those_before_it() {
    let user = User::new();
    user.write(CODEX_CONFIG, "model = 'm'\n");
    fs::set_permissions(user.write(CODEX_HOOKS, "{}"), Permissions::from_mode(0o444)).unwrap();
    let before = user.files();
    user.run(&format!("connect codex --gateway {GATEWAY}")).exits(1, &["hooks.json", "read-only"]);
    assert_eq!(user.files(), before);
    assert!(!user.path("home/.praisonai/connections.json").exists());
}

#[test]
fn links_and_permissions_are_kept_but_a_project_may_not_link_outside() {
    let user = User::new();
    let target = user.write("home/dotfiles/claude.json", "{}\n");
    fs::set_permissions(&target, Permissions::from_mode(0o640)).unwrap();
    for folder in ["home/.claude", "project/.claude"] {
        fs::create_dir(user.path(folder)).unwrap();
        symlink(&target, user.path(folder).join("settings.json")).unwrap();
    }
    symlink(user.path("home/dotfiles"), user.path("project/.gemini")).unwrap();
    let before = user.files();
    for agent in ["claude", "gemini"] {
        user.run(&format!("connect {agent} --project")).exits(1, &["outside the project"]);
    }
    for command in ["connect claude", "disconnect claude"] {
        assert_mentions(user.run(command).success(), &["Changed ~/.claude/settings.json"]);
        assert!(user.path(CLAUDE).is_symlink());
        assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }
    assert_eq!(user.files(), before);
}

#[test]
fn each_agents_variable_moves_its_settings() {
    for (agent, variable, file) in [
        ("claude-code", "CLAUDE_CONFIG_DIR", "settings.json"),
        ("codex", "CODEX_HOME", "hooks.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/plugins/praisonai.ts"),
        ("copilot", "COPILOT_HOME", "hooks/praisonai.json"),
        ("openhands", "OH_PERSISTENCE_DIR", "hooks.json"),
    ] {
        let user = User::new();
        Ran::of(user.praisonai(&format!("connect {agent}")).env(variable, user.path("moved")))
            .success();
        assert_mentions(user.read(&format!("moved/{file}")), &[agent]);
    }
}

#[test]
fn a_project_names_the_program_as_the_whole_team_can() {
    let user = User::new();
    assert_mentions(user.run("connect claude --project").success(), &["others may not have"]);
    fs::create_dir(user.path("bin")).unwrap();
    symlink(built::binary(), user.path("bin/praisonai")).unwrap();
    user.run("connect claude --project").success();
    let [line] =
        commands(&user, "project/.claude/settings.json", "/hooks/Stop").try_into().unwrap();
    assert!(line.starts_with("praisonai hook "), "{line}");
    user.run(&format!("connect codex --project --gateway {GATEWAY}"))
        .exits(1, &["without --project"]);
}

#[test]
fn a_path_stays_text_and_an_odd_url_is_refused() {
    let user = User::new();
    let bin = user.path("it's \"$(echo x)\" `y` \\ é;");
    fs::create_dir(&bin).unwrap();
    symlink(built::binary(), bin.join("praisonai")).unwrap();
    let run = |line: &str| Ran::of(user.praisonai(line).env("PATH", &bin)).success();
    for agent in ["claude", "opencode"] {
        run(&format!("connect {agent}"));
        assert_mentions(run(&format!("connect {agent}")), &["already connected", "is guarded"]);
    }
    let [line] = commands(&user, CLAUDE, "/hooks/PreToolUse").try_into().unwrap();
    assert_mentions(&line, &["echo x"]);
    let event = json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "ls"}});
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", &line])
        .env_clear()
        .env("HOME", user.path("home"))
        .current_dir(user.path("project"));
    shell.stdin(fs::File::open(user.write("event", event.to_string())).unwrap());
    Ran::of(&mut shell).exits(2, &["tool_policy"]);

    for url in [
        "localhost:8765",
        "file:///x",
        "http://me:pw@localhost",
        "http://localhost/$KEY",
        "http://localhost/?a",
        "http://localhost/';x",
    ] {
        user.run(&format!("connect claude --gateway {url}")).exits(2, &["--gateway"]);
    }
}

#[test]
fn connects_at_the_same_time_lose_no_record() {
    let user = User::new();
    let (before, agents) = (user.files(), ["claude", "codex", "gemini", "opencode", "copilot"]);
    for command in ["connect", "disconnect"] {
        let flags =
            if command == "connect" { format!(" --gateway {GATEWAY}") } else { String::new() };
        std::thread::scope(|scope| {
            for line in agents.map(|agent| format!("{command} {agent}{flags}")) {
                let user = &user;
                scope.spawn(move || user.run(&line).success());
            }
        });
    }
    assert_eq!(user.files(), before);
}

#[test]
fn with_no_agent_it_lists_those_that_are_installed() {
    let user = User::new();
    assert_mentions(user.run("connect").success(), &["No agent was found", "claude-code"]);
    fs::set_permissions(user.write("bin/codex", ""), Permissions::from_mode(0o755)).unwrap();
    user.run("connect gemini").success();
    let listed = user.run("connect").success();
    let row = |title: &str| listed.lines().find(|line| line.contains(title));
    assert!(row("Codex").unwrap().contains("no") && row("Gemini CLI").unwrap().contains("yes"));
    assert_eq!(row("Claude Code"), None);
}
