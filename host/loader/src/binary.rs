//! Reads an ELF, PE or Mach-O library without running it, and only the parts that are asked for.

use std::error::Error;
use std::fs::File;
use std::ops::Range;
use std::path::Path;

use object::elf::{DT_NEEDED, DT_RPATH, DT_RUNPATH};
use object::read::elf::{Dyn, ElfFile, FileHeader, SectionHeader};
use object::read::macho::{FatArch, LoadCommandVariant, MachOFatFile32};
use object::{Architecture, BinaryFormat, FileKind, ObjectKind, ReadCache, ReadRef};
use object::{Import, Object, ObjectSection, ObjectSegment, StringTable};
use praisonai_host_base::{file, name};
use praisonai_plugin_api::manifest::{MACH_O_SECTION, Manifest, ManifestError, SECTION};

/// The largest library, which leaves room for debug information.
pub(crate) const MAX_LIBRARY: u64 = 2 << 30;

/// The largest manifest section.
const MAX_MANIFEST: u64 = 16 << 20;

/// Why a file is not a plugin library.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BinaryError {
    /// It has no bytes.
    #[error("the file is empty; copy or build it again")]
    Empty,
    /// It is some other kind of file.
    #[error("it is not a dynamic library; build the plugin as a `cdylib`")]
    NotALibrary,
    /// Its headers point past its end, or make no sense.
    #[error("the library is truncated or damaged ({0}); copy or build it again")]
    Damaged(String),
    /// It has no manifest section.
    #[error("it is not a plugin: the library has no manifest; build it with `export_plugin!();`")]
    NoManifest,
    /// Its manifest section is past the limit.
    #[error("its manifest is longer than {MAX_MANIFEST} bytes")]
    ManifestTooLarge,
    /// Its manifest section does not parse.
    #[error(transparent)]
    Manifest(#[from] ManifestError),
    /// It can't run on this machine.
    #[error(
        "it is built for another platform or architecture, {0}, and this host is {here}; \
         get or make a build for this one",
        here = platform(NATIVE_FORMAT, NATIVE_ARCHITECTURE)
    )]
    Platform(String),
}

