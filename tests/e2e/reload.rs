//! Live reload, as a client of a running `praisonai mcp` sees it.

use std::fs;
use std::sync::mpsc;
use std::time::Duration;

use praisonai_host::{Follow, PluginManager};
use praisonai_tests::built;
use praisonai_tests::libraries::patched;
use praisonai_tests::mcp_client::McpClient;
use praisonai_tests::scratch::{Scratch, assert_mentions};
use praisonai_tests::server::eventually;

const FORBIDDEN: &str = r#"{"text": "/etc/passwd"}"#;
const CONFIG: &str = "home/.praisonai/config.yaml";
/// Several of the host's looks, for showing that something does not happen.
const A_WHILE: Duration = Duration::from_millis(500);

pub fn host(scratch: &Scratch, flags: &[&str]) -> McpClient {
    McpClient::start(scratch.command().arg("mcp").args(flags))
}

/// These libraries, all enabled, with `desk` keeping a journal.
pub fn furnished(libraries: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    libraries.iter().for_each(|library| drop(scratch.install(library)));
    scratch.configure(&format!("enabled: true\ndesk: {{journal: {:?}}}", scratch.path("journal")));
    scratch
}

pub fn journal(scratch: &Scratch) -> Vec<String> {
    fs::read_to_string(scratch.path("journal")).unwrap().lines().map(String::from).collect()
}

/// Writes over `desk` in place, as `cp` does.
fn publish(scratch: &Scratch, edition: char) {
    let bytes = fs::read(built::library("desk")).unwrap();
    let path = scratch.user_plugins().join(built::library_file("desk"));
    scratch.write(path, patched(bytes, "edition-1", &format!("edition-{edition}")));
}

/// Asks for a reload without the command, which would load the plugins itself.
fn request(scratch: &Scratch) {
    let manager = PluginManager::builder().environment(scratch.environment()).build();
    assert!(manager.request_reload().unwrap());
}

fn await_tool(host: &mut McpClient, tool: &str, is_offered: bool) {
    eventually(&format!("{tool} is offered: {is_offered}"), || host.offers(tool) == is_offered);
}

fn await_edition(host: &mut McpClient, edition: &str) {
    eventually(edition, || host.call("which", "{}").is_ok_and(|it| it == edition));
}

#[test]
fn the_command_brings_every_kind_of_change_to_every_running_host() {
    let scratch = furnished(&["probe"]);
    let mut hosts = [host(&scratch, &[]), host(&scratch, &[])];
    let mut reload = |tool: &str, expected: Option<&str>| {
        scratch.run(["plugins", "reload"]).success();
        for host in &mut hosts {
            host.await_reload();
            assert_eq!(host.call(tool, "{}").ok().as_deref(), expected);
        }
    };
    let desk = scratch.install("desk");
    reload("which", Some("edition-1"));
    publish(&scratch, '2');
    reload("which", Some("edition-2"));
    scratch.configure("enabled: [probe]");
    reload("which", None);
    scratch.configure("enabled: true");
    reload("which", Some("edition-2"));
    fs::remove_file(desk).unwrap();
    reload("which", None);
    assert_mentions(hosts[0].log(), &["Reloaded plugins: 2 running"]);
}

#[test]
fn the_command_counts_what_it_loaded_and_fails_as_a_host_would() {
    let scratch = Scratch::new();
    let ran = scratch.run(["plugins", "reload"]);
    ran.exits(0, &["No single-file plugins were loaded", "PRAISONAI_ALLOW_PLUGIN_DISCOVERY"]);
    assert_eq!(ran.stdout, "Reloaded plugins: 0 single-file, 0 entry-point, 0 hook(s) wired\n");

    scratch.install("rewriter");
    scratch.configure(&format!(
        "enabled: [rewriter, path_guard]\ndirectories: [{:?}]",
        built::examples()
    ));
    let ran = scratch.run(["plugins", "reload"]);
    assert_eq!(ran.stderr, "");
    assert_eq!(ran.stdout, "Reloaded plugins: 1 single-file, 1 entry-point, 2 hook(s) wired\n");

    scratch.configure("enabled: [absent]");
    scratch.run(["plugins", "reload"]).exits(1, &["'absent' is enabled, but was not found"]);
}

#[test]
fn without_watch_a_change_waits_for_the_command() {
    let scratch = furnished(&[]);
    let mut host = host(&scratch, &[]);
    scratch.install("desk");
    std::thread::sleep(A_WHILE);
    assert!(!host.offers("which"));
    request(&scratch);
    await_tool(&mut host, "which", true);
}

