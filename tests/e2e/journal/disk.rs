//! Many writers, kills, limits and faults of the disk.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, SystemTime};

use praisonai_host::api::prelude::{BeforeTool, Verdict};
use praisonai_host::{FunctionPlugin, PluginManager};
use praisonai_tests::scratch::Scratch;
use serde_json::json;

use super::{
    Json, assert_has, feed, files, finish, folder, guarded, hook, host, id_in, records, run, send,
    shell, start, stored,
};

fn size(scratch: &Scratch) -> u64 {
    files(scratch).iter().map(|file| file.metadata().unwrap().len()).sum()
}

/// Puts a file into the journal's folder that was last written `days` ago.
fn aged(scratch: &Scratch, name: &str, days: u64) -> PathBuf {
    let path = scratch.write(folder(scratch).join(name), "\n");
    let time = SystemTime::now() - Duration::from_secs(days * 86_400);
    File::options().write(true).open(&path).unwrap().set_modified(time).unwrap();
    path
}

#[test]
fn four_hundred_hooks_at_once_lose_no_finished_denial_when_some_are_killed() {
    rlimit::increase_nofile_limit(4096).unwrap();
    // Files of 128 KiB, so that the writers also race to start new ones.
    let scratch = guarded("journal: {max_mb: 1}");
    let command = |number: usize| format!("git push origin {number} {}", "x ".repeat(400));
    let mut hooks = Vec::from_iter(
        (0..400).map(|_| start(scratch.command().args(["hook", "--timeout", "600"]))),
    );
    for number in 0..hooks.len() {
        send(&mut hooks[number], &shell(&command(number)));
        // Each victim has had a different time to work.
        if number % 4 == 3 {
            hooks[number - number / 4 % 20].kill().unwrap();
        }
    }
    let ended = Vec::from_iter(hooks.into_iter().map(finish));

    let records = records(&scratch, &["--denied"]);
    let found =
        records.iter().map(|it| (it["id"].as_str().unwrap(), it["command"].as_str().unwrap()));
    let found: HashSet<_> = found.collect();
    let finished = Vec::from_iter(ended.iter().enumerate().filter(|(_, ran)| ran.code != -1));
    assert!((300..400).contains(&finished.len()), "{} finished", finished.len());
    for (number, ran) in finished {
        let id = id_in(&ran.exits(2, &["Denied by plugin"]).stderr);
        assert!(found.contains(&(id.as_str(), command(number).as_str())), "{number} is missing");
    }
    assert_eq!(found.len(), records.len());
    assert!(files(&scratch).len() > 2);
}

#[test]
fn many_writers_keep_it_within_its_size_and_lose_only_the_oldest() {
    let scratch = guarded("journal: {max_mb: 1}");
    let (writers, each, padding) = (16, 70, "x ".repeat(800));
    std::thread::scope(|threads| {
        for writer in 0..writers {
            let (host, padding) = (host(&scratch, []), &padding);
            threads.spawn(move || {
                for number in 0..each {
                    id_in(
                        run(&host, &format!("git push {writer} {number} {padding}")).unwrap_err(),
                    );
                }
            });
        }
    });
    // A writer that went on without the lock may pass a file's size by its one record.
    assert!((700 << 10..=(1 << 20) + (32 << 10)).contains(&size(&scratch)), "{}", size(&scratch));
    let mut kept = vec![Vec::new(); writers];
    for line in stored(&scratch).lines() {
        let record: Json = line.parse().unwrap();
        let mut words =
            record["command"].as_str().unwrap().split(' ').skip(2).map(str::parse::<usize>);
        kept[words.next().unwrap().unwrap()].push(words.next().unwrap().unwrap());
    }
    for numbers in kept {
        assert_eq!(numbers, Vec::from_iter(each - numbers.len()..each));
    }
}

#[test]
fn old_files_are_removed_and_others_are_left_alone() {
    let scratch = guarded("journal: {keep_days: 7}");
    let aged = |name, days| aged(&scratch, name, days);
    let old = aged("2020-01-01.0001.jsonl", 8);
    let kept = [aged("2020-01-03.0001.jsonl", 6), aged("notes.jsonl", 99), aged("lost-and-1", 99)];
    hook(&scratch, &shell("git push")).exits(2, &["(record "]);
    assert!(!old.exists() && kept.iter().all(|path| path.exists()));
    assert_eq!(records(&scratch, &[]).len(), 1);
}

#[test]
fn a_writer_without_the_users_config_does_not_shorten_the_journal() {
    let scratch = guarded("journal: {keep_days: 365}");
    let kept = aged(&scratch, "2020-01-01.0001.jsonl", 100);
    let application = PluginManager::builder().environment(scratch.environment());
    let application = application.without_config().journal(true).build();
    application
        .register(FunctionPlugin::new("wall").hook(|_: &BeforeTool| Verdict::deny("no")))
        .unwrap();
    id_in(run(&application, "ls").unwrap_err());
    scratch.configure("journal: {keep_days: 365}\nenabled: [");
    hook(&scratch, &shell("ls")).exits(2, &["(record "]);
    assert!(kept.exists());
}

