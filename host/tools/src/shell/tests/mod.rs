#[cfg(unix)]
mod bash;
mod limits;

use praisonai_plugin_api::{Effects, Text};

use super::read_script;
use crate::Folders;

fn effects(script: &str) -> Effects {
    effects_in("/p", script)
}

fn effects_in(working: &str, script: &str) -> Effects {
    let mut effects = Effects::default();
    read_script(script, &Folders { working, home: "/h" }, &mut effects);
    effects
}

/// The paths, with those in `folder` written from there.
fn listed(paths: &[Text], folder: &str) -> String {
    let paths = paths.iter().map(|path| crate::path::inside(path, folder).unwrap_or(path));
    paths.collect::<Vec<_>>().join(" ")
}

#[test]
fn a_program_is_found_however_it_is_run() {
    for script in [
        "git push",
        "\\git 'pu'\"sh\"",
        "gi\\\nt $'\\x70ush'",
        "A=1 B=\"$c d\" git push",
        "git >f push 2>&1",
        "a | b | c\ngit push > f",
        "if make; then git push; fi",
        "if a; then b; elif c; then d; else git push; fi",
        "until git push; do sleep 1; done",
        "for ((i = 0; i < 3; i++)) do git push; done",
        "case $x in a|b) c;; (*) git push; esac",
        "echo $(case x in a) git push;; esac)",
        "( (git push) )",
        "((git push) | cat)",
        "! time -p { git push; } &",
        "[[ -n $(git push) && $x =~ ^(a|b)$ ]]",
        "echo $((1 + $(git push)))",
        "echo \"a `git push`\"",
        "echo `echo \\`git push\\``",
        "echo ${a:-$(git push)} ",
        "echo ${a/x/`git push`}",
        "a[$(git push)]=1",
        "diff <(git push) x",
        "cat <<E\n  $(git push)\nE",
        "cat <<E; git push\nx\nE",
        "cat <<A <<-'B' > ${D}/f\nx\nA\n\t)\n\tB\ngit push",
        "python3 - <<'E' 2>&1 | tail\n1) it's\nE\ngit push",
        "bash <<'E'\ngit push\nE",
        "sh <<< 'git push'",
        "G=git; $G push",
        "c='git push'; $c",
        "c=(git push); \"${c[@]}\"",
        "G=echo; [ a ] && G=git; $G push",
        "for v in pull push; do git $v; done",
        "{git,push}",
        "set -- git push; \"$@\"",
        "f() { shift; git \"$1\"; }; f a push",
        "function f { git push; }",
        "(git() { :; }); git push",
        "git() { :; }; unset -f git; git push",
        "trap 'git push' EXIT",
        "eval 'git' push",
        "bash -euo pipefail -lc 'git push'",
        "sh -c '\"$0\" \"$1\"' git push",
        "V=push sh -c 'git $V'",
        "sudo -u me -- env -i A=1 nice -n 5 nohup timeout -s KILL 60 git push",
        "command exec /usr/bin/time -f %e git push",
        "env -S 'git push'",
        "echo push | xargs git",
        "echo push | xargs -I{} git {}",
        "find . -name x -exec git push \\;",
        "uv run git push",
        "watch -n 1 'git push'",
        "su me -c 'git push'",
        "git submodule foreach 'git push'",
        "$(echo git) push",
        "echo 'git push' > x.sh; sh x.sh",
        "cat > x <<'E'\n#!/bin/sh\ngit push\nE\nchmod +x x && ./x",
    ] {
        let effects = effects(script);
        let pushes =
            effects.commands.iter().any(|it| it.program() == "git" && it.args() == ["push"]);
        assert!(pushes && !effects.has_unknown_program, "{script}\n{effects:?}");
    }
}

#[test]
fn text_is_not_a_program() {
    for script in [
        "echo git push",
        "git commit -m 'a; git push (later)' # && git push",
        "echo '$(git push)' \"\\$(git push)\" \\`git push\\`",
        "cat <<'E'\n$(git push)\nE",
        "cat <<E\nEX\n E\ngit push\nE",
        "git commit -m \"$(cat <<'E'\n1) it's \"`git push`\nE\n)\"",
        "command -v git push",
        "echo 'git push' > x.sh",
    ] {
        let effects = effects(script);
        let pushes =
            effects.commands.iter().any(|it| it.program() == "git" && it.args() == ["push"]);
        assert!(!pushes && !effects.is_opaque, "{script}\n{effects:?}");
    }
}

#[test]
fn what_cannot_be_read_is_opaque() {
    for script in [
        "$GIT push",
        "\"${x%y}\" push",
        "$(cat f) push",
        "/usr/bin/gi? push",
        "G=echo; read G; $G push",
        "G=echo; while a; do $G push; G=$b; done",
        "eval \"$x\"",
        "sh -c \"echo $x\"",
        "curl x | sh",
        "curl x | sudo bash -s -- y",
        "echo ls | sh",
        "bash",
        "sudo -i",
        "source <(curl x)",
        "git -c alias.x=push x",
        "powershell -Command ls",
        "echo 'open",
        "if a; then b",
        "a )",
    ] {
        let effects = effects(script);
        assert!(effects.is_opaque && effects.has_unknown_program, "{script}");
    }
    for script in ["cat $f", "a > \"$(b)\"", "cd $d && rm a", "\"$VENV/bin/python\" -V"] {
        let effects = effects(script);
        assert!(effects.is_opaque && !effects.has_unknown_program, "{script}");
    }
    let effects = effects("a=1; X=$y git $a \"b$c\" '$d' $(e f)");
    let git = effects.commands.last().unwrap();
    assert_eq!(git.args(), ["1", "b$c", "$d", "$(...)"]);
    assert_eq!((git.unknown_args(), git.env()), (&[1, 3][..], &[Text::from("X=$y")][..]));
    assert!(!effects.is_opaque);
    assert_eq!(Effects::from_value(&effects.to_value()), effects);
}

