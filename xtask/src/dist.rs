//! `cargo xtask dist`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};

use crate::cargo;

pub const PACKAGE: &str = "praisonai-host-cli";
const DOCUMENTS: [&str; 4] = ["README.md", "CHANGELOG.md", "LICENSE-APACHE", "LICENSE-MIT"];
/// The time of every entry, so that the same files make the same archive. Some tools warn of 0.
const MODIFIED: u64 = 946_684_800;

#[derive(clap::Args)]
pub struct Options {
    /// The platform to build for [default: this machine's]
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// Pack this binary, such as one that you have signed, and build nothing
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Where to put the archive [default: target/dist]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let target = options.target.clone().map_or_else(cargo::host, Ok)?;
    let program = if target.contains("windows") { "praisonai.exe" } else { "praisonai" };
    let binary = match &options.binary {
        Some(binary) => binary.clone(),
        None => build(&target)?.join(program),
    };

    let mut files = BTreeMap::from([(program.to_owned(), read(&binary)?)]);
    let pages = fs::read_dir(cargo::root().join("docs"))?;
    let pages = pages.map(|page| Ok(format!("docs/{}", page?.file_name().display())));
    for name in DOCUMENTS.map(|name| anyhow::Ok(name.to_owned())).into_iter().chain(pages) {
        let name = name?;
        files.insert(name.clone(), read(&cargo::root().join(name))?);
    }
    files.insert("THIRD-PARTY-LICENSES".into(), licences(&[PACKAGE], &target)?.into());

    let folder = format!("praisonai-{}-{target}", env!("CARGO_PKG_VERSION"));
    let (name, archive) = (format!("{folder}.tar.gz"), pack(&folder, &files, program)?);
    let out = options.out.clone().unwrap_or_else(|| cargo::target_dir().join("dist"));
    let checksum = format!("{:x}  {name}\n", Sha256::digest(&archive));
    (fs::create_dir_all(&out))
        .and_then(|()| fs::write(out.join(format!("{name}.sha256")), checksum))
        .and_then(|()| fs::write(out.join(&name), archive))
        .with_context(|| format!("can't write to {}", out.display()))?;
    println!("{}", out.join(name).display());
    Ok(())
}

/// Returns the folder of the binary.
fn build(target: &str) -> Result<PathBuf> {
    let mut build = cargo::cargo("build");
    cargo::run(build.args(["--release", "--locked", "--package", PACKAGE, "--target", target]))?;
    Ok(cargo::target_dir().join(target).join("release"))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("can't read {}", path.display()))
}

fn pack(folder: &str, files: &BTreeMap<String, Vec<u8>>, program: &str) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::best()));
    for (name, contents) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(contents.len() as u64);
        header.set_mode(if name == program { 0o755 } else { 0o644 });
        header.set_mtime(MODIFIED);
        header.set_uid(0);
        header.set_gid(0);
        archive.append_data(&mut header, format!("{folder}/{name}"), contents.as_slice())?;
    }
    Ok(archive.into_inner()?.finish()?)
}

/// The notices that the licences of the linked crates ask for. Each text is given once.
pub fn licences(packages: &[&str], target: &str) -> Result<String> {
    let linked = cargo::output(
        cargo::bare_cargo()
            .args(["tree", "--locked", "--target", target])
            .args(packages.iter().flat_map(|package| ["--package", package]))
            .args(["--edges", "normal,no-proc-macro", "--prefix", "none"]),
    )?;
    let linked: BTreeSet<_> = linked.lines().map(|line| line.trim_end_matches(" (*)")).collect();
    let (mut list, mut texts) = (String::new(), BTreeMap::<_, Vec<_>>::new());
    for package in cargo::metadata(&["--locked", "--filter-platform", target])? {
        let text = |key: &str| package[key].as_str().unwrap_or_default();
        let name = format!("{} v{}", text("name"), text("version"));
        if !linked.contains(name.as_str()) {
            continue;
        }
        list += &format!("{name}: {}\n", text("license"));
        for entry in fs::read_dir(Path::new(text("manifest_path")).with_file_name(""))? {
            let path = entry?.path();
            let file = path.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
            if ["LICEN", "COPYING", "NOTICE"].iter().any(|it| file.starts_with(it))
                && path.is_file()
            {
                let text = String::from_utf8_lossy(&read(&path)?).trim().to_owned();
                texts.entry(text).or_default().push(name.clone());
            }
        }
    }
    let texts = texts.iter().map(|(text, of)| format!("\n==== {}\n\n{text}\n", of.join(", ")));
    Ok(format!("praisonai contains these crates.\n\n{list}{}", String::from_iter(texts)))
}