#[test]
fn only_the_owner_can_read_it_and_it_comes_back_if_removed() {
    let scratch = guarded("");
    let host = host(&scratch, []);
    run(&host, "git push 1").unwrap_err();
    fs::remove_dir_all(folder(&scratch)).unwrap();
    run(&host, "git push 2").unwrap_err();
    assert_has(&records(&scratch, &[])[0], json!({"command": "git push 2"}));
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&folder(&scratch)), mode(&files(&scratch)[0])), (0o700, 0o600));

    fs::set_permissions(&files(&scratch)[0], fs::Permissions::from_mode(0o644)).unwrap();
    hook(&scratch, &shell("git push 3")).exits(2, &["(record "]);
    assert_eq!(mode(&files(&scratch)[0]), 0o600);
}

#[test]
fn a_torn_record_costs_no_other_even_while_the_lock_is_held() {
    let scratch = guarded("");
    let deny = |command| id_in(hook(&scratch, &shell(command)).stderr);
    let first = deny("git push 1");
    let mut file = File::options().append(true).open(&files(&scratch)[0]).unwrap();
    file.write_all(br#"{"v":1,"time":"20"#).unwrap();
    let second = deny("git push 2");
    assert!(stored(&scratch).lines().last().unwrap().parse::<Json>().is_ok());
    file.lock().unwrap();
    file.write_all(b"{\"v\":1,\"reason\":\"\xc3").unwrap();
    let third = deny("git push 3");

    let ids = Vec::from_iter(records(&scratch, &[]).iter().map(|it| it["id"].clone()));
    assert_eq!(ids, [first, second, third]);
    scratch.run(["log"]).exits(0, &["Line 2 of", "not a whole record"]);
}

/// The next record is written, and tells of the gap.
#[track_caller]
fn assert_recovers(scratch: &Scratch, lost: u64) {
    hook(scratch, &shell("git push")).exits(2, &["(record "]);
    assert_has(&records(scratch, &[]).pop().unwrap(), json!({"hook": "journal", "count": lost}));
    let table = scratch.run(["log"]);
    assert!(table.stderr.is_empty() && table.stdout.contains("  lost  "), "{table:?}");
}

#[test]
fn a_file_that_can_grow_no_more_changes_no_decision_and_the_loss_is_reported() {
    let scratch = guarded("");
    hook(&scratch, &shell(&format!("git push {}", "x ".repeat(900)))).exits(2, &["(record "]);
    let before = stored(&scratch);
    for _ in 0..3 {
        let (mut limited, ours) = (Command::new("sh"), scratch.command());
        limited.env_clear().envs(ours.get_envs().filter_map(|(name, value)| Some((name, value?))));
        limited.args(["-c", r#"ulimit -f 2; exec "$0" hook"#]).arg(ours.get_program());
        let ran = feed(limited.current_dir(scratch.path("project")), &shell("git push"));
        assert!(!ran.exits(2, &["Denied by plugin"]).stderr.contains("(record"), "{ran:?}");
    }
    assert_eq!(stored(&scratch), before);
    scratch.run(["log"]).exits(0, &["3 record(s) were lost"]);
    scratch.run(["status"]).exits(0, &["3 record(s) were lost"]);
    assert_recovers(&scratch, 3);
}

#[test]
fn a_folder_that_cannot_be_written_changes_no_decision_and_the_loss_is_reported() {
    let scratch = guarded("");
    scratch.write(folder(&scratch), "a file in the way");
    hook(&scratch, &shell("ls")).success();
    hook(&scratch, &shell("git push")).exits(2, &["Denied by plugin"]);
    scratch
        .run([
            "plugins",
            "emit",
            "before_tool",
            r#"{"tool_name": "Bash", "tool_input": {"command": "git push"}}"#,
        ])
        .exits(3, &["Records are being lost"]);
    scratch.run(["log"]).exits(1, &["2 record(s) were lost", "can't read the journal"]);
    fs::remove_file(folder(&scratch)).unwrap();
    assert_recovers(&scratch, 2);
}

#[cfg(target_os = "linux")]
mod real {
    use praisonai_tests::scratch::Ran;
    use praisonai_tests::transcript;

    use super::{Json, guarded, shell};

    /// The disk is 8 KiB of memory, in a namespace of the test's own.
    #[test]
    #[ignore = "needs user namespaces"]
    fn a_full_disk_tears_no_record_and_changes_no_decision() {
        let scratch = guarded("");
        scratch
            .write("project/event", shell(&format!("git push {}", "x ".repeat(900))).to_string());
        let script = r#"J=~/.praisonai/journal; mkdir $J && mount -t tmpfs -o size=8k none $J || exit
        for try in 1 2 3 4 5; do praisonai hook < event 2> /dev/null; test $? = 2 || exit 1; done
        praisonai log > /dev/null; cat $J/*.jsonl"#;
        scratch.write("project/script", script);
        let ran = Ran::of(&mut transcript::shell(&scratch, "unshare -rm sh script"));
        let lines = ran.exits(0, &["2 record(s) were lost"]).stdout.split_inclusive('\n');
        assert_eq!(Vec::from_iter(lines.map(|line| line.parse::<Json>().is_ok())), [true; 3]);
    }
}