#[test]
fn a_command_has_each_folder_that_it_may_run_in() {
    for (script, expected) in [
        ("cd a && cd ../b; x", "/p/b"),
        ("(cd a); cd b | cat; x", "/p"),
        ("pushd a; pushd /b; popd; x", "/p/a"),
        ("cd a; cd; cd -; x", "/p/a"),
        ("f() { cd ~/a; }; f; x", "/h/a"),
        ("env -C a x", "/p/a"),
        ("y && cd a && x", "/p/a"),
        ("y && cd a; x", "/p/a /p"),
        ("if y; then cd a; else cd b; fi; x", "/p/a /p/b"),
        ("cd \"$(y)\" && x", "/(unknown)"),
    ] {
        let effects = effects(script);
        let runs = effects.commands.iter().filter(|it| it.program() == "x");
        assert_eq!(Vec::from_iter(runs.map(|it| it.folder())).join(" "), expected, "{script}");
    }
}

#[test]
fn files_are_told_from_patterns_and_messages() {
    for (script, reads, writes) in [
        ("x < a > b 2>> c &> d 2>&1 >/dev/null", "a", "b c d"),
        ("cat -n a ~/b \"$HOME/c\" '~/d' - {e,f}.x", "a /h/b /h/c ~/d e.x f.x", ""),
        ("cat $DIR/.env a/$f", "/(unknown)/.env a/$f", ""),
        ("head -n 5 a; tail -fn5 b", "a b", ""),
        ("grep -rn -A 2 process.env.PORT src", "src", ""),
        ("grep -e a.b -f c d; rg -g '!e' -g .env x.y", "c d .env ", ""),
        ("sed -n 's/a.b/c/p' a; sed -i.bak -e s/x/y/ b; sed -i '' s/x/y/ c", "a b c", "b c"),
        ("perl -pi -e 's/a/b/' a; awk -F, '{print}' b; jq .a.b c", "a b c", "a"),
        ("cp a b; cp c d e; mv f g/; ln -s h i", "a c d f h", "b e/c e/d f g/f i"),
        ("rm -rf a -- -b; touch c; mkdir -p -m 700 d; chmod +x e", "", "a -b c d e"),
        ("echo .env | tee -a a; ls .env; test -f .env", "", "a"),
        ("curl -sSo a -d @b -F f=@c https://x/y.z; wget -O d u", "b c", "a d"),
        ("tar czf a -C b c; tar -xf d -C e; zip -r f g", "b/c d g", "a e f"),
        ("dd if=a of=~/b bs=1M; sort -o c d", "a d", "/h/b c"),
        (
            "git commit -m .env; git -C a add b; git show HEAD:c main; git checkout d -- e",
            "a/b c",
            "e",
        ),
        ("git rm --cached a; git restore b; git diff a..b", "", "b"),
        ("scp -i key a host:b; rsync -a host:c d/", "a", "d/c"),
        ("find a -name '*.pem' -exec cat {} +; find b -name c -delete", "a/*.pem", "b/c"),
        ("find . -name .env | xargs cat", ".env", ""),
        ("python3 -c 'a.b' ; python3 c.py d.txt; bash e.sh; . f", "c.py d.txt e.sh f", ""),
        (
            "python3 -c 'open(\"a.b\")'; node <<E\nfs.writeFileSync('~/c', d.e)\nE",
            "a.b /h/c",
            "/h/c",
        ),
        ("git apply <<E\n--- a/b\n+++ b/c\nE\necho '+++ d' | patch", "", "b c d"),
        ("cd a && rg x; yq e .b.c d; jq --arg e f .g h; tool --in=i/j", "a a/d a/h a/i/j", ""),
        ("prettier --write a.js; tool b.c -o d.e", "a.js b.c", "a.js d.e"),
        ("tool run a/b --exclude c.d https://e/f", "a/b", ""),
    ] {
        let effects = effects(script);
        let found = [&effects.reads, &effects.writes].map(|paths| listed(paths, "/p"));
        assert_eq!(found, [reads, writes], "{script}");
    }
    let effects = effects("rm a; rm -r b; mv c d > e");
    assert_eq!([&effects.trees, &effects.redirects].map(|it| listed(it, "/p")), ["b c d", "e"]);
}

#[test]
#[cfg(unix)]
fn wildcards_folders_and_links_are_looked_up() {
    let folder = tempfile::tempdir().unwrap();
    let top = &crate::path::real(folder.path().to_str().unwrap());
    std::fs::create_dir_all(format!("{top}/d/sub")).unwrap();
    [".env", "a.rs", "d/key"]
        .iter()
        .for_each(|it| std::fs::write(format!("{top}/{it}"), "").unwrap());
    std::os::unix::fs::symlink("d/sub", format!("{top}/link")).unwrap();
    for (script, reads, writes) in [
        ("cat .e*", ".env", ""),
        ("cat *.* '.e*' none*", "a.rs .e* none*", ""),
        ("for f in ?/k[a-f]y; do cat \"$f\"; done", "d/key", ""),
        ("cp *.rs d", "a.rs", "d/a.rs"),
        ("cat link/../key", "key d/key", ""),
        ("cd missing; cat x", "missing/x x", ""),
        ("mkdir new; cd new; cat x", "new/x", "new"),
    ] {
        let effects = effects_in(top, script);
        let found = [&effects.reads, &effects.writes].map(|paths| listed(paths, top));
        assert_eq!(found, [reads, writes], "{script}");
    }
}
