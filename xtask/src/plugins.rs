//! Builds plugin crates as loadable libraries.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::cargo::{self, Profile};

struct Crate {
    package: String,
    library: String,
    /// Built-ins are published with the CLI; examples are not.
    is_example: bool,
}

/// The example bundle, which has nothing to compile.
const BUNDLE: &str = "release-kit";

/// Writes the examples as the package `out/examples` with the example bundle beside it, and the
/// built-ins into `out/builtins`.
pub fn build(profile: Profile, out: &Path) -> Result<()> {
    let mut manifest = format!(
        "[package]\nname = \"examples\"\nversion = \"{}\"\ncore = \">=1.0, <2\"\n\n\
         [entry-points.\"praisonai.plugins\"]\n",
        env!("CARGO_PKG_VERSION"),
    );
    for built in compile("plugins", profile)? {
        if built.is_example {
            writeln!(manifest, "{} = \"{}\"", built.package, built.library)?;
        }
        built.copy(profile, &out.join(if built.is_example { "examples" } else { "builtins" }))?;
    }
    copy_folder(&cargo::root().join("plugins").join(BUNDLE), &out.join(BUNDLE))
        .with_context(|| format!("can't copy {BUNDLE} to {}", out.display()))?;
    Ok(fs::write(out.join("examples/praisonai-plugin.toml"), manifest)?)
}

fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        let (from, to) = (from.join(&name), to.join(&name));
        if from.is_dir() {
            copy_folder(&from, &to)?;
        } else {
            fs::copy(from, to)?;
        }
    }
    Ok(())
}

/// Writes the tests' own plugins into `out/fixtures`.
pub fn build_fixtures(profile: Profile, out: &Path) -> Result<()> {
    let fixtures = compile("tests/fixtures/plugins", profile)?;
    fixtures.iter().try_for_each(|built| built.copy(profile, &out.join("fixtures")))
}

/// The export is switched on in a cargo call of its own, so that no program is built with it.
fn compile(folder: &str, profile: Profile) -> Result<Vec<Crate>> {
    let folder = cargo::root().join(folder);
    let packages = cargo::packages()?;
    let libraries = packages.iter().filter(|it| it["targets"][0]["crate_types"][0] == "cdylib");
    let crates = libraries.filter_map(|package| {
        Path::new(package["manifest_path"].as_str()?).starts_with(&folder).then_some(Crate {
            package: package["name"].as_str()?.to_owned(),
            library: package["targets"][0]["name"].as_str()?.to_owned(),
            is_example: !package["publish"].is_null(),
        })
    });
    let crates: Vec<_> = crates.collect();
    cargo::run(
        cargo::cargo("build")
            .args(["--profile", profile.plugin_name(), "--features", "praisonai-plugin-api/export"])
            .args(crates.iter().flat_map(|it| ["--package", &it.package])),
    )?;
    Ok(crates)
}

impl Crate {
    fn copy(&self, profile: Profile, folder: &Path) -> Result<()> {
        let file = format!("{DLL_PREFIX}{}{DLL_SUFFIX}", self.library);
        let built = cargo::target_dir().join(profile.plugin_name()).join(&file);
        let copied = fs::create_dir_all(folder).and_then(|()| fs::copy(built, folder.join(&file)));
        copied.map(drop).with_context(|| format!("can't copy {file} to {}", folder.display()))
    }
}
