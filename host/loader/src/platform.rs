//! Which systems can run a library: its processor, its operating system and its oldest glibc.
#![allow(unsafe_code)]

use std::error::Error;
use std::fmt;
use std::io::Read;
use std::path::Path;

use object::elf::{ELFOSABI_FREEBSD, VER_FLG_WEAK};
use object::read::elf::{ElfFile, FileHeader};
use object::{Architecture, BinaryFormat, FileFlags, Object, ObjectSection, ReadRef};
use praisonai_host_base::file;

use crate::binary::{self, Binary, BinaryError, MAX_LIBRARY, NATIVE_ARCHITECTURE, NATIVE_FORMAT};

/// How a macOS library for several processors starts.
const UNIVERSAL_MAGIC: [u8; 4] = object::macho::FAT_MAGIC.to_be_bytes();

/// What a library needs in order to run, or what a host offers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Platform {
    /// A target as Rust names it. Windows has no `-msvc` or `-gnu`, since either kind loads.
    pub target: String,
    /// The oldest glibc that the library runs with, or the one that the host has.
    pub glibc: Option<Glibc>,
}

/// A version of the GNU C library.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Glibc(Vec<u32>);

impl Platform {
    /// This process's.
    pub fn here() -> Self {
        let system = cfg_select! {
            target_os = "freebsd" => "unknown-freebsd",
            target_env = "musl" => "unknown-linux-musl",
            _ => "unknown-linux-gnu",
        };
        Self { target: target(NATIVE_ARCHITECTURE, NATIVE_FORMAT, system), glibc: Glibc::here() }
    }

    /// What the library at `path` needs. It may be for any platform.
    pub fn of(path: &Path) -> Result<Self, Box<dyn Error>> {
        let (mut file, len) = file::open(path, MAX_LIBRARY)?;
        let mut magic = [0; 4];
        if file.read_exact(&mut magic).is_ok() && magic == UNIVERSAL_MAGIC {
            return Err("it is a universal library; give one library for each processor".into());
        }
        Ok(binary::inspect(&file, len, Self::of_binary)?)
    }

    fn of_binary(Binary(file): &Binary<'_>) -> Result<Self, BinaryError> {
        let glibc = match file {
            object::File::Elf32(elf) => oldest_glibc(elf)?,
            object::File::Elf64(elf) => oldest_glibc(elf)?,
            _ => None,
        };
        let strings = file.section_by_name(".dynstr").map(|it| it.data()).transpose()?;
        let is_musl = |name: &[u8]| name == b"libc.so" || name.starts_with(b"libc.musl-");
        let system = match file.flags() {
            FileFlags::Elf { os_abi: ELFOSABI_FREEBSD, .. } => "unknown-freebsd",
            _ if strings.unwrap_or_default().split(|byte| *byte == 0).any(is_musl) => {
                "unknown-linux-musl"
            }
            _ => "unknown-linux-gnu",
        };
        Ok(Self { target: target(file.architecture(), file.format(), system), glibc })
    }
}

fn target(architecture: Architecture, format: BinaryFormat, elf_system: &str) -> String {
    let processor = match architecture {
        Architecture::I386 => "i686".to_owned(),
        other => format!("{other:?}").to_lowercase(),
    };
    match format {
        BinaryFormat::Pe => format!("{processor}-pc-windows"),
        BinaryFormat::MachO => format!("{processor}-apple-darwin"),
        _ => format!("{processor}-{elf_system}"),
    }
}

/// The newest symbol version that the system's loader would insist on.
fn oldest_glibc<'a, Elf: FileHeader, R: ReadRef<'a>>(
    file: &ElfFile<'a, Elf, R>,
) -> object::Result<Option<Glibc>> {
    let (endian, data, sections) = (file.endian(), file.data(), file.elf_section_table());
    let Some((mut libraries, link)) = sections.gnu_verneed(endian, data)? else { return Ok(None) };
    let strings = sections.strings(endian, data, link)?;
    let mut oldest = None;
    while let Some((_, mut versions)) = libraries.next()? {
        while let Some(version) = versions.next()? {
            if version.vna_flags.get(endian) & VER_FLG_WEAK == 0 {
                oldest = oldest.max(match str::from_utf8(version.name(endian, strings)?) {
                    Ok("GLIBC_ABI_DT_RELR") => Glibc::parse("2.36"),
                    name => name.ok().and_then(|it| Glibc::parse(it.strip_prefix("GLIBC_")?)),
                });
            }
        }
    }
    Ok(oldest)
}

impl Glibc {
    fn parse(text: &str) -> Option<Self> {
        text.split('.').map(|part| part.parse().ok()).collect::<Option<_>>().map(Self)
    }

    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    fn here() -> Option<Self> {
        unsafe extern "C" {
            safe fn gnu_get_libc_version() -> *const std::ffi::c_char;
        }
        // SAFETY: glibc returns a constant string that ends in a zero byte.
        Self::parse(unsafe { std::ffi::CStr::from_ptr(gnu_get_libc_version()) }.to_str().ok()?)
    }

    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    fn here() -> Option<Self> {
        None
    }
}

impl fmt::Display for Glibc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(u32::to_string)).join("."))
    }
}
