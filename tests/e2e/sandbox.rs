//! A sandboxed plugin reaches only what it is granted, and is believed only within its manifest.
#![cfg(target_os = "linux")]

use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::{UnixDatagram, UnixListener};
use std::path::Path;
use std::process::Command;
use std::{fs, thread};

use praisonai_host::api::prelude::*;
use praisonai_host::config::{Isolation, SandboxGrants};
use praisonai_host::dispatch::DenialKind;
use praisonai_host::testing::Harness;
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use praisonai_tests::server::eventually;
use praisonai_tests::{built, libraries, transcript};

use crate::isolation::{hazard, user_of_hazard};
use crate::sdk::output;

const DENIED: &[&str] = &["Permission denied"];
const NOT_PERMITTED: &[&str] = &["Operation not permitted"];

fn sandboxed(grant: impl FnOnce(&mut SandboxGrants)) -> Harness {
    hazard(Isolation::Sandbox).settings(|settings| grant(&mut settings.sandbox))
}

fn reach(hazard: &Harness, how: &str, target: impl AsRef<Path>) -> Value {
    output(hazard, "reach", json!({ "how": how, "target": target.as_ref() }))
}

#[test]
fn the_manuals_example_runs() {
    transcript::check(&Scratch::new(), "docs/isolation.md");
}

#[test]
fn files_need_a_grant() {
    let scratch = Scratch::new();
    let (file, other) = (scratch.write("data/file", "text"), scratch.write("other", "text"));
    let link = scratch.path("data/link");
    std::os::unix::fs::symlink(&other, &link).unwrap();
    assert_mentions(reach(&sandboxed(|_| ()), "read", &file), DENIED);

    let reader = sandboxed(|grants| grants.read = vec![scratch.path("data")]);
    assert_eq!(reach(&reader, "read", &file), "text");
    assert_mentions(reach(&reader, "read", &link), DENIED);
    assert_mentions(reach(&reader, "write", &file), DENIED);

    let writer = sandboxed(|grants| grants.write = vec![file.clone()]);
    assert_eq!(reach(&writer, "write", &file), "done");
    assert_mentions(reach(&writer, "write", &other), DENIED);
    assert_mentions(reach(&writer, "chmod", &other), NOT_PERMITTED);
    assert_eq!([file, other].map(|it| fs::read_to_string(it).unwrap()), ["written", "text"]);
}

#[test]
fn a_grant_that_leads_nowhere_fails_the_load() {
    let scratch = Scratch::new();
    let hazard = sandboxed(|grants| grants.read = vec![scratch.path("absent")]);
    assert_mentions(hazard.load().unwrap_err(), &["'hazard'", "absent", "can't be reached"]);
}

#[test]
fn the_network_needs_a_grant() {
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let (offline, online) = (sandboxed(|_| ()), sandboxed(|grants| grants.network = true));
    for (how, address) in [("tcp", tcp.local_addr()), ("udp", udp.local_addr())] {
        let address = address.unwrap().to_string();
        assert_mentions(reach(&offline, how, &address), NOT_PERMITTED);
        assert_eq!(reach(&online, how, &address), "done");
    }
    let by_name = format!("localhost:{}", tcp.local_addr().unwrap().port());
    assert_eq!(reach(&online, "tcp", by_name), "done");
}

#[test]
fn grants_without_a_sandbox_get_a_warning() {
    let (hazard, logs) = (hazard(Isolation::Process), Recorder::default());
    logs.logging(|| hazard.settings(|it| it.sandbox.network = true).load().map(drop)).unwrap();
    assert_mentions(logs.take().concat(), &["'hazard'", "Set `isolation: sandbox`"]);
}

#[cfg(target_env = "gnu")]
#[test]
fn the_libraries_on_a_plugins_run_path_come_along() {
    let bytes = fs::read(libraries::newer().library()).unwrap();
    let bytes = libraries::patched(bytes, "libgcc_s.so.1", "libbesid.so.1");
    for (index, folder) in ["plugin", "plugin/lib", "above"].into_iter().enumerate() {
        // The helper stands in for libgcc, and needs a library of its own from yet another folder.
        let (scratch, deep) = (Scratch::new(), format!("{folder}/more/libdeep{index}.so"));
        libraries::from_c(
            &scratch,
            &deep,
            "int deep;",
            &[&format!("-Wl,-soname,libdeep{index}.so")],
        );
        scratch.write("versions", "GCC_3.0 {}; GCC_3.3 {}; GCC_4.2.0 {};");
        let linking = "-Wl,--version-script=versions,--no-as-needed,-rpath,$ORIGIN/more";
        let helper = format!("{folder}/libbesid.so.1");
        libraries::from_c(&scratch, &helper, "", &[linking, "-lgcc_s", &deep]);
        let plugin = scratch.write("plugin/plugin.so", &bytes);
        let load = |isolation| {
            let plugin = Harness::library(&plugin).worker_program(built::binary());
            plugin.settings(|it| it.isolation = isolation).load().map(|it| it.loaded_names())
        };
        assert_eq!(load(Isolation::Sandbox).unwrap(), ["newer"], "{folder}");
        fs::remove_file(scratch.path(deep)).unwrap();
        assert_mentions(load(Isolation::Process).unwrap_err(), &["libdeep"]);
    }
}

