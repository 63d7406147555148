//! One run of a program, and the table of the files that programs take.

use std::collections::HashMap;
use std::sync::LazyLock;

use self::Operands::*;
use crate::shell::reader::Input;
use crate::shell::state::{Arg, State};

/// Options whose value is a file that is read, whichever program takes them.
pub const READING: &str = "--files0-from";

/// Options that give a program its settings from a file, which it does not print.
pub const LOADING: &str = "--env-file --env-file-if-exists";

pub struct Run<'a> {
    /// The program in lower case, without its folder or `.exe`.
    pub name: &'a str,
    pub program: &'a Arg,
    pub args: &'a [Arg],
    pub state: &'a State,
    pub input: &'a Input,
}

impl Run<'_> {
    /// Whether it is the system's program of that name, and not a file that is only called the same.
    pub fn is_installed(&self) -> bool {
        let folder = self.program.text.strip_suffix(self.name);
        folder.is_some_and(|it| {
            matches!(it, "" | "/bin/" | "/usr/bin/" | "/usr/local/bin/" | "/opt/homebrew/bin/")
        })
    }
}

/// What a program does with the arguments that are not options.
#[derive(Clone, Copy, PartialEq)]
pub enum Operands {
    /// They are text, or files whose contents it leaves alone.
    Text,
    Read,
    Written,
    /// The first is read, and any others are written.
    InputThenOutput,
    /// The first is a mode or an owner, and the others are written.
    ModeThenWritten,
    /// The first is a pattern or a program unless one of these options gives it. The others are read.
    PatternThenRead(&'static str),
    /// The last is the destination of the others.
    Copied,
    Removed,
    /// They are read, and also written unless one of these options is given.
    Rewritten(&'static str),
    /// The first is a script to read, and the others are its arguments, which may be anything.
    Script,
}

/// How some programs take files. Each text is a list with spaces between its items.
pub struct Usage {
    names: &'static str,
    pub operands: Operands,
    /// Options whose value is not a file.
    pub valued: &'static str,
    /// Options whose value is a file that it reads.
    pub reading: &'static str,
    /// Options whose value is a file that it writes.
    pub writing: &'static str,
}

impl Usage {
    pub fn of(name: &str) -> Option<&'static Self> {
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        static BY_NAME: LazyLock<HashMap<&str, &Usage>> = LazyLock::new(|| {
            let names = |usage: &'static Usage| usage.names.split(' ').map(move |it| (it, usage));
            USAGES.iter().rev().flat_map(names).collect()
        });
        BY_NAME.get(name).or_else(|| BY_NAME.get(unversioned)).copied()
    }

    const fn new(names: &'static str, operands: Operands, valued: &'static str) -> Self {
        Self { names, operands, valued, reading: "", writing: "" }
    }

    const fn reading(self, reading: &'static str) -> Self {
        Self { reading, ..self }
    }

    const fn writing(self, writing: &'static str) -> Self {
        Self { writing, ..self }
    }
}

#[rustfmt::skip]
static USAGES: &[Usage] = &[
    Usage::new("echo printf : true false test [ exit export local declare typeset readonly type which \
                hash wait sleep kill pkill pgrep ps seq expr tr yes date pwd basename dirname realpath \
                readlink ls tree stat du df mktemp man printenv uname id ping dig ssh ssh-add", Text, ""),
    Usage::new("cat tac nl more less bat batcat zcat rev strings od hexdump base32 base64 md5sum sha1sum \
                sha256sum sha512sum shasum cksum wc file cmp comm column fold fmt expand", Read, ""),
    Usage::new("head tail", Read, "-n -c --lines --bytes"),
    Usage::new("cut paste join", Read, "-d -f -c -b -t --delimiter --fields"),
    Usage::new("diff", Read, "-U -x -I --exclude --label").reading("-X --from-file --to-file"),
    Usage::new("sort", Read, "-k -t -S -T --key").writing("-o --output"),
    Usage::new("shuf iconv", Read, "-n -i -f -t").writing("-o --output"),
    Usage::new("uniq xxd", InputThenOutput, "-f -s -w -l -g"),
    Usage::new("grep egrep fgrep zgrep", PatternThenRead("-e -f --regexp --file"),
               "-e -m -A -B -C -d -D --regexp --max-count --context --directories --exclude --exclude-dir --label")
        .reading("-f --file --include"),
    Usage::new("rg ag ack", PatternThenRead("-e -f --regexp --file --files"),
               "-e -m -A -B -C -t -T -r -j -M -E -d --regexp --type --type-not --replace --max-count \
                --max-depth --context --color --sort --ignore")
        .reading("-f --file -g --glob --iglob"),
    Usage::new("sed gsed", PatternThenRead("-e -f --expression --file"), "-e -l --expression").reading("-f --file"),
    Usage::new("awk gawk mawk", PatternThenRead("-f -e --file"), "-F -v -e -i").reading("-f --file"),
    Usage::new("jq yq", PatternThenRead("-f --from-file"), "--indent --arg --argjson").reading("-f --from-file"),
    Usage::new("perl ruby", PatternThenRead("-e -E"), "-e -E -I -M -r"),
    Usage::new("python pypy node php lua", Script, "-c -m -e -p -r -W -X --eval --print"),
    Usage::new("tee sponge mkfifo", Written, ""),
    Usage::new("touch truncate mkdir", Written, "-d -t -s -m -n --date --size --mode --reference"),
    Usage::new("chmod chown chgrp chattr chflags setfacl", ModeThenWritten, ""),
    Usage::new("rm rmdir unlink trash rimraf", Removed, ""),
    Usage::new("shred", Removed, "-n -s --iterations --size"),
    Usage::new("cp mv ln", Copied, "-S -t --suffix --target-directory"),
    Usage::new("install", Copied, "-m -o -g -t --mode --owner --group --target-directory"),
    Usage::new("rsync", Copied, "-e -f --rsh --filter --exclude --include --exclude-from"),
    Usage::new("scp", Copied, "-i -o -P -F -J -l"),
    Usage::new("gzip gunzip bzip2 bunzip2 xz unxz zstd", Rewritten("-c -t -l --stdout --test --list"), "-T -S").writing("-o"),
    Usage::new("vi vim nvim nano emacs ed ex", Rewritten("-R"), "-c -u"),
    Usage::new("patch", Rewritten("--dry-run"), "-p -d").reading("-i --input").writing("-o --output"),
    Usage::new("curl", Text,
               "-d -F -H -X -u -A -e -m -w -x -b -E --data --data-binary --data-urlencode --data-raw --json \
                --form --header --request --user --cert --key --cacert --output-dir")
        .reading("-T -K --upload-file --config")
        .writing("-o -c -D --output --cookie-jar --dump-header"),
    Usage::new("wget", Text, "-P --directory-prefix --header --post-data")
        .reading("-i --input-file --post-file --body-file")
        .writing("-O -o -a --output-document --output-file"),
    Usage::new("cc gcc g++ c++ clang clang++ rustc", Read, "-I -L -l -D -x --edition").writing("-o"),
];
