//! Files as they really are: damaged, compressed, resaved, or something else altogether.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use flate2::write::GzEncoder;
use praisonai_tests::scratch::{Scratch, assert_mentions};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use super::{PRESETS, Report, replay, sample, session, with_stdin};

const SAMPLES: [&str; 2] = ["claude/projects/shop/fork.jsonl", "codex/sessions/first.jsonl"];

#[test]
fn a_damaged_line_costs_only_itself() {
    let scratch = Scratch::new();
    scratch.configure(PRESETS);
    let rows = session("/shop".as_ref(), &["cat a/.env", "cat b/.env", "cat c/.env"]);
    let rows: Vec<_> = rows.lines().map(str::as_bytes).collect();
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let deep = str::from_utf8(rows[2]).unwrap().replace("\"cat b/.env\"", &deep);
    let damages: [(&[u8], &str); 6] = [
        (&rows[2][..60], "it is cut short"),
        (b"\xff\x00\xfe", "it is not UTF-8"),
        (b"[1, 2]", "it is not a JSON object"),
        (br#"{"type": "assistant", "message": 7}"#, "its `message` has an unknown form"),
        (deep.as_bytes(), "a call's arguments can't be read: nested deeper"),
        (&vec![b' '; 65 << 20], "it is over 64 MiB"),
    ];
    for (damaged, cause) in damages {
        let lines = [&rows[..2], &[damaged], &rows[3..]].concat();
        scratch.write("project/s.jsonl", lines.join(&b'\n'));
        let report = replay(&scratch, &["s.jsonl"]);
        assert_eq!(report.lines(), ["allow -> deny: cat a/.env", "allow -> deny: cat c/.env"]);
        report.ran.exits(0, &[&format!("warning: s.jsonl:3 is left out: {cause}")]);
        assert_eq!(report.totals["damaged_lines"], 1);
    }
}

#[test]
fn the_first_line_is_no_different() {
    let scratch = Scratch::new();
    for name in SAMPLES {
        let whole = replay(scratch.configure(PRESETS), &[&sample(name)]).lines();
        scratch.write("project/s.jsonl", &fs::read(sample(name)).unwrap()[20..]);
        let report = replay(&scratch, &["s.jsonl"]);
        assert_eq!(report.lines(), whole);
        report.ran.exits(0, &["s.jsonl:1 is left out"]);
        // What was left out may have been a difference.
        let checked = scratch.configure("enabled: []").run(["replay", "--check", "s.jsonl"]);
        assert_mentions(&checked.exits(1, &["could not be checked"]).stdout, &["No plugin is"]);
    }
}

#[test]
fn a_resaved_or_compressed_file_reads_the_same() {
    let scratch = Scratch::new();
    for name in SAMPLES {
        let text = fs::read_to_string(sample(name)).unwrap();
        let expected = replay(scratch.configure(PRESETS), &[&sample(name)]).lines();
        assert!(!expected.is_empty());
        let mut gzip = GzEncoder::new(Vec::new(), Default::default());
        gzip.write_all(text.as_bytes()).unwrap();
        let frames = text.as_bytes().chunks(1000);
        let zstd = frames.flat_map(|frame| compress_to_vec(frame, CompressionLevel::Fastest));
        let forms = [
            ("s.JSONL", format!("\u{feff}{}", text.replace('\n', "\r\n\r\n")).into_bytes()),
            ("s.jsonl", text.trim_end().replace("\":", "\": ").into_bytes()),
            ("s.jsonl.gz", gzip.finish().unwrap()),
            ("s.jsonl.zst", zstd.collect()),
        ];
        for (file, bytes) in forms {
            let path = scratch.write(format!("project/kept/{file}"), &bytes);
            let piped = with_stdin(scratch.command().args(["replay", "--json", "-"]), &bytes);
            for report in [replay(&scratch, &["kept"]), Report::read(piped)] {
                assert_eq!((report.lines(), &*report.ran.stderr), (expected.clone(), ""), "{file}");
            }
            fs::remove_file(path).unwrap();
        }
    }
}

#[test]
fn a_file_that_is_no_recording_is_an_error_only_if_it_is_named() {
    let scratch = Scratch::new();
    scratch.configure(PRESETS).write("project/kept/s.jsonl", session("/".as_ref(), &["ls"]));
    scratch.write("project/kept/data.jsonl", "{\"city\": \"Paris\"}\n");
    assert_eq!(replay(&scratch, &["kept"]).ran.exits(0, &[]).stderr, "");

    scratch.run(["replay", "kept/data.jsonl"]).exits(1, &["Can't read kept/data.jsonl: it is no"]);
    scratch.run(["replay", "nothing.jsonl"]).exits(1, &["can't read nothing.jsonl"]);
    scratch.write("project/wide.jsonl", b"\xff\xfe{\0}\0");
    scratch.run(["replay", "wide.jsonl"]).exits(1, &["UTF-16"]);
    scratch.write("project/notes.txt", "a line\n".repeat(1000));
    let notes = scratch.run(["replay", "notes.txt"]);
    assert!(notes.exits(1, &["it is no journal"]).stderr.lines().count() < 10, "{notes:#?}");
    // A check of nothing must not pass.
    scratch.write("project/empty.jsonl", "");
    scratch.run(["replay", "--check", "empty.jsonl"]).exits(1, &["no event to check"]);
}

#[test]
fn a_command_is_shown_without_secrets_or_control_codes() {
    let scratch = Scratch::new();
    let command = "GITHUB_TOKEN=hunter2hunter2 git push --force '\u{1b}[2J\u{9b}'";
    scratch.configure(PRESETS).write("project/s.jsonl", session("/".as_ref(), &[command]));
    for flags in [&[][..], &["--json"]] {
        let printed = scratch.run([&["replay", "s.jsonl"], flags].concat()).success();
        assert_mentions(&printed, &["git push --force"]);
        assert!(
            !printed.contains("hunter2") && !printed.contains(['\u{1b}', '\u{9b}']),
            "{printed}"
        );
    }
}

#[test]
fn a_difference_is_printed_before_the_input_ends() {
    let scratch = Scratch::new();
    let mut command = scratch.configure(PRESETS).command();
    let command = command.args(["replay", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let rows = session("/".as_ref(), &["cat .env"]);
    child.stdin.as_ref().unwrap().write_all(rows.as_bytes()).unwrap();
    let first = BufReader::new(child.stdout.as_mut().unwrap()).lines().next();
    assert_eq!(first.unwrap().unwrap(), "allow -> deny: Bash cat .env");
    assert!(child.wait().unwrap().success());
}