/// Makes a worker believe that the kernel's Landlock is no newer than `VERSION`.
#[cfg(target_env = "gnu")]
const OLDER_LANDLOCK: &str = r#"
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <errno.h>
    long syscall(long call, long a, long b, long c, long d, long e, long f) {
        long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
        long result = real(call, a, b, c, d, e, f);
        if (call != 444 || a != 0 || (int)c != 1 || result <= VERSION) return result;
        return VERSION ? VERSION : (errno = ENOSYS, -1);
    }"#;

#[cfg(target_env = "gnu")]
#[test]
fn each_version_of_landlock_keeps_the_same_promises() {
    for version in [0, 1, 2, 3, 5, 6] {
        let scratch = Scratch::new();
        let shim = libraries::from_c(
            &scratch,
            "shim.so",
            OLDER_LANDLOCK,
            &[&format!("-DVERSION={version}")],
        );
        let [read, write, other] = ["read", "write", "other"].map(|it| scratch.write(it, "text"));
        let grants =
            json!({ "read": [read], "write": [write], "processes": true, "env": ["LD_PRELOAD"] });
        scratch.install("hazard");
        scratch.configure(&format!(
            "hazard: {{enabled: true, isolation: sandbox, sandbox: {grants}}}"
        ));
        let reach = |how: &str, target: &Path| {
            let arguments = json!({ "how": how, "target": target }).to_string();
            let mut command = scratch.command();
            Ran::of(command.env("LD_PRELOAD", &shim).args(["plugins", "call", "reach", &arguments]))
        };
        if version == 0 {
            reach("read", &read).exits(1, &["can't enforce the sandbox", "Linux 5.13"]);
            continue;
        }
        let refusal = |since| if version < since { NOT_PERMITTED } else { DENIED };
        for how in ["truncate", "open_truncating", "open_truncating_with_no_access"] {
            for file in [&read, &other] {
                assert_mentions(format!("{:?}", reach(how, file)), refusal(3));
            }
        }
        assert_mentions(format!("{:?}", reach("write", &read)), DENIED);
        assert_mentions(format!("{:?}", reach("run", &other)), DENIED);
        assert_mentions(format!("{:?}", reach("host_signal", &other)), NOT_PERMITTED);
        assert_mentions(reach("run", &read).success(), &["text"]);
        reach("write", &write).success();
        let texts = [read, write, other].map(|it| fs::read_to_string(it).unwrap());
        assert_eq!(texts, ["text", "written", "text"], "version {version}");
    }
}

#[test]
fn no_grant_opens_a_unix_socket() {
    let scratch = Scratch::new();
    let (stream, datagram) = (scratch.path("stream"), scratch.path("datagram"));
    let _bound = (UnixListener::bind(&stream).unwrap(), UnixDatagram::bind(&datagram).unwrap());
    let confined = sandboxed(|it| (it.network, it.write) = (true, vec![scratch.path("")]));
    for (how, socket) in [("unix", &stream), ("unix_pair", &datagram)] {
        assert_eq!(reach(&hazard(Isolation::Process), how, socket), "done");
        assert_mentions(reach(&confined, how, socket), NOT_PERMITTED);
    }
}

#[test]
fn programs_need_a_grant_and_stay_inside() {
    let scratch = Scratch::new();
    let (file, other) = (scratch.write("file", "text"), scratch.write("other", "text"));
    assert_mentions(reach(&sandboxed(|_| ()), "run", &file), NOT_PERMITTED);
    let parent = sandboxed(|it| (it.processes, it.read) = (true, vec![file.clone()]));
    assert_eq!(reach(&parent, "run", &file), "text");
    assert_mentions(reach(&parent, "run", &other), DENIED);
}

#[test]
fn memory_is_capped() {
    let hazard = sandboxed(|grants| grants.memory_mb = 100);
    assert_eq!(reach(&hazard, "allocate", "50"), "done");
    assert_mentions(reach(&hazard, "allocate", "150"), &["out of memory"]);
    assert_eq!(reach(&sandboxed(|_| ()), "allocate", "150"), "done");
}

