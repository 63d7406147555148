//! Archives from a web server that misbehaves.

use std::io::{Read, Write};
use std::process::Stdio;
use std::time::Duration;

use praisonai_host::PluginManager;
use praisonai_host::install::{Installer, Source};
use praisonai_host_download::Https;
use praisonai_tests::file_server::FileServer;
use praisonai_tests::scratch::assert_mentions;
use praisonai_tests::server::eventually;

use super::*;

/// Sends the start of a file, and then waits until the client has gone.
fn stalling() -> FileServer {
    FileServer::answering(|_, client| {
        FileServer::send_head("200 OK\r\ncontent-length: 1000", client)?;
        client.write_all(b"start")?;
        client.read(&mut [0]).map(drop)
    })
}

#[test]
fn a_redirect_is_followed_and_a_password_stays_with_its_own_server() {
    let scratch = user();
    gate::keygen(&scratch, "ada");
    gate::publish(&scratch, "1.0.0", "ada");
    let store = FileServer::of(scratch.path("project/site"));
    let to = store.url("");
    let front = FileServer::answering(move |path, client| {
        FileServer::send_head(&format!("302 Found\r\nlocation: {to}{}", &path[1..]), client)
    });
    let url = front.url("gate.tar.gz?v=1");
    let ran =
        plugins(&scratch, &format!("add '{}' --key ada.pub", url.replace("//", "//me:sesame@")));
    assert!(!format!("{ran:?}{}", lock(&scratch)).contains("sesame"), "{ran:?}");
    ran.success();
    assert_eq!(lock(&scratch)["plugins"]["gate"]["source"]["url"], url);
    assert_mentions(
        &front.requests()[1],
        &["GET /gate.tar.gz.minisig?v=1 ", "authorization: Basic"],
    );
    assert!(store.requests().iter().all(|head| !head.contains("authorization")));
}

#[test]
fn plain_http_leaves_this_machine_neither_at_first_nor_after_a_redirect() {
    let scratch = user();
    let server = FileServer::answering(|path, client| {
        let to = if path == "/ftp.tar.gz" { "ftp://127.0.0.1" } else { "http://plugins.invalid" };
        FileServer::send_head(&format!("301 Moved\r\nlocation: {to}/gate.tar.gz"), client)
    });
    // Were the rule broken, the request would reach this proxy and no other host.
    let proxy = FileServer::of(scratch.path("none"));
    for url in [
        "http://plugins.invalid/gate.tar.gz".into(),
        "http://127.0.0.1.plugins.invalid/gate.tar.gz".into(),
        server.url("gate.tar.gz"),
        server.url("ftp.tar.gz"),
    ] {
        let mut add = scratch.command();
        add.args(["plugins", "add", &url]).env("ALL_PROXY", proxy.url(""));
        Ran::of(&mut add).exits(1, &["is not HTTPS"]);
    }
    assert_eq!((server.requests().len(), proxy.requests().len()), (2, 0));
}

#[test]
fn each_failure_of_a_server_is_named() {
    let scratch = user();
    let archive = gate::publish(&scratch, "1.0.0", "");
    let server = FileServer::answering(move |path, client| match path {
        "/loop.tar.gz" => FileServer::send_head("307 Again\r\nlocation: /loop.tar.gz", client),
        "/huge.tar.gz" => FileServer::send_head("200 OK\r\ncontent-length: 600000000", client),
        "/cut.tar.gz" => FileServer::send_head("200 OK\r\ncontent-length: 9", client),
        "/none.tar.gz" => FileServer::send_head("404 Not Found", client),
        "/down.tar.gz" | "/flaky.tar.gz.minisig" => FileServer::send_head("503 Busy", client),
        "/endless.tar.gz.minisig" => {
            FileServer::send_head("200 OK", client)?;
            loop {
                client.write_all(&[b'x'; 4096])?;
            }
        }
        _ => FileServer::send_file(archive.clone(), client),
    });
    for (file, cause) in [
        ("loop", "redirects more than 10 times"),
        ("huge", "longer than the limit of 536870912"),
        ("cut", "can't download cut.tar.gz"),
        ("none", "the server has no such file"),
        ("down", "the server answered 503"),
        // A signature that can't be fetched must not make a signed archive pass for an unsigned one.
        ("flaky", "can't download flaky.tar.gz.minisig"),
        ("endless", "longer than the limit of 65536"),
    ] {
        refuses(&scratch, &format!("add {}.tar.gz", server.url(file)), &[cause]);
    }
}

#[test]
fn a_server_that_stalls_is_given_up() {
    let (scratch, server) = (user(), stalling());
    let manager = PluginManager::builder().environment(scratch.environment()).build();
    let source = Source::parse(&server.url("a.tar.gz"), &scratch.environment()).unwrap();
    let (short, long) = (Duration::from_millis(50), Duration::from_secs(600));
    for (idle_timeout, total_timeout, cause) in
        [(short, long, "sent nothing for 50ms"), (long, short, "took longer than 50ms")]
    {
        let https = Https { idle_timeout, total_timeout };
        let error = Installer::new(&manager).downloader(&https).fetch(&source).unwrap_err();
        assert_mentions(error, &[cause]);
    }
    assert_mentions(Installer::new(&manager).fetch(&source).unwrap_err(), &["can't download"]);
}

#[test]
fn what_a_killed_download_left_is_removed_by_the_next_command() {
    let (scratch, server) = (user(), stalling());
    let temp = scratch.path("temp");
    fs::create_dir(&temp).unwrap();
    let add = |source: &str| {
        let mut add = scratch.command();
        add.args(["plugins", "add", source]).env("TMPDIR", &temp).stderr(Stdio::null());
        add
    };
    bundle(&scratch, "project/kit", "kit", "");
    let mut child = add(&server.url("a.tar.gz")).spawn().unwrap();
    eventually("it downloads", || !server.requests().is_empty());
    Ran::of(&mut add("kit")).success();
    assert_eq!(names_in(&temp).len(), 1, "the folder of a live process stays");
    child.kill().unwrap();
    child.wait().unwrap();
    Ran::of(&mut add("kit")).success();
    assert_eq!(names_in(&temp), [""; 0]);
    assert_eq!(names_in(&scratch.user_plugins()), ["kit"]);
}