impl From<object::Error> for BinaryError {
    fn from(error: object::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

/// A library whose segments all lie within its file. The system's loader does not check that,
/// and dies of SIGBUS when they don't.
pub(crate) struct Binary<'a>(pub(crate) object::File<'a, Window<'a>>);

/// Parses `file`, which is `len` bytes long, and shows it to `look`.
pub(crate) fn inspect<T, E: From<BinaryError>>(
    file: &File,
    len: u64,
    look: impl FnOnce(&Binary<'_>) -> Result<T, E>,
) -> Result<T, E> {
    let cache = ReadCache::new(file);
    look(&Binary::parse(Window { cache: &cache, start: 0, len })?)
}

impl<'a> Binary<'a> {
    fn parse(window: Window<'a>) -> Result<Self, BinaryError> {
        let window = match FileKind::parse(window) {
            Ok(FileKind::MachOFat32) => window.native_slice()?,
            Ok(_) => window,
            Err(_) if window.len == 0 => return Err(BinaryError::Empty),
            Err(_) => return Err(BinaryError::NotALibrary),
        };
        let file = object::File::parse(window)?;
        if file.kind() != ObjectKind::Dynamic {
            return Err(BinaryError::NotALibrary);
        }
        let ends = file.segments().map(|segment| segment.file_range());
        match ends.map(|(start, len)| start.saturating_add(len)).max() {
            Some(end) if end > window.len => {
                Err(BinaryError::Damaged(format!("it has {} of {end} bytes", window.len)))
            }
            _ => Ok(Self(file)),
        }
    }

    pub(crate) fn manifest(&self) -> Result<Manifest, BinaryError> {
        let name = if self.0.format() == BinaryFormat::MachO { MACH_O_SECTION } else { SECTION };
        let section = self.0.section_by_name(name).ok_or(BinaryError::NoManifest)?;
        if section.size() > MAX_MANIFEST {
            return Err(BinaryError::ManifestTooLarge);
        }
        Ok(Manifest::from_section(section.data()?)?)
    }

    /// Fails unless this process could map the library.
    pub(crate) fn check_platform(&self) -> Result<(), BinaryError> {
        let (format, architecture) = (self.0.format(), self.0.architecture());
        let fits = [architecture, Architecture::Unknown].contains(&NATIVE_ARCHITECTURE);
        if format == NATIVE_FORMAT && fits {
            return Ok(());
        }
        Err(BinaryError::Platform(platform(format, architecture)))
    }

    pub(crate) fn exports(&self, symbol: &str) -> Result<bool, BinaryError> {
        // Mach-O puts an underscore before each name.
        Ok(self.0.exports()?.iter().any(|export| export.name().ends_with(symbol.as_bytes())))
    }

    /// The libraries that it needs, and where it tells the system's loader to look for them.
    pub(crate) fn links(&self) -> Result<Links, BinaryError> {
        let mut links = Links::default();
        match &self.0 {
            object::File::Elf32(elf) => links.read_elf(elf)?,
            object::File::Elf64(elf) => links.read_elf(elf)?,
            object::File::MachO64(library) => {
                let (endian, mut commands) = (library.endian(), library.macho_load_commands()?);
                while let Some(command) = commands.next()? {
                    let (list, text) = match command.variant()? {
                        LoadCommandVariant::Dylib(it) => (&mut links.needed, it.dylib.name),
                        LoadCommandVariant::Rpath(it) => (&mut links.run_path, it.path),
                        _ => continue,
                    };
                    list.push(String::from_utf8_lossy(command.string(endian, text)?).into());
                }
            }
            // Windows always looks beside the library.
            other => {
                let name = |import: &Import<'_>| String::from_utf8_lossy(import.library()).into();
                links.needed.extend(other.imports()?.iter().map(name));
                links.needed.dedup();
                links.run_path.push("$ORIGIN".into());
            }
        }
        Ok(links)
    }
}

/// What a library asks of the system's loader, as it is written there.
#[derive(Default)]
pub(crate) struct Links {
    pub needed: Vec<String>,
    pub run_path: Vec<String>,
}

impl Links {
    fn read_elf<'a, H: FileHeader>(
        &mut self,
        elf: &ElfFile<'a, H, Window<'a>>,
    ) -> object::Result<()> {
        let (endian, sections) = (elf.endian(), elf.elf_section_table());
        let Some((entries, strings)) = sections.dynamic(endian, elf.data())? else { return Ok(()) };
        let strings = sections.section(strings)?.data(endian, elf.data())?;
        let strings = StringTable::new(strings, 0, strings.len() as u64);
        for entry in entries {
            let text = || entry.string(endian, strings).map(String::from_utf8_lossy);
            match entry.tag32(endian) {
                Some(DT_NEEDED) => self.needed.push(text()?.into()),
                Some(DT_RPATH | DT_RUNPATH) => {
                    self.run_path.extend(text()?.split(':').map(From::from))
                }
                _ => {}
            }
        }
        Ok(())
    }
}

pub(crate) const NATIVE_FORMAT: BinaryFormat = cfg_select! {
    windows => BinaryFormat::Pe,
    target_vendor = "apple" => BinaryFormat::MachO,
    _ => BinaryFormat::Elf,
};

/// Where this is unknown, the system's loader is left to refuse a library.
pub(crate) const NATIVE_ARCHITECTURE: Architecture = cfg_select! {
    target_arch = "x86_64" => Architecture::X86_64,
    target_arch = "aarch64" => Architecture::Aarch64,
    target_arch = "x86" => Architecture::I386,
    target_arch = "arm" => Architecture::Arm,
    target_arch = "riscv64" => Architecture::Riscv64,
    _ => Architecture::Unknown,
};

fn platform(format: BinaryFormat, architecture: Architecture) -> String {
    let system = match format {
        BinaryFormat::Pe => "Windows",
        BinaryFormat::MachO => "macOS",
        _ => "ELF",
    };
    format!("{} {system}", format!("{architecture:?}").to_lowercase())
}

/// A part of a file, read on demand. It is never mapped: a `cp` over a mapped file kills its reader.
#[derive(Clone, Copy)]
pub(crate) struct Window<'a> {
    cache: &'a ReadCache<&'a File>,
    start: u64,
    len: u64,
}

impl Window<'_> {
    /// This machine's library in a universal binary, or else the first.
    fn native_slice(self) -> Result<Self, BinaryError> {
        let slices = MachOFatFile32::parse(self)?.arches();
        let native = slices.iter().find(|slice| slice.architecture() == NATIVE_ARCHITECTURE);
        let (start, len) = native.or(slices.first()).ok_or(BinaryError::NotALibrary)?.file_range();
        Ok(Self { start, len: len.min(self.len.saturating_sub(start)), ..self })
    }
}

impl<'a> ReadRef<'a> for Window<'a> {
    fn len(self) -> Result<u64, ()> {
        Ok(self.len)
    }

    fn read_bytes_at(self, offset: u64, size: u64) -> Result<&'a [u8], ()> {
        offset.checked_add(size).filter(|end| *end <= self.len).ok_or(())?;
        self.cache.read_bytes_at(self.start + offset, size)
    }

    /// Reads whole pages, so that a table of names costs one system call, not one for each name.
    fn read_bytes_at_until(self, range: Range<u64>, delimiter: u8) -> Result<&'a [u8], ()> {
        const PAGE: u64 = 4096;
        let (start, end) = (range.start / PAGE * PAGE, range.end.min(self.len));
        let pages = self.read_bytes_at(start, end.checked_sub(start).ok_or(())?.min(2 * PAGE))?;
        pages.read_bytes_at_until(range.start - start..pages.len() as u64, delimiter)
    }
}

/// A library's manifest, and a warning if it is for another platform.
pub fn manifest(path: &Path) -> Result<(Manifest, Vec<String>), Box<dyn Error>> {
    let (file, len) = file::open(path, MAX_LIBRARY)?;
    let (manifest, foreign) = inspect(&file, len, |binary| {
        Ok::<_, BinaryError>((binary.manifest()?, binary.check_platform().err()))
    })?;
    name::check(&manifest.name)?;
    Ok((manifest, foreign.iter().map(ToString::to_string).collect()))
}