#[test]
fn a_call_for_which_there_is_no_memory_spares_the_others() {
    let scratch = Scratch::new();
    let hazard = &sandboxed(|it| (it.memory_mb, it.write) = (20, vec![scratch.path("")]));
    let worker = output(hazard, "act", json!({}));
    thread::scope(|threads| {
        let mut held = Vec::new();
        let is_turned_away = (0..8).any(|index| {
            let file = scratch.path(format!("held-{index}"));
            let arguments = json!({ "file": file });
            let tool = threads.spawn(move || hazard.call("hold", arguments));
            eventually("it runs or fails", || file.exists() || tool.is_finished());
            held.push(tool);
            fs::metadata(file).is_err()
        });
        (0..8).for_each(|index| drop(fs::remove_file(scratch.path(format!("held-{index}")))));
        let mut ends = Vec::from_iter(held.into_iter().map(|tool| tool.join().unwrap()));
        assert!(is_turned_away && ends.len() > 1);
        assert_mentions(ends.pop().unwrap().unwrap_err(), &["raise `memory_mb`"]);
        ends.into_iter().for_each(|ran| assert_eq!(ran.unwrap().tool_output, worker));
    });
}

#[test]
fn it_cannot_act_through_other_tools() {
    assert_eq!(reach(&hazard(Isolation::Process), "tool", "act"), "done");
    assert_mentions(reach(&sandboxed(|_| ()), "tool", "act"), &["sandboxed plugin can't call"]);
}

#[test]
fn the_host_is_out_of_reach() {
    // The shell leaves the host a descriptor that its children inherit.
    let succeeds = |settings: &str, how: &str, target: &str| {
        let scratch = user_of_hazard(settings);
        let mut host = Command::new("sh");
        host.args(["-c", r#"exec "$@" 9>inherited"#, "sh"]).arg(built::binary());
        host.args([
            "plugins",
            "call",
            "reach",
            &json!({ "how": how, "target": target }).to_string(),
        ]);
        host.current_dir(scratch.path("project")).env_clear().env("HOME", scratch.path("home"));
        let ran = Ran::of(&mut host);
        assert!(ran.code == 0 || format!("{ran:?}").contains("os error"), "{ran:?}");
        ran.code == 0
    };
    for (how, target) in [("host_signal", ""), ("host_proc", "environ"), ("descriptor", "9")] {
        assert!(succeeds("isolation: process", how, target), "{how}");
        for grants in ["", "processes: true, read: [/proc]"] {
            let settings = format!("isolation: sandbox, sandbox: {{{grants}}}");
            assert!(!succeeds(&settings, how, target), "{how} with {{{grants}}}");
        }
    }
}

fn counted(count: usize, contents: &[u8]) -> Vec<u8> {
    [&u32::try_from(count).unwrap().to_le_bytes(), contents].concat()
}

/// The mishap of sending these bytes.
fn forged(bytes: &[u8]) -> String {
    format!("forge {bytes:?}")
}

/// The mishap of answering with `value`, which is in the form of the wire.
fn forged_answer(value: &[u8]) -> String {
    let body = [&[2, 4][..], &counted(0, b""), value, &counted(0, b"")].concat();
    forged(&counted(body.len(), &body))
}

#[test]
fn forged_replies_deny_the_call_and_harm_nothing() {
    let deep = [[5, 1, 0, 0, 0].repeat(5000), vec![0]].concat();
    for (mishap, words) in [
        (forged(&[255; 4]), "larger than 64 MiB"),
        (forged(&counted(3, b"abc")), "is garbage"),
        (forged(&counted(30, b"abc")), "its worker died"),
        (forged_answer(&deep), "nested deeper"),
        (forged_answer(&[0]), "this hook takes no answer"),
    ] {
        let hazard = sandboxed(|_| ());
        let error = hazard.call("act", json!({ "role": "guard", "mishap": mishap })).unwrap_err();
        assert_eq!(error.denial().unwrap().kind, DenialKind::Failed);
        assert_mentions(error, &[words]);
        let is_back = || hazard.call("act", json!({})).is_ok_and(|ran| !ran.is_error);
        eventually("it is back", is_back);
    }
}

#[test]
fn a_worker_cannot_claim_a_hook_that_its_manifest_lacks() {
    let text = |text: &str| counted(text.len(), text.as_bytes());
    let entries = [("kind", "hook"), ("name", "before_llm"), ("role", "editor")];
    let entries = entries.map(|(key, value)| [text(key), vec![4], text(value)].concat());
    let record = [vec![6], counted(entries.len(), &entries.concat())].concat();
    let records = [text("records"), vec![5], counted(1, &record)].concat();
    let answer = forged_answer(&[vec![6], counted(1, &records)].concat());
    let hazard = sandboxed(|_| ()).options(json!({ "on_init": answer }));
    assert_mentions(hazard.load().unwrap_err(), &["that its manifest lists"]);

    let (ran, is_installed) =
        crate::isolation::add(&format!("isolation: sandbox, on_init: {}", json!(answer)));
    ran.exits(1, &["'hazard' does not register", "that its manifest lists"]);
    assert!(!is_installed);
}