#[test]
fn watching_sees_new_folders_renames_and_removals() {
    let scratch = Scratch::new();
    fs::remove_dir_all(scratch.path("home/.praisonai")).unwrap();
    let mut host = host(&scratch, &["--watch"]);
    scratch.configure("enabled: true\ndirectories: [later/still]");
    host.await_reload();
    let folder = scratch.path("home/.praisonai/later/still");
    scratch.install_into(&folder, "desk");
    await_tool(&mut host, "which", true);

    let draft = scratch.write("home/.praisonai/.config.swp", "plugins: {enabled: [probe]}");
    scratch.install("probe");
    fs::rename(draft, scratch.path(CONFIG)).unwrap();
    await_tool(&mut host, "which", false);
    assert!(host.offers("echo"));
}

#[cfg(unix)]
#[test]
fn watching_follows_a_linked_plugin_and_survives_a_loop() {
    let scratch = furnished(&[]);
    let built = scratch.install_into(&scratch.path("build"), "desk");
    let link = std::os::unix::fs::symlink;
    link(built.clone(), scratch.user_plugins().join("libdesk.so")).unwrap();
    link(scratch.user_plugins(), scratch.user_plugins().join("loop")).unwrap();
    let mut host = host(&scratch, &["--watch"]);
    fs::write(&built, patched(fs::read(&built).unwrap(), "edition-1", "edition-2")).unwrap();
    await_edition(&mut host, "edition-2");
}

#[test]
fn unchanged_plugins_keep_their_state_even_when_copied_again() {
    let scratch = furnished(&["probe", "desk"]);
    let mut host = host(&scratch, &[]);
    assert_eq!(host.call("count", "{}").unwrap(), "1");
    scratch.install("probe");
    publish(&scratch, '2');
    request(&scratch);
    await_edition(&mut host, "edition-2");
    assert_eq!(host.call("count", "{}").unwrap(), "2");

    scratch.configure("enabled: true\nprobe: {greeting: Hi}");
    request(&scratch);
    eventually("new options restart it", || host.call("count", "{}").unwrap() == "1");
}

