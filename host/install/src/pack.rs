//! Gathers libraries for several platforms into one archive, and signs it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::archive::{is_archive, open};
use super::fetch::about;
use super::kind::{self, Kind};
use super::reproducible::Unbuilt;
use super::{Installer, Source};
use praisonai_host_archive::{
    self as archive, Index, Library, MAX_ARCHIVE_BYTES, Package, SecretKey, Signature,
};
use praisonai_host_base::WorkDir;
use praisonai_host_base::name;
use praisonai_host_core::config::Origin;
use praisonai_host_core::discover::{self, Code};
use praisonai_host_core::installed::error::{At, InstallError, Result, refuse};
use praisonai_host_core::installed::{address, digest};
use praisonai_host_loader::binary;
use praisonai_host_loader::library::{Image, first_dependency};
use praisonai_host_loader::platform::Platform;

/// An archive that has been written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Packed {
    /// What it holds.
    pub index: Index,
    /// Its digest, in hex.
    pub sha256: String,
    /// Its signature's file, if it is signed.
    pub signature: Option<PathBuf>,
}

impl Installer<'_> {
    /// Writes the archive `output`. A source is a `.rs` file or a crate, which is built for each of
    /// `targets` or else for this machine; or a library, a package or another archive, which is
    /// taken as it is. All must be the same version of the same plugin or package.
    pub fn pack(
        &self,
        sources: &[PathBuf],
        targets: &[String],
        key: Option<&SecretKey>,
        output: &Path,
    ) -> Result<Packed> {
        let (here, shown) = (self.environment.working_dir(), output.display());
        if !address::has_archive_suffix(&output.to_string_lossy()) {
            return refuse(format!("{shown} must end in .tar.gz, by which `add` knows an archive"));
        }
        let mut contents = Contents::new()?;
        for path in sources {
            let source = Source::Path { path: path.clone() };
            let gathered = self.gather(&here.join(path), targets, &mut contents);
            gathered.map_err(|error| about(&source, error))?;
        }
        let index = contents.index(targets)?;
        contents.write(index, key, &here.join(output))
    }

    fn gather(&self, path: &Path, targets: &[String], contents: &mut Contents) -> Result<()> {
        if is_archive(path) {
            return contents.add_archive(path);
        }
        let path = match kind::of(path, &self.environment)? {
            Kind::Crate(it) => return self.build(&Unbuilt::Crate(&it.manifest), targets, contents),
            Kind::Ready(path) => path,
        };
        for plugin in kind::candidates(discover::path(&path, Origin::User, &self.environment))? {
            match (&plugin.code, plugin.package()) {
                (Code::SourceFile(file), _) => {
                    self.build(&Unbuilt::File(file), targets, contents)?
                }
                (Code::Library(library), None) => contents.add_library(library, None)?,
                (Code::Library(library), Some(package)) => {
                    let (name, version) = (package.name.clone(), package.version.clone());
                    let package = Package { name, version, core: package.core.clone() };
                    for twin in builds_beside(library) {
                        contents.add_library(&twin, Some((&package, &plugin.manifest.name)))?;
                    }
                }
                (Code::Python(_), _) => {
                    return refuse(
                        "a Python plugin needs no build; share its file or a pip package",
                    );
                }
                _ => return refuse("a bundle needs no build; share its folder or its repository"),
            }
        }
        Ok(())
    }

    fn build(&self, code: &Unbuilt<'_>, targets: &[String], contents: &mut Contents) -> Result<()> {
        contents.was_built = true;
        self.build_reproducibly(code, targets, &mut |library| contents.add_library(library, None))
    }
}

/// A package's library, and the same plugin's libraries for other systems in its folder.
fn builds_beside(library: &Path) -> Vec<PathBuf> {
    let stem = library.file_stem().unwrap_or_default().to_string_lossy();
    let is_dll = library.extension().is_some_and(|it| it.eq_ignore_ascii_case("dll"));
    let stem = stem.strip_prefix("lib").filter(|_| !is_dll).unwrap_or(&stem);
    let twins = [format!("lib{stem}.so"), format!("{stem}.dll"), format!("lib{stem}.dylib")];
    let twins = twins.into_iter().map(|file| library.with_file_name(file));
    twins.filter(|twin| twin != library && twin.is_file()).chain([library.into()]).collect()
}

/// What has been gathered so far. Each library is a private copy, named by its digest.
struct Contents {
    work: WorkDir,
    package: Option<Package>,
    /// By target and plugin key.
    libraries: BTreeMap<(String, String), Library>,
    /// Each plugin's version, by its key.
    versions: BTreeMap<String, String>,
    was_built: bool,
}

impl Contents {
    fn new() -> Result<Self> {
        let (package, libraries, versions, was_built) = Default::default();
        Ok(Self { work: crate::tree::work_dir()?, package, libraries, versions, was_built })
    }

    fn add_archive(&mut self, path: &Path) -> Result<()> {
        let dir = crate::tree::work_dir()?;
        let place =
            |library: &Library| dir.path().join(format!("{:x}", Sha256::digest(&library.path)));
        let index = archive::unpack(open(path)?, |library| Some(place(library))).or_else(refuse)?;
        let mut libraries = index.libraries.iter();
        libraries
            .try_for_each(|it| self.add_library(&place(it), Some((&index.package, &it.plugin))))
    }

