//! Archives against the real `minisign`, a real HTTPS server, and builds from nothing.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use praisonai_tests::server::{Server, free_port};
use praisonai_tests::{built, tools, transcript};

fn sh(scratch: &Scratch, line: &str) -> Ran {
    Ran::of(&mut transcript::shell(scratch, line))
}

fn pack(scratch: &Scratch, flags: &str) {
    let library = built::library("path_guard");
    let pack = format!("praisonai plugins pack {library:?} -o guard.tar.gz {flags}");
    sh(scratch, &format!("PRAISONAI_SIGN_PASSWORD=sesame {pack}")).success();
}

#[test]
#[ignore = "installs minisign"]
fn minisign_and_we_read_each_others_keys_and_signatures() {
    let scratch = Scratch::new();
    let minisign = |line: &str| {
        let mut command = tools::program("minisign", "minisign");
        command.args(line.split(' ')).current_dir(scratch.path("project"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(b"sesame\nsesame\n");
        child.wait().unwrap().success()
    };
    sh(&scratch, "PRAISONAI_SIGN_PASSWORD=sesame praisonai plugins keygen ours").success();
    sh(&scratch, "praisonai plugins keygen ours-open --no-password").success();
    assert!(minisign("-G -p theirs.pub -s theirs.key"));
    assert!(minisign("-G -W -p theirs-open.pub -s theirs-open.key"));

    for key in ["ours", "ours-open", "theirs", "theirs-open"] {
        pack(&scratch, &format!("--sign {key}.key"));
        assert!(minisign(&format!("-V -m guard.tar.gz -p {key}.pub")), "{key}");

        assert!(minisign(&format!("-S -m guard.tar.gz -s {key}.key")), "{key}");
        sh(&scratch, "praisonai plugins add guard.tar.gz").exits(1, &["--key"]);
        sh(&scratch, &format!("praisonai plugins add guard.tar.gz --key {key}.pub")).success();
        sh(&scratch, "praisonai plugins add -U path_guard").success();
        sh(&scratch, "praisonai plugins info path_guard --load").success();
        sh(&scratch, "praisonai plugins remove path_guard --force").success();
    }
    sh(&scratch, "echo >> guard.tar.gz").success();
    assert!(!minisign("-V -m guard.tar.gz -p theirs-open.pub"));
}

#[test]
#[ignore = "installs nginx and openssl"]
fn https_needs_a_trusted_certificate_and_never_falls_back_to_http() {
    let scratch = Scratch::new();
    pack(&scratch, "");
    let (dir, port) = (scratch.path("project"), free_port());
    let request = "req -x509 -newkey rsa:2048 -nodes -keyout tls.key -out tls.pem -subj /CN=test \
                   -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    let mut openssl = tools::program("openssl", "openssl");
    Ran::of(openssl.args(request.split(' ')).current_dir(&dir)).success();
    let temp: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path temp;"))
        .concat();
    let config = format!(
        "daemon off; master_process off; pid nginx.pid; events {{}} http {{ {temp} access_log off;
         server {{ listen 127.0.0.1:{port} ssl; ssl_certificate tls.pem; ssl_certificate_key tls.key;
         root .; location = /plain.tar.gz {{ return 302 http://127.0.0.1:{port}/guard.tar.gz; }} }} }}"
    );
    let mut nginx = tools::program("nginx", "nginx");
    nginx
        .args(["-e", "stderr", "-p"])
        .arg(&dir)
        .arg("-c")
        .arg(scratch.write("project/nginx.conf", config));
    let _server = Server::start(&mut nginx, port);

    let add = |file: &str| format!("praisonai plugins add https://127.0.0.1:{port}/{file}.tar.gz");
    sh(&scratch, &add("guard")).exits(1, &["certificate"]);
    sh(&scratch, &format!("SSL_CERT_FILE=tls.pem {}", add("plain"))).exits(1, &["is not HTTPS"]);
    sh(&scratch, &format!("SSL_CERT_FILE=tls.pem {}", add("guard"))).exits(0, &["(100%)"]);
}

/// Two authors with their own folders, caches and umasks each build from nothing.
fn check_reproducible(create: &str, source: &str) -> Scratch {
    let authors = [Scratch::new(), Scratch::new()];
    let archives =
        authors.iter().zip([("a", "022"), ("b/c", "077")]).map(|(scratch, (dir, umask))| {
            let line = format!(
                "umask {umask}; mkdir -p {dir}; cd {dir}; export XDG_CACHE_HOME=$PWD/cache; \
             praisonai plugins create hello --with-hook {create} && \
             praisonai plugins pack {source} -o ~/hello.tar.gz"
            );
            assert_mentions(sh(scratch, &line).success(), &["Packed hello 1.0.0"]);
            fs::read(scratch.path("home/hello.tar.gz")).unwrap()
        });
    let archives: Vec<_> = archives.collect();
    assert!(archives[0] == archives[1]);

    let [scratch, _] = authors;
    sh(&scratch, "praisonai plugins add ~/hello.tar.gz && praisonai plugins enable hello")
        .success();
    let greeted = sh(&scratch, r#"praisonai plugins call greet_hello '{"name": "Ada"}'"#);
    assert_eq!(greeted.success(), "Hello, Ada!\n");
    let mut search = Command::new("grep");
    search.args(["-cF", "-e", ".cargo/registry", "-e"]).arg(scratch.path(""));
    assert_eq!(Ran::of(search.arg(scratch.user_plugins().join("hello/libhello.so"))).stdout, "0\n");
    scratch
}

#[test]
#[ignore = "builds the SDK twice"]
fn a_single_file_packs_to_the_same_bytes_anywhere() {
    let scratch = check_reproducible("-o hello.rs", "hello.rs");
    let line =
        "XDG_CACHE_HOME=$PWD/a/cache praisonai plugins pack a/hello.rs --target nonsense -o x.tgz";
    sh(&scratch, line).exits(1, &["nonsense"]);
}

#[test]
#[ignore = "builds the SDK three times"]
fn a_crate_packs_to_the_same_bytes_anywhere_and_is_held_to_its_guards() {
    let scratch = check_reproducible("--crate", "hello");
    let add =
        "CARGO_PROFILE_RELEASE_OPT_LEVEL=0 XDG_CACHE_HOME=$PWD/a/cache praisonai plugins add -U";
    sh(&scratch, &format!("praisonai plugins remove hello -f && {add} ./a/hello")).success();
    sh(&scratch, "sed -i '/^#\\[hook/d' a/hello/src/lib.rs").success();
    sh(&scratch, add).exits(1, &["guard", "is gone", "--yes"]);
}
