//! The binary, with 512 MiB of memory and 30 seconds of CPU time.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use flate2::Compression;
use flate2::write::GzEncoder;
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use praisonai_tests::server::{Server, free_port};
use praisonai_tests::transcript;

/// For the commands that need a model, and are refused before they ask it.
static MODEL: LazyLock<ModelServer> = LazyLock::new(|| ModelServer::start([]));

pub const CAPS: &str = "ulimit -d 524288 && ulimit -t 30";

/// The arguments are read by a shell. The wall clock is there only to end a hang.
pub fn capped(scratch: &Scratch, arguments: &str) -> Command {
    let mut command =
        transcript::shell(scratch, &format!("{CAPS} && timeout 180 praisonai {arguments}"));
    command.envs(MODEL.variables());
    command
}

#[track_caller]
pub fn says(command: &mut Command, code: i32, phrases: &[&str]) {
    let ran = Ran::of(command);
    let said = format!("{}{}", ran.stdout, ran.stderr);
    let is_clear = said.len() < 20_000 && phrases.iter().all(|phrase| said.contains(phrase));
    let line = command.get_args().last();
    assert!(ran.code == code && is_clear, "{line:?}: {phrases:?}, exit {}: {said:.900}", ran.code);
}

#[derive(Clone, Copy)]
enum Bad {
    /// 64 GiB, and sparse.
    Huge,
    Fifo,
    /// A link to `/dev/zero`.
    Device,
    /// This text, and then 100,000 open brackets.
    Deep(&'static str),
    /// TOML with 78 tables inside each other, each under a key of 79 parts.
    Dotted,
}

impl Bad {
    fn put(self, path: &Path) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        match self {
            Self::Huge => File::create(path).unwrap().set_len(64 << 30).unwrap(),
            Self::Fifo => drop(Ran::of(Command::new("mkfifo").arg(path)).success()),
            Self::Device => std::os::unix::fs::symlink("/dev/zero", path).unwrap(),
            Self::Deep(start) => fs::write(path, start.to_owned() + &"[".repeat(100_000)).unwrap(),
            Self::Dotted => {
                let level = ["a"; 79].join(".") + " = {";
                fs::write(path, level.repeat(78) + &"}".repeat(78)).unwrap();
            }
        }
    }
}

/// Puts each fault in place of `file`, below the user's folder, and expects its phrase.
fn refuses(file: &str, arguments: &str, code: i32, faults: &[(Bad, &str)]) {
    for (bad, cause) in faults {
        let scratch = Scratch::new();
        bad.put(&scratch.path("home/.praisonai").join(file));
        let arguments = arguments.replace('~', "\"$HOME\"/.praisonai");
        let name = Path::new(file).file_name().unwrap().to_str().unwrap();
        says(&mut capped(&scratch, &arguments), code, &[name, cause]);
    }
}

const NOT_A_FILE: &str = "not a regular file";
const RECURSION: &str = "recursion limit";

