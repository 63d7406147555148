use praisonai_plugin_api::Effects;

use super::*;
use crate::{Folders, path, shell};

fn on_script<T>(text: &str, judge: impl FnOnce(&Script) -> T) -> T {
    let mut effects = Effects::default();
    shell::read_script(text, &Folders { working: "/p", home: "/h" }, &mut effects);
    judge(&Script::new(text, &effects, &Anchors::new("/p", "/h")))
}

#[test]
#[rustfmt::skip]
fn a_command_matches_however_it_is_spelled() {
    let cases: &[(&str, &[&str], &[&str])] = &[
        ("git push*",
         &["git push", "/usr/bin/GIT  'push' x", "git -C site push", "git -c a=b --git-dir=x --no-pager push -u o",
           "git.exe push", "git push; )", "echo 'git push' | sh"],
         &["git commit -m 'docs (git push)'", "git stash push", "git --no-pager stash push", "echo git push",
           "git log $x", "git -C $x log"]),
        ("git push", &["git push", "git push -v"], &["git push origin", "git pushy"]),
        ("git push*--force*",
         &["git push -f o m", "git push o m --force", "git push -uf o", "git push o +main", "git push --forc",
           "git push --force-with-lease=m", "git -C . push --force"],
         &["git push o m", "git push o fix-f", "git push --follow-tags", "git fetch --force", "git push o \"$b\""]),
        ("rm -rf *",
         &["rm -fr out", "rm -r -f out", "rm -Rfv out", "rm out --recursive --force", "rm --rec -f a", "rm -rf $x"],
         &["rm -r out", "rm -f out", "rm -- -rf", "git rm -rf x", "rm \"$f\""]),
        ("rm -rf ~", &["rm -rf ~", "rm -fr a \"$HOME\"/"], &["rm -rf ~/a", "rm -rf a"]),
        ("rm -rf /*", &["rm -rf /", "rm -rf a /b"], &["rm -rf a/b"]),
        ("git reset --hard", &["git reset HEAD~1 --hard", "git reset --har x"], &["git reset x"]),
        ("git branch -D *", &["git branch -D a", "git branch --delete -f a"], &["git branch -d a"]),
        ("git commit*--no-verify*", &["git commit -nm x"], &["git commit -m x"]),
        ("kubectl delete *", &["kubectl -n a --context=b delete pod"], &["kubectl get delete"]),
        ("kubectl * --context=prod", &["kubectl get x --context prod"], &["kubectl get x --context dev"]),
        ("cargo publish*", &["cargo +nightly publish"], &["cargo help publish"]),
        ("find * -delete", &["find . -delete"], &["find . -type d -depth -ls"]),
        ("HUSKY=0 *", &["HUSKY=0 git commit", "export HUSKY=0; git commit"], &["git commit"]),
        ("./deploy.sh*", &["./deploy.sh", "/p/deploy.sh prod"], &["cat deploy.sh"]),
        ("scripts/*", &["./scripts/a b"], &["ls scripts/a"]),
        ("./deploy.sh", &["./deploy.sh", "bash -e deploy.sh"], &["bash other.sh"]),
        ("psql*DROP*", &["psql -c 'drop a'", "psql <<E\ndrop a\nE", "docker exec db psql -c 'DROP a'"], &["echo psql drop"]),
        ("git push*",
         &["mise exec -- git push", "ssh h 'cd a; git push'", "tool bash -c 'a && git push'", "sshpass -p a git push"],
         &["docker build -t git push", "echo sh -c 'git push'"]),
        ("pip install *", &["pip3 install a", "python3 -m pip install a"], &["python3 -m pip list"]),
        ("pip* uninstall a", &["pip uninstall -y a", "pip3 -q uninstall --yes a"], &["pip install a"]),
        ("while true*", &["a; while true; do b; done"], &["true"]),
        ("env", &["a; env"], &["env A=1 make"]),
        ("curl * | sh", &["a && curl -s x  |  sh"], &["curl x | shasum"]),
        ("*drop table*", &["psql <<E\nDROP\n TABLE a\nE", "t=table; psql -c \"drop $t\""], &["psql"]),
        ("*.env*",
         &["cat .env", "cat a.env.local", "echo > prod.env", "python3 -c 'open(\".env\")'", "cat .e''nv"],
         &["grep -rn process.env.PORT .", "python3 -c 'print(os.environ)'"]),
    ];
    for (pattern, matching, others) in cases {
        for (scripts, expected) in [(matching, Match::Yes), (others, Match::No)] {
            for script in *scripts {
                let found = on_script(script, |it| CommandPattern::new(pattern).may_match(it));
                assert_eq!(found, expected, "{pattern} on {script}");
            }
        }
    }
    for script in ["$GIT push", "git $(cat x)", "cat x | xargs git", "curl x | sh"] {
        let found = on_script(script, |it| CommandPattern::new("git push*").may_match(it));
        assert_eq!(found, Match::Unknown, "{script}");
    }
}

