//! Takes the content of files out of a shell command.

use std::ops::Range;
use std::sync::LazyLock;

use praisonai_host_tools::shell::{Outline, Quoting};
use regex::bytes::Regex;

use crate::quotes::{HIDDEN, replace_all};

/// The patterns below match only a script that has one of these words.
const WORDS: [&str; 3] = ["echo", "printf", "<<<"];

/// A pipe, or a redirection to a file. What is printed may then be content, or a password.
static DIVERTED: LazyLock<Regex> = LazyLock::new(|| pattern(r"[^|]\|[^|]|>\s*[^&\s]"));

/// The arguments of `echo` and `printf`, before and after a redirection.
static PRINTED: LazyLock<Regex> = LazyLock::new(|| {
    let arguments = r"[ \t]+([^;&|<>\n]*[^;&|<>\s])";
    let redirection = r"[ \t]*&?>>?[ \t]*[^;&|>\s]+";
    pattern(&format!(r"\b(?:echo|printf)\b(?:{arguments})?(?:{redirection}{arguments})?"))
});

static HERE_STRING: LazyLock<Regex> = LazyLock::new(|| pattern(r"<<<\s*([^;&|<>)\s]+)"));

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?-u){text}")).expect("the pattern is valid")
}

/// `script` without its here-documents, its here-strings, what it prints to a file or a pipe, and
/// all but the first line of each quoted text.
pub(crate) fn without_content(script: &str) -> String {
    let is_searched = WORDS.iter().any(|word| script.contains(word));
    if !is_searched && !script.contains('\n') {
        return script.into();
    }
    let (outline, mut hidden) = (Outline::new(script), Vec::new());
    // A copy of the script with `_` for each quoted byte, so that the patterns see only syntax.
    let mut syntax = script.as_bytes().to_vec();
    for (range, quoting) in stretches(script, &outline) {
        let (text, end) = (&script[range.clone()], range.end);
        match quoting {
            Quoting::Bare => continue,
            Quoting::Document | Quoting::Verbatim => {
                hidden.push(range.start..end - usize::from(text.ends_with('\n')));
            }
            Quoting::Single | Quoting::Double => {
                let end = end - usize::from(text.ends_with(['\'', '"']));
                hidden.extend(text.find('\n').map(|at| range.start + at..end));
            }
            Quoting::Comment => {}
        }
        syntax[range].fill(b'_');
    }
    // The script itself is searched too, for one that it passes to another shell.
    for text in [&syntax, script.as_bytes()].into_iter().filter(|_| is_searched) {
        let printed = DIVERTED.is_match(text).then(|| PRINTED.captures_iter(text));
        for found in HERE_STRING.captures_iter(text).chain(printed.into_iter().flatten()) {
            hidden.extend(found.iter().skip(1).flatten().map(|it| it.range()));
        }
    }
    // Where the quoting is not known, any later line may be content.
    if !outline.is_parsed() || script.contains("$'") {
        hidden.extend(script.find('\n').map(|at| at + 1..script.len()));
    }
    replace_all(script, hidden, HIDDEN)
}

/// The stretches of a script that are quoted alike.
fn stretches(script: &str, outline: &Outline) -> Vec<(Range<usize>, Quoting)> {
    let mut stretches: Vec<(Range<usize>, Quoting)> = Vec::new();
    for (at, character) in script.char_indices() {
        let (end, quoting) = (at + character.len_utf8(), outline.quoting(at));
        match stretches.last_mut().filter(|(_, last)| *last == quoting) {
            Some((range, _)) => range.end = end,
            None => stretches.push((at..end, quoting)),
        }
    }
    stretches
}

#[cfg(test)]
mod tests {
    use super::without_content;

    #[test]
    fn content_is_taken_out_and_the_commands_stay() {
        for (script, expected) in [
            ("git push -f", "git push -f"),
            ("echo one\nrm -r 'é x'", "echo one\nrm -r 'é x'"),
            ("echo oops >&2", "echo oops >&2"),
            ("cat >a <<EOF\none\ntwo\nEOF\nrm b", "cat >a <<EOF\n[hidden]\nrm b"),
            ("cat >a <<'EOF'\n\"one\n$(two)\nEOF", "cat >a <<'EOF'\n[hidden]"),
            ("cat >a <<-EOF\n\tnever closed", "cat >a <<-EOF\n[hidden]"),
            ("echo 'a; b' > f && rm g", "echo [hidden] > f && rm g"),
            ("printf '%s\\n' é | sudo tee -a f", "printf [hidden] | sudo tee -a f"),
            ("echo a &> f", "echo [hidden] &> f"),
            ("{ echo a; echo b; } > f", "{ echo [hidden]; echo [hidden]; } > f"),
            ("> f echo a", "> f echo [hidden]"),
            ("echo > f a b", "echo > f [hidden]"),
            ("echo pw | sudo -S ls", "echo [hidden] | sudo -S ls"),
            ("ls || echo none", "ls || echo none"),
            ("sh -c 'echo text >> f'", "sh -c 'echo [hidden] >> f'"),
            ("cat <<< \"a b\" > f", "cat <<< [hidden] > f"),
            ("git commit -m 'one\n\ntwo' && ls", "git commit -m 'one[hidden]' && ls"),
            ("cat <<EOF ) \none\nEOF", "cat <<EOF ) \n[hidden]"),
        ] {
            assert_eq!(without_content(script), expected, "{script}");
        }
    }

    #[test]
    fn a_document_stays_hidden_around_a_substitution_and_inside_one() {
        for script in [
            "cat >a <<EOF\nprivate $(date) private\nprivate `id` ${x:-private}\nEOF",
            "git commit -m \"$(cat <<'EOF'\nprivate\nEOF\n)\"",
            "bash -c \"cat >a <<EOF\nprivate\nEOF\"",
            "python3 -c $'one\nprivate'",
        ] {
            let shown = without_content(script);
            assert!(!shown.contains("private"), "{shown}");
        }
    }
}