#[test]
fn files_that_are_read_by_name() {
    let deep_toml = [(Bad::Deep("a = "), "deeper than 80"), (Bad::Dotted, "deeper than 80")];
    let not_json = [(Bad::Deep(r#"{"a": "#), "Repair it")];
    for (file, arguments, code, limit, deep) in [
        ("config.yaml", "plugins list", 1, 1_u64 << 20, &[(Bad::Deep("a: "), "YAML")][..]),
        ("config.toml", "plugins list", 1, 1 << 20, &deep_toml),
        ("trust.json", "plugins trust", 1, 1 << 20, &not_json),
        ("plugins.lock", "plugins marketplace list", 1, 32 << 20, &not_json),
        ("plugins/p/praisonai-plugin.toml", "plugins list --json", 0, 1 << 20, &deep_toml),
        ("plugins/p.rs", "plugins list --json", 0, 8 << 20, &[]),
        ("plugins/p.so", "plugins list --json", 0, 2 << 30, &[]),
        ("a.tar.gz", "plugins add ~/a.tar.gz", 1, 512 << 20, &[]),
        ("crate/Cargo.toml", "plugins add ~/crate", 1, 1 << 20, &deep_toml),
        (
            "t.jsonl",
            "chat -m openai/m --resume ~/t.jsonl </dev/null",
            1,
            1 << 30,
            &[(Bad::Deep(""), "not a transcript")],
        ),
    ] {
        let limit = format!("the limit is {limit}");
        let faults = [(Bad::Huge, &*limit), (Bad::Fifo, NOT_A_FILE), (Bad::Device, NOT_A_FILE)];
        refuses(file, arguments, code, &[&faults, deep].concat());
    }
}

#[test]
fn the_manual_shows_a_real_refusal() {
    transcript::check(&Scratch::new(), "docs/limits.md");
}

#[test]
fn files_of_bundles_and_marketplaces() {
    let json = [(Bad::Huge, "the limit is 8388608"), (Bad::Deep(r#"{"a": "#), RECURSION)];
    let strange = [(Bad::Fifo, NOT_A_FILE), (Bad::Device, "leaves the bundle")];
    for file in [".claude-plugin/plugin.json", "hooks/hooks.json", ".mcp.json"] {
        let faults = [json, strange].concat();
        refuses(&format!("plugins/b/{file}"), "plugins list --json", 0, &faults);
    }
    let markdown = [json[0], (Bad::Deep("---\na: "), "frontmatter"), strange[0], strange[1]];
    for file in ["commands/c.md", "agents/a.md", "skills/s/SKILL.md"] {
        refuses(&format!("plugins/b/{file}"), "plugins list --json", 0, &markdown);
    }
    let faults = [json, strange].concat();
    refuses("m/.claude-plugin/marketplace.json", "plugins marketplace add ~/m", 1, &faults);
}

#[test]
fn aliases_do_not_multiply_a_config() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9));
    let scratch = Scratch::new();
    scratch.configure(&format!("a0: &a0 x\n{}", (1..30).map(level).collect::<String>()));
    says(&mut capped(&scratch, "plugins list"), 1, &["config.yaml", "too complex"]);
}

#[test]
fn standard_input() {
    let scratch = Scratch::new();
    scratch.configure("enabled: [probe]").install("probe");
    Bad::Deep("").put(&scratch.path("project/deep"));
    for (arguments, code, cause) in [
        ("plugins call echo - </dev/zero", 1, "more than 67108864 bytes"),
        ("plugins call echo - <deep", 1, "deeper than 100"),
        ("hook </dev/zero", 2, "over 67108864 bytes"),
        ("hook <deep", 2, "deeper than 100"),
        ("run -m openai/m - </dev/zero", 1, "16777216"),
    ] {
        says(&mut capped(&scratch, arguments), code, &[cause]);
    }
}

/// 4 GiB of zeros.
pub fn gzip_bomb() -> Vec<u8> {
    let mut member = GzEncoder::new(Vec::new(), Compression::default());
    member.write_all(&[0; 1 << 20]).unwrap();
    member.finish().unwrap().repeat(4096)
}

/// 4 GiB of spaces and then `end`: a frame's header, blocks that each repeat one byte 131,072
/// times, and a last block that is not compressed.
pub fn zstd_bomb(end: &[u8]) -> Vec<u8> {
    let (spaces, last_block) = ([2, 0, 0x10, b' '].repeat(32_768), end.len() << 3 | 1);
    [&[0x28, 0xb5, 0x2f, 0xfd, 0, 0x50], &*spaces, &last_block.to_le_bytes()[..3], end].concat()
}

#[test]
fn bodies_that_reach_the_gateway() {
    let comment = &*format!(":{}\n\n", " ".repeat(1 << 20)).leak();
    let gibibyte = || Reply::frames(std::iter::repeat_n(comment, 1024));
    let deep = Reply::raw(200, format!(r#"{{"choices": {}"#, "[".repeat(100_000)));
    let upstream = ModelServer::start([
        gibibyte().header("content-type", "application/json"),
        gibibyte(),
        deep,
    ]);
    let (scratch, port) = (Scratch::new(), free_port());
    // With no guard, an answer that can't be read is passed on as it is.
    scratch.configure("enabled: [pii_guardrail]");
    let line =
        format!("{CAPS} && exec praisonai serve --upstream {} --port {port}", upstream.url());
    // Each thread's stack counts as memory, and by default there is one for each core.
    let _gateway =
        Server::start(transcript::shell(&scratch, &line).env("TOKIO_WORKER_THREADS", "2"), port);
    let post = |length: usize, encoding: &str, body: &[u8]| {
        let mut client = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
        let head = "POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\nconnection: close";
        let head = format!("{head}\r\ncontent-encoding: {encoding}\r\ncontent-length: {length}");
        client.write_all(&[head.as_bytes(), b"\r\n\r\n", body].concat()).unwrap();
        let mut response = String::new();
        client.read_to_string(&mut response).unwrap();
        response
    };
    assert_mentions(post(64 << 30, "identity", b""), &["HTTP/1.1 413", "33554432"]);
    for (encoding, body) in [("gzip", gzip_bomb()), ("zstd", zstd_bomb(b""))] {
        assert_mentions(post(body.len(), encoding, &body), &["HTTP/1.1 413", "33554432"]);
    }
    let too_long = "exceeds 268435456 bytes";
    for (stream, cause) in [(false, too_long), (true, too_long), (false, "HTTP/1.1 502")] {
        let body = format!(r#"{{"model": "m", "stream": {stream}, "messages": []}}"#);
        assert_mentions(post(body.len(), "identity", body.as_bytes()), &[cause]);
    }
}

#[test]
fn a_stored_file_of_a_newer_version_is_refused_and_left_alone() {
    let later = r#"{"version": 99, "trusted": 0, "plugins": 0}"#;
    let transcript = r#"{"format": "praisonai-transcript", "version": 99}"#;
    for (file, text, arguments, code) in [
        ("trust.json", later, "plugins trust", 1),
        ("trust.json", later, "plugins enable logging", 1),
        ("plugins.lock", later, "plugins add ./kit", 1),
        ("plugins/b/.praisonai-listing.json", later, "plugins list --json", 0),
        ("transcripts/t.jsonl", transcript, "chat -m openai/m --resume t </dev/null", 1),
    ] {
        let scratch = Scratch::new();
        scratch.write("project/kit/commands/go.md", "Go.");
        scratch.write("home/.praisonai/plugins/b/commands/go.md", "Go.");
        let path = scratch.write(Path::new("home/.praisonai").join(file), text);
        let name = path.file_name().unwrap().to_str().unwrap();
        says(&mut capped(&scratch, arguments), code, &[name, "version 99, and ", "pdate "]);
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
}