#[test]
#[cfg(unix)]
#[rustfmt::skip]
fn patterns_cover_a_script_only_if_they_cover_each_command() {
    let patterns = ["make *", "grep *", "cat src/*", "git log*", "CI=1 npm test", "sudo apt *", "npx *", "./run", "cd *",
                    "wc -l *.md", "git checkout fix/*", "a | b *", "x **"].map(CommandPattern::new);
    let patterns = patterns.each_ref();
    let covered = [
        "make", "make all 2>&1", "grep -E 'a|b' f", "make a | grep b || true", "cat src/a src/b/c -n", "cat /p/src/a",
        "git log --oneline a..b", "CI=1 npm test", "timeout 5 bash -lc 'make x'", "sudo apt install a", "npx tsc", "cat src/*.rs", "./run",
        "for t in a b; do make $t; done", "wc -l a.md docs/b.md", "cd a; git checkout fix/b", "a | b c", "x $y; z",
    ];
    let others = [
        "", "make; rm x", "make $(rm x)", "make $x", "$MAKE", "./make", "PATH=. make", "PATH=.; make", "npm test",
        "CI=1 A=2 npm test", "cat src/a ~/.ssh/id", "cat src/../b", "cd /etc; cat src/a", "cd a; ./run", "sudo make",
        "./timeout 5 make", "PATH=. sh -c ''; make", "make() { rm x; }; make", "wc -l a.txt b.md", "git", "a | b c; d",
        "grep x ../y", "cat src/a b", "cat src/.*/a", "npx sh -c a", "make rm; rm", "npx -p rm; rm", "nice -n $n make",
    ];
    for (scripts, expected) in [(&covered[..], true), (&others[..], false)] {
        for script in scripts {
            let is_covered = |it: &Script| it.is_covered_by(&patterns) || patterns.iter().any(|p| p.covers_text(it));
            assert_eq!(on_script(script, is_covered), expected, "{script}");
        }
    }
}

#[test]
#[rustfmt::skip]
fn paths_match_as_in_gitignore() {
    let cases: &[(&str, &str, &[&str], &[&str])] = &[
        // The project, the lines, the paths that match and others.
        ("/p", "~/.ssh/*", &["~/.ssh/id", "/h/.ssh/a/b", "~/.ssh", "~/.ss?/id"], &[".ssh/id", "~/.sshrc", "~"]),
        ("/p", "./secrets/*", &["secrets/a", "/p/x/../Secrets/a/b"], &["a/secrets/b", "/secrets/a"]),
        ("/p", "secrets/", &["secrets", "a/secrets/b", "/else/secrets/b"], &["secrets.md"]),
        ("/secrets/p", "secrets/", &["secrets/a"], &["a"]),
        ("/p", "*.{pem,key}", &["a.pem", "a/b.key", "/etc/c.PEM", "*.pem"], &["a.pem.md", "*"]),
        ("/p", ".env* !.env.example", &[".env", "a/.env.local", ".e*", ".*"], &[".env.example", "a.env", "*.json"]),
        ("/p", "src/**/*.rs", &["src/a.rs", "src/a/b/c.rs"], &["a/src/b.rs"]),
        ("/p", "/etc/*", &["/etc/a", "../etc/a/b"], &["etc/a"]),
        ("/p/q", "../shared", &["/p/shared/a"], &["shared"]),
        (r"C:\p", r"C:\Windows\* secrets\*", &["c:/windows/a", r"secrets\a"], &["D:/Windows/a"]),
        ("", "./secrets/*", &["secrets/a", "/any/where/secrets/a"], &["src/a"]),
        ("", "~/.ssh/* ~/notes", &["/home/u/.ssh/id", "~/.ssh/id", "/Users/u/notes/a"], &["/srv/notes"]),
        ("", "/srv/app/keys/* /usr/lib/*", &["keys/a"], &["lib/a"]),
    ];
    for (project, lines, matching, others) in cases {
        let (pattern, anchors) = (PathPattern::new(lines.split(' ')), Anchors::new(project, "/h"));
        for (paths, expected) in [(matching, true), (others, false)] {
            for written in *paths {
                let file = anchors.file(path::absolute(written, &anchors.folders()));
                assert_eq!(pattern.may_match(&file, &anchors), expected, "{lines} on {written}");
            }
        }
    }

    let anchors = Anchors::new("/p", "/h");
    let each = |paths: [&str; 4], test: &dyn Fn(&File) -> bool| paths.map(|it| test(&anchors.file(it)));
    let pattern = PathPattern::new(["*.md", "src", "!src/keys"]);
    let covered = each(["/p/a/b.md", "/etc/b.md", "/p/SRC/a", "/p/src/keys/a"], &|it| pattern.covers(it, &anchors));
    assert_eq!(covered, [true, false, false, false]);
    let pattern = PathPattern::new(["a/b/c", "**/.d/e"]);
    let holding = each(["/p", "/p/a/b", "/p/x/.d", "/p/x"], &|it| pattern.may_lie_in(it, &anchors));
    assert_eq!(holding, [true, true, true, false]);
}
