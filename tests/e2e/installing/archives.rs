//! Archives that `pack` would never write.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};
use tar::{EntryType, Header};

use super::*;

const INDEX: &str = "praisonai-archive.json";

/// An entry as it is given, with none of a library's checks.
fn entry(name: &str, kind: EntryType, size: u64, data: &[u8]) -> Vec<u8> {
    let mut header = Header::new_ustar();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    [header.as_bytes(), data, &vec![0; data.len().next_multiple_of(512) - data.len()]].concat()
}

fn file(name: &str, data: &[u8]) -> Vec<u8> {
    entry(name, EntryType::Regular, data.len() as u64, data)
}

fn listed(plugin: &str, path: &str, size: u64) -> Value {
    let target = praisonai_host_loader::platform::Platform::here().target;
    let sha256 = format!("{:x}", Sha256::digest("code"));
    json!({"plugin": plugin, "target": target, "path": path, "size": size, "sha256": sha256})
}

fn index(libraries: impl IntoIterator<Item = Value>) -> Vec<u8> {
    let (package, libraries) = (json!({"name": "kit", "version": "1"}), Vec::from_iter(libraries));
    file(
        INDEX,
        json!({"version": 1, "package": package, "libraries": libraries}).to_string().as_bytes(),
    )
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn each_fault_is_named_and_leaves_nothing_behind() {
    let scratch = user();
    let (temp, outside) = (scratch.path("temp"), scratch.path("outside"));
    fs::create_dir(&temp).unwrap();
    let (head, code, end) = (index([listed("a", "a.so", 4)]), file("a.so", b"code"), vec![0; 1024]);
    let with = |extra: Vec<u8>| gzip(&[&*head, &code, &extra, &end].concat());
    let special = |kind| with(entry("b", kind, 0, b""));
    let whole = with(Vec::new());
    let cases = [
        (special(EntryType::Symlink), "\"b\" is a link"),
        (special(EntryType::Link), "\"b\" is a link"),
        (special(EntryType::Char), "is a device"),
        (special(EntryType::Fifo), "is a device or a pipe"),
        (special(EntryType::Directory), "is a folder"),
        (special(EntryType::GNUSparse), "an extension of tar"),
        (with(entry("long", EntryType::GNULongName, 1 << 32, b"")), "an extension of tar"),
        (with(file("../../../outside", b"x")), "not a plain path"),
        (with(file(outside.to_str().unwrap(), b"x")), "not a plain path"),
        (with(file("..\\outside", b"x")), "not a plain path"),
        (with(file("extra", b"x")), "does not list \"extra\""),
        (with(code.clone()), "\"a.so\" twice"),
        (with(file("A.so", b"code")), "\"A.so\" twice"),
        (with(head.clone()), "twice"),
        (gzip(&index([listed("a", "../a.so", 4)])), "not a plain path"),
        (gzip(&index([listed("../a", "a.so", 4)])), "can't be a plugin's name"),
        (gzip(&index([listed("a", "a.so", 4), listed("b", "A.SO", 4)])), "but for its case"),
        (gzip(&index([listed("a", "a.so", 4), listed("A", "b.so", 4)])), "two libraries of"),
        (
            gzip(&index((0..1001).map(|at| listed(&format!("p{at}"), &at.to_string(), 4)))),
            "1 to 1000",
        ),
        (
            gzip(&index([listed("a", "a", u64::MAX), listed("b", "b", 2)])),
            "the limit is 1073741824",
        ),
        (gzip(&entry(INDEX, EntryType::Regular, 1 << 32, b"")), "longer than 1048576"),
        (
            gzip(&[head.clone(), entry("a.so", EntryType::Regular, 1 << 32, b"")].concat()),
            "not the file that was packed",
        ),
        (gzip(&[head.clone(), file("a.so", b"evil")].concat()), "not the file that was packed"),
        (gzip(&[&*head, &end].concat()), "a.so is missing"),
        (with(vec![0; 1 << 20]), "more data after its last file"),
        (with([&*end, &code].concat()), "more data after its last file"),
        ([&*whole, &whole].concat(), "more data after its last file"),
        (whole[..whole.len() - 4].to_vec(), "it is damaged"),
        (gzip(&code), "make it with `praisonai plugins pack`"),
        (gzip(&file(INDEX, br#"{"version": 2}"#)), "has version 2, and this host reads 1"),
        (b"<html>Sign in</html>".to_vec(), "is no .tar.gz file"),
        (Vec::new(), "is no .tar.gz file"),
        (whole.clone(), "not a dynamic library"),
    ];
    for (archive, cause) in cases {
        scratch.write("project/bad.tar.gz", archive);
        let before = state(&scratch);
        let mut add = scratch.command();
        Ran::of(add.args(["plugins", "add", "bad.tar.gz"]).env("TMPDIR", &temp)).exits(1, &[cause]);
        assert!(state(&scratch) == before && names_in(&temp).is_empty() && !outside.exists());
    }
    fs::File::create(scratch.path("project/bad.tar.gz")).unwrap().set_len(600 << 20).unwrap();
    refuses(&scratch, "add bad.tar.gz", &["the limit is 536870912"]);
}
