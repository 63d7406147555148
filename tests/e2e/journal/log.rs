//! `praisonai log`.

use std::io::{BufRead, BufReader};

use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use serde_json::json;

use super::{Json, files, folder, guarded, hook, host, id_in, records, run, shell, start};

/// A journal as this version writes it, which every later one must read.
const JOURNAL: &str = r#"{"v":1,"time":"2026-03-01T05:02:10.5Z","id":"aaaaaaaaaaaa","front":"hook","agent":"codex","session_id":"one-1","sender":"ada","hook":"before_tool","plugin":"tool_policy","decision":"deny","reason":"no pushing","rule":"push","enforced":true,"tool":"Bash","call_id":"1","command":"git push"}
{"v":1,"time":"2026-03-01T14:30:00Z","id":"bbbbbbbbbbbb","front":"gateway","agent":"","session_id":"two","sender":"bob","hook":"before_tool","plugin":"tool_policy","decision":"deny","reason":"never","rule":"push","enforced":true,"count":40}
{"v":1,"time":"2026-03-01T15:30:00Z","id":"cccccccccccc","front":"hook","agent":"codex","session_id":"one-1","sender":"ada","hook":"before_tool","plugin":"trial","decision":"deny","reason":"too risky","enforced":false,"tool":"Write","paths":["/a/.env"],"a_later_field":1}
{"v":1,"time":"2026-03-01T23:59:59Z","id":"dddddddddddd","front":"hook","agent":"codex","session_id":"one-2","sender":"ada","hook":"before_tool","plugin":"trial","decision":"fail","reason":"timed out","enforced":false}
"#;

fn recorded() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(folder(&scratch).join("2026-03-01.0001.jsonl"), JOURNAL);
    scratch
}

/// Runs `log` nine hours east of UTC.
fn log(scratch: &Scratch, arguments: &[&str]) -> Ran {
    Ran::of(scratch.command().env("TZ", "JST-9").arg("log").args(arguments))
}

#[test]
fn filters_add_up_and_times_are_local() {
    let scratch = recorded();
    for (arguments, expected) in [
        (&[][..], "abcd"),
        (&["--denied"], "abc"),
        (&["--plugin", "Tool-Policy"], "ab"),
        (&["--session", "one"], "acd"),
        (&["--session", "one-1", "--plugin", "trial", "--denied"], "c"),
        (&["--since", "2026-03-02"], "cd"),
        (&["--until", "2026-03-01"], "ab"),
        (&["--since", "2026-03-01 14:02", "--until", "2026-03-01 14:02"], "a"),
        (&["--since", "yesterday"], ""),
        (&["--until", "5m"], "abcd"),
        (&["BBBBBBBBBBBB)"], "b"),
    ] {
        let printed = log(&scratch, &[arguments, &["--json"]].concat()).success();
        let ids = printed
            .lines()
            .map(|it| it.parse::<Json>().unwrap()["id"].as_str().unwrap()[..1].to_owned());
        assert_eq!(String::from_iter(ids), expected, "{arguments:?}");
    }
    log(&scratch, &["--since", "soon"]).exits(1, &["'soon' is not a time", "14:00"]);
    log(&scratch, &["eeeeeeeeeeee"]).exits(1, &["no record 'eeeeeeeeeeee'", "30 days"]);
    log(&scratch, &["--plugin", "other"]).exits(0, &["No matching records"]);
    log(&Scratch::new(), &[]).exits(0, &["No matching records"]);
}

#[test]
fn the_table_the_summary_and_one_record_read_well() {
    let scratch = recorded();
    let table = "\
TIME                 ID            DECISION    PLUGIN          AGENT        SENDER    CALL                              REASON
2026-03-01 14:02:10  aaaaaaaaaaaa  deny        tool_policy     codex        ada       Bash: git push                    no pushing
2026-03-01 23:30:00  bbbbbbbbbbbb  deny        tool_policy     gateway      bob       (before_tool)                     never (rule: push) (×40)
2026-03-02 00:30:00  cccccccccccc  would deny  trial           codex        ada       Write: /a/.env                    too risky
2026-03-02 08:59:59  dddddddddddd  fail open   trial           codex        ada       (before_tool)                     timed out
";
    assert_eq!(log(&scratch, &[]).success(), table);
    let summary = "\
DAY         PLUGIN            DECISION       COUNT    RULE
2026-03-01  tool_policy       deny           41       push
2026-03-02  trial             fail open      1        timed out
2026-03-02  trial             would deny     1        too risky
";
    assert_eq!(log(&scratch, &["--summary"]).success(), summary);
    let one = log(&scratch, &["aaaaaaaaaaaa"]).success();
    assert_mentions(
        one,
        &[
            "time      2026-03-01 14:02:10.500 +09:00\n",
            "command   git push\n",
            "session   one-1\n",
        ],
    );
}

#[test]
fn the_manual_runs() {
    praisonai_tests::transcript::check(&Scratch::new(), "docs/journal.md");
}

#[test]
fn a_damaged_line_costs_only_itself() {
    let scratch = recorded();
    let (newer, endless) = (r#"{"v":2,"other":"shape"}"#, "x".repeat(9 << 20));
    let text = format!(
        "\u{feff}{}\n\n[1]\n{newer}\n{endless}\n{}",
        JOURNAL.replace('\n', "\r\n"),
        JOURNAL.trim()
    );
    scratch.write(&files(&scratch)[0], text);
    assert_eq!(records(&scratch, &[]).len(), 8);
    log(&scratch, &[]).exits(0, &["Line 7 of", "format 2; update", "Line 9 of"]);
}

#[test]
fn text_from_agents_is_shown_without_control_codes() {
    let scratch = guarded("");
    let mut event =
        shell("git push \u{1b}]0;title\u{7}\u{1b}[2J\u{9b}1m\u{202e}a\r\nid        forged");
    event["session_id"] = json!("s\u{1b}[31m\u{7f}");
    let id = id_in(hook(&scratch, &event).stderr);
    for arguments in [&[][..], &[id.as_str()], &["--json"], &["--summary"]] {
        let shown = log(&scratch, arguments).success();
        assert!(!shown.contains(|c: char| c.is_control() && c != '\n'), "{shown:?}");
        assert!(
            arguments == ["--json"] || !shown.contains('\u{202e}') && !shown.contains("\nid  ")
        );
    }
    assert_eq!(log(&scratch, &[]).success().lines().count(), 2);
}

#[test]
fn follow_goes_on_across_files() {
    let scratch = guarded("journal: {max_mb: 1}");
    let host = host(&scratch, []);
    let deny = || id_in(run(&host, &format!("git push {}", "x ".repeat(900))).unwrap_err());
    let mut written = vec![deny()];
    let mut follower = start(scratch.command().args(["log", "--follow", "--json", "--denied"]));
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut shown = Vec::new();
    for more in [0, 1, 150] {
        written.extend((0..more).map(|_| deny()));
        let new = lines.by_ref().take(written.len() - shown.len());
        shown.extend(new.map(|line| line.unwrap().parse::<Json>().unwrap()["id"].take()));
    }
    follower.kill().unwrap();
    follower.wait().unwrap();
    assert_eq!(shown, written);
    assert!(files(&scratch).len() > 2);
}
