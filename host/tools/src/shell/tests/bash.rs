//! Compares the effects of generated scripts with what bash does when it runs them.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use fastrand::Rng;

use super::effects_in;

const SCRIPTS: u64 = 250;

/// Logs its folder and arguments in one write, so that the stages of a pipe don't mix.
const STUB: &str = r#"#!/bin/sh
line=$(pwd -P)
for arg; do line="$line|$arg"; done
printf '%s;;;' "$line" >> "$LOG"
"#;

/// In these, `W` is a word, `C` a simple command, `S` a script, `F` a new file and `D` a folder.
/// `N` is a number that is the same throughout one use.
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "a", "-f", "--x=y", "'b c'", "\"d; e\"", "f\\ g", "''", "h\"i\"'j'", "$'k\\tl'", "\"$v\"", "$v",
    "${v}x", "{m,n}o", "{1..3}", "~/p", "'$(stub no)'", "\"\\$q \\\" \\r\"", "s#t", "\\\n u", "é",
    "\"${list[@]}\"", "\"${v:-z}\"", "$(echo w x)", "\"`echo y`\"", "if", "}", "@{u}", "x=y",
];
#[rustfmt::skip]
const COMMANDS: &[&str] = &[
    "stub", "stub W", "stub W W W", "A=1 stub W", "env A=1 stub W", "env -C D stub W",
    "timeout 60 stub W", "nice -n 1 stub W", "command stub W", "\\stub W", "$program W",
    "stub W > F", "stub >> F W 2>&1", "stub W 2> F < /dev/null",
];
#[rustfmt::skip]
const STATEMENTS: &[&str] = &[
    "C", "C", "C # stub no", "C | C", "C |& C | C", "C && C", "! C || C", "time C", "( S)", "( ( S) )",
    "{ S} > F", "if C; then S fi", "if ! C; then :; elif C\nthen S else :; fi",
    "for i in 1 'a b'; do stub \"$i\"; S done", "while C; do S break; done", "until C; do :; done",
    "for ((n = 0; n < 1; n++)); do C; done", "case a in b) ;; a|c) S;; esac",
    "[[ -n a && b =~ ^(b|c)$ ]] && C", "fN() { local v=in; stub \"$1\" \"$@\"; S}; fN W W",
    "v='new N'", "list+=(W)", "cd D", "(cd D && C)", "pushd D > /dev/null; C; popd > /dev/null",
    "out=$( S)", ": \"$( S)\"", ": `stub a`", "cat <(C)", "C & wait", "eval 'stub e' a",
    "bash -c 'stub \"$1\"; cd /; stub b' sh W", "v=child sh -ec 'stub $v'", "bash <<'E'\nstub h\nE",
    "cat > F <<'E'\n1) it's $(stub no)\nE", "cat <<-E | C\n\t$(stub d) `stub e` \\$(stub no)\n\tE",
    "stub \"$(cat <<'E'\n:) \"stub no\nE\n)\"", "echo a b | xargs stub", "echo a | xargs -I{} stub x{}",
    "find / -maxdepth 0 -exec stub found \\;", "touch F", "echo a | tee -a F F", "cp /dev/null F",
    "sort -o F /dev/null", "dd if=/dev/null of=F",
];

struct Generator<'a> {
    random: Rng,
    top: &'a str,
    count: usize,
}

impl Generator<'_> {
    fn script(&mut self, depth: usize) -> String {
        let statements =
            (0..self.random.usize(1..=3)).map(|_| self.replace_contents(STATEMENTS, depth) + "\n");
        statements.collect()
    }

    fn replace_contents(&mut self, templates: &[&str], depth: usize) -> String {
        let template = self.random.choice(templates).unwrap();
        self.count += 1;
        let (number, mut text) = (self.count, String::new());
        for c in template.chars() {
            self.count += 1;
            match c {
                _ if text.ends_with('-') => text.push(c),
                'W' => text += &self.replace_contents(WORDS, depth),
                'C' => text += &self.replace_contents(COMMANDS, depth),
                'S' if depth == 0 => text += &(self.replace_contents(COMMANDS, 0) + "\n"),
                'S' => text += &self.script(depth - 1),
                'F' => text += &format!("file{}", self.count),
                'D' => {
                    text +=
                        &format!("{}/{}", self.top, ["a", "a/../b", "."][self.random.usize(..3)])
                }
                'N' => text += &number.to_string(),
                _ => text.push(c),
            }
        }
        text
    }
}

fn files_in(top: &str) -> BTreeSet<String> {
    let entries =
        ["", "/a", "/b"].iter().flat_map(|it| fs::read_dir(format!("{top}{it}")).unwrap());
    let paths = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
    paths.map(|path| path.to_str().unwrap().to_owned()).collect()
}

#[test]
fn what_is_said_to_run_is_what_bash_runs() {
    let scratch = tempfile::tempdir().unwrap();
    let bin = crate::path::real(scratch.path().to_str().unwrap());
    // Another test may fork while a file is open here, which would make it too busy to run.
    let install =
        Command::new("sh").args(["-c", "printf %s \"$0\" > stub", STUB]).current_dir(&bin).status();
    assert!(install.unwrap().success());
    fs::set_permissions(format!("{bin}/stub"), fs::Permissions::from_mode(0o755)).unwrap();

    let mut exact = 0;
    for seed in 0..SCRIPTS {
        let (top, log) = (format!("{bin}/{seed}"), format!("{bin}/{seed}.log"));
        ["a", "b"].iter().for_each(|it| fs::create_dir_all(Path::new(&top).join(it)).unwrap());
        let body = Generator { random: Rng::with_seed(seed), top: &top, count: 0 }.script(2);
        let script = format!("v='one two'; program=stub; list=(l 'm n')\nstub\n{body}");
        let mut bash = Command::new("bash");
        bash.args(["-c", &script]).current_dir(&top).env_clear().stdin(Stdio::null());
        let path = format!("{bin}:{}", std::env::var("PATH").unwrap());
        let output = bash.envs([("PATH", &*path), ("HOME", "/h"), ("LOG", &log)]).output().unwrap();
        let context =
            format!("seed {seed}:\n{script}\n{}", String::from_utf8_lossy(&output.stderr));

        let log = fs::read_to_string(log).unwrap();
        let ran: BTreeSet<_> = log.split_terminator(";;;").map(str::to_owned).collect();
        let effects = effects_in(&top, &script);
        let stubs = effects.commands.iter().filter(|it| it.program() == "stub");
        let said: BTreeSet<_> = stubs
            .map(|it| {
                it.args().iter().fold(it.folder().to_owned(), |line, arg| format!("{line}|{arg}"))
            })
            .collect();
        let written: BTreeSet<_> = effects.writes.iter().map(|it| it.to_string()).collect();
        assert!(!effects.is_opaque, "{context}");
        assert_eq!(Vec::from_iter(ran.difference(&said)), [""; 0], "{context}\n{said:#?}");
        assert!(files_in(&top).is_subset(&written), "{context}\n{written:#?}");
        // Every stub is on a branch that runs. But what follows a branch is also read as if it had not.
        let has_state = ["cd ", "pushd", "v='new", "list+="].iter().any(|it| body.contains(it));
        let has_branch =
            ["if ", "while ", "case ", "for ((", "break"].iter().any(|it| body.contains(it));
        if !(has_state && has_branch) {
            assert_eq!((said, written), (ran, files_in(&top)), "{context}");
            exact += 1;
        }
    }
    assert!(exact > SCRIPTS / 2, "only {exact} scripts were compared exactly");
}