#[test]
fn a_call_in_flight_finishes_on_the_old_set_which_then_shuts_down() {
    let scratch = furnished(&["desk"]);
    let mut host = host(&scratch, &["--watch"]);
    let slow = host.send_call("wait", &format!(r#"{{"until": {:?}}}"#, scratch.path("go")));
    eventually("it waits", || journal(&scratch).len() == 2);
    publish(&scratch, '2');
    await_edition(&mut host, "edition-2");
    scratch.write("go", "");
    assert_eq!(host.outcome(slow).unwrap(), "edition-1");
    let expected = ["init edition-1", "waiting edition-1", "init edition-2", "waited edition-1"];
    assert_eq!(journal(&scratch), [&expected[..], &["shutdown edition-1"]].concat());
}

#[test]
fn at_no_instant_is_a_hook_missing_or_doubled() {
    let scratch = furnished(&["probe", "desk", "path_guard"]);
    let mut host = host(&scratch, &["--watch"]);
    for edition in '2'..='7' {
        publish(&scratch, edition);
        scratch.install("path_guard");
        request(&scratch);
        while host.call("which", "{}").unwrap() != format!("edition-{edition}") {
            let (marked, forbidden) = (r#"{"text": "mark"}"#, FORBIDDEN);
            let ids = [marked, forbidden, marked, forbidden].map(|it| host.send_call("echo", it));
            for pair in ids.chunks(2) {
                assert_eq!(host.outcome(pair[0]).unwrap(), "mark+");
                assert_mentions(host.outcome(pair[1]).unwrap_err(), &["path_guard"]);
            }
        }
    }
}

#[test]
fn a_bad_change_leaves_the_last_good_set_running_and_says_so() {
    let scratch = furnished(&["probe", "desk", "path_guard"]);
    let mut host = host(&scratch, &["--watch"]);
    let mut still_runs = |said: &str| {
        host.await_log(said);
        assert_mentions(host.call("echo", FORBIDDEN).unwrap_err(), &["path_guard"]);
        assert_eq!(host.call("which", "{}").unwrap(), "edition-1");
    };
    publish(&scratch, 'X');
    still_runs("The reload failed, and changed nothing. Plugin 'desk'");
    publish(&scratch, '1');

    let guard = scratch.install("path_guard");
    let whole = fs::read(&guard).unwrap();
    fs::write(&guard, &whole[..whole.len() / 2]).unwrap();
    still_runs(&built::library_file("path_guard"));
    fs::write(&guard, whole).unwrap();

    scratch.write(CONFIG, "");
    still_runs("config.yaml is empty");
    scratch.write(CONFIG, "plugins: [");
    still_runs("config.yaml, line 1");

    scratch.configure("enabled: [probe]");
    await_tool(&mut host, "which", false);
    assert_eq!(host.call("echo", FORBIDDEN).unwrap(), "/etc/passwd");
}

#[test]
fn a_package_whose_manifest_breaks_keeps_running() {
    let scratch = furnished(&[]);
    let folder = scratch.user_plugins().join("tools");
    scratch.install_into(&folder, "calculator");
    let manifest = "[package]\nname = \"tools\"\nversion = \"1.0.0\"\n\
                    [entry-points.\"praisonai.plugins\"]\nsums = \"calculator\"\nunbuilt = \"absent\"\n";
    let path = scratch.write(folder.join("praisonai-plugin.toml"), manifest);
    let mut host = host(&scratch, &["--watch"]);
    request(&scratch);
    host.await_reload();
    fs::write(path, &manifest[..20]).unwrap();
    host.await_log("The reload failed");
    assert!(host.offers("calculate"));
}

#[test]
fn trust_is_checked_again_each_time() {
    let scratch = furnished(&["probe"]);
    scratch.install_into(&scratch.project_plugins(), "desk");
    let mut host = host(&scratch, &["--watch"]);
    assert!(!host.offers("which"));
    praisonai_host::config::trust(&scratch.environment()).unwrap();
    await_tool(&mut host, "which", true);
    praisonai_host::config::untrust(&scratch.environment()).unwrap();
    await_tool(&mut host, "which", false);
    assert!(host.offers("echo"));
}

#[test]
fn withdrawn_trust_takes_effect_whatever_else_fails() {
    for broken in ["plugins: {enabled: [absent]}", "plugins: ["] {
        let scratch = furnished(&["probe"]);
        scratch.install_into(&scratch.project_plugins(), "desk");
        praisonai_host::config::trust(&scratch.environment()).unwrap();
        let mut host = host(&scratch, &[]);
        praisonai_host::config::untrust(&scratch.environment()).unwrap();
        scratch.write(CONFIG, broken);
        assert_eq!(scratch.run(["plugins", "reload"]).code, 1);
        host.await_reload();
        host.await_log("is no longer trusted");
        assert_eq!(journal(&scratch), ["init edition-1", "shutdown edition-1"]);
        for tool in ["which", "count"] {
            assert_mentions(host.call(tool, "{}").unwrap_err(), &["Denied", "no longer trusted"]);
        }

        scratch.configure("enabled: true");
        request(&scratch);
        await_tool(&mut host, "count", true);
        assert!(!host.offers("which"));
    }
}

#[test]
fn pure_mode_writes_nothing_and_loads_nothing() {
    let scratch = furnished(&["desk"]);
    let files = || fs::read_dir(scratch.path("home/.praisonai")).unwrap().count();
    let before = files();
    let mut host = host(&scratch, &["--pure", "--watch"]);
    scratch.run(["plugins", "reload", "--pure"]).exits(0, &["were not told"]);
    scratch.configure("enabled: [desk]");
    host.await_reload();
    assert!(!host.offers("which"));
    assert_eq!(files(), before);
}

#[test]
fn an_application_follows_with_one_line_until_it_shuts_down() {
    let scratch = furnished(&[]);
    let manager = PluginManager::builder().environment(scratch.environment()).build();
    let (heard, reloads) = mpsc::channel();
    manager.on_reload(move |result| heard.send(result.as_ref().unwrap().loaded_names()).unwrap());
    manager.follow(Follow::Requests).unwrap();
    scratch.install("probe");
    scratch.run(["plugins", "reload"]).success();
    assert_eq!(reloads.recv().unwrap(), ["probe"]);

    manager.shutdown().unwrap();
    request(&scratch);
    assert_eq!(reloads.recv_timeout(A_WHILE), Err(mpsc::RecvTimeoutError::Timeout));
    drop(manager);
    assert_eq!(reloads.recv(), Err(mpsc::RecvError));
}

#[cfg(target_os = "linux")]
#[test]
fn reloading_up_to_the_descriptor_limit_is_an_error_and_the_host_serves_on() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};

    let scratch = furnished(&["calculator"]);
    let mut host = host(&scratch, &[]);
    let open = fs::read_dir(format!("/proc/{}/fd", host.pid())).unwrap().count() as u64;
    let limit = Rlimit { current: Some(open + 5), maximum: Some(open + 5) };
    prlimit(Pid::from_raw(host.pid().cast_signed()), Resource::Nofile, limit).unwrap();
    scratch.install("probe");
    let greeted = (1..=20).take_while(|round| {
        scratch.configure(&format!("enabled: true\nprobe: {{greeting: v{round}}}"));
        request(&scratch);
        eventually("it answers", || host.log().lines().count() >= *round);
        !host.log().contains("failed")
    });
    let last_good = greeted.last().unwrap();
    assert_mentions(host.log(), &["too many files are open", "ulimit -n"]);
    assert_eq!(host.call("greet", r#"{"name": "x"}"#).unwrap(), format!("v{last_good} x!"));
}

#[cfg(unix)]
#[test]
fn the_manual_is_true() {
    let scratch = Scratch::new();
    scratch.install("calculator");
    scratch.install("path_guard");
    praisonai_tests::transcript::check(&scratch, "docs/reload.md");
}