    /// `entry_point` is the package that the library is in, and the name that it has there.
    fn add_library(&mut self, path: &Path, entry_point: Option<(&Package, &str)>) -> Result<()> {
        let unfit = |error: &dyn std::fmt::Display| InstallError::Refused(error.to_string());
        if let Some(needed) = first_dependency(path).map_err(|it| unfit(&it))? {
            let needed = needed.display();
            return refuse(format!(
                "it loads {needed} from its folder, and an archive holds only plugins; link that \
                 library statically"
            ));
        }
        let copy = self.work.path().join("library");
        let size = io::copy(&mut File::open(path).at(path)?, &mut File::create(&copy).at(&copy)?);
        let (size, sha256) = (size.at(path)?, digest::of(&copy)?.unwrap_or_default());
        let (manifest, _) = binary::manifest(&copy).map_err(|it| unfit(&it))?;
        let Platform { target, glibc } = Platform::of(&copy).map_err(|it| unfit(&it))?;
        if target == Platform::here().target {
            Image::read(&copy).map_err(|it| unfit(&it))?;
        }
        fs::rename(&copy, self.work.path().join(&sha256)).at(&copy)?;

        let alone =
            Package { name: manifest.name.clone(), version: manifest.version.clone(), core: None };
        let (package, plugin) = entry_point.unwrap_or((&alone, &manifest.name));
        self.check_belongs(package, plugin, &manifest.version)?;
        let library = Library {
            path: format!("{target}/{}", file_name(plugin, &target)),
            glibc: glibc.map(|version| version.to_string()),
            plugin: plugin.into(),
            target: target.clone(),
            sha256: sha256.clone(),
            size,
        };
        match self.libraries.insert((target.clone(), name::key(plugin)), library) {
            Some(other) if other.sha256 != sha256 => {
                refuse(format!("an earlier source has another build of '{plugin}' for {target}"))
            }
            _ => Ok(()),
        }
    }

    fn check_belongs(&mut self, package: &Package, plugin: &str, version: &str) -> Result<()> {
        let first = self.package.get_or_insert_with(|| package.clone());
        if first != package {
            return refuse(format!(
                "it is '{}' {}, and an earlier source is '{}' {}; an archive holds one version of \
                 one plugin or package",
                package.name, package.version, first.name, first.version
            ));
        }
        match self.versions.entry(name::key(plugin)).or_insert_with(|| version.into()) {
            first if first == version => Ok(()),
            first => refuse(format!("its '{plugin}' is {version}, and another build is {first}")),
        }
    }

    fn index(&self, targets: &[String]) -> Result<Index> {
        let Some(package) = self.package.clone() else { return refuse("there is nothing to pack") };
        let index = Index::new(package, self.libraries.values().cloned().collect())
            .or_else(|cause| refuse(format!("the archive can't be made: {cause}")))?;
        let is_absent = |target: &&String| index.targets().iter().all(|it| !target.starts_with(it));
        match targets.iter().find(is_absent).filter(|_| !self.was_built) {
            Some(target) => refuse(format!(
                "no source is a library for {target}, and only a .rs file or a crate can be built"
            )),
            None => Ok(index),
        }
    }

    /// The output is touched only once both files are complete.
    fn write(&self, index: Index, key: Option<&SecretKey>, output: &Path) -> Result<Packed> {
        let draft = self.work.path().join("archive");
        let mut file = BufWriter::new(File::create_new(&draft).at(&draft)?);
        archive::write(&index, |library| self.work.path().join(&library.sha256), &mut file)
            .and_then(|()| file.flush())
            .at(output)?;
        if draft.metadata().at(&draft)?.len() > MAX_ARCHIVE_BYTES {
            return refuse(format!("the archive would be longer than {MAX_ARCHIVE_BYTES} bytes"));
        }
        let sha256 = digest::of(&draft)?.unwrap_or_default();
        let signed =
            key.map(|key| Signature::of(open(&draft)?, key).or_else(refuse)).transpose()?;

        let was_the_same = digest::of(output).is_ok_and(|old| old.as_ref() == Some(&sha256));
        replace(output, open(&draft)?)?;
        let beside = Signature::path_for(output);
        match &signed {
            Some(signature) => replace(&beside, signature.to_string().as_bytes())?,
            // A signature of other bytes would make every user refuse this archive.
            None if !was_the_same && beside.is_file() => fs::remove_file(&beside).at(&beside)?,
            None => {}
        }
        Ok(Packed { index, sha256, signature: signed.map(|_| beside) })
    }
}

fn replace(path: &Path, contents: impl io::Read) -> Result<()> {
    praisonai_host_base::saved::replace(path, contents).at(path)
}

/// What cargo would call the plugin's library on `target`.
fn file_name(plugin: &str, target: &str) -> String {
    let stem = kind::safe_name(&name::key(plugin));
    match target.rsplit('-').next() {
        Some("windows") => format!("{stem}.dll"),
        Some("darwin") => format!("lib{stem}.dylib"),
        _ => format!("lib{stem}.so"),
    }
}
