//! Masks the passwords and tokens that a command passes in its options.
//!
//! The secret scanner also serves `pii_guardrail`, where a false match hides text from the model,
//! so it skips short and ordinary values. In the journal a false match costs one word, so this
//! masks an option's value whatever it looks like.

use std::ops::Range;

use crate::quotes::replace_all;

const SECRET: &str = "[SECRET]";
/// The labels that earlier masking leaves in place of a secret.
const LABELS: [&str; 3] = [SECRET, "[KEY]", "[hidden]"];
/// How many levels of quoted commands, as in `ssh host "sh -c '...'"`, are searched.
const MAX_DEPTH: usize = 3;

/// In any program, an option whose name ends with one of these takes a secret.
#[rustfmt::skip]
const ENDINGS: [&str; 21] = [
    "password", "passwd", "passphrase", "-pass", "keypass", "storepass", "-passin", "-passout",
    "-pw", "-pwd", "secret", "token", "bearer", "-auth", "-creds", "-credentials", "apikey",
    "api-key", "access-key", "account-key", "secret-key",
];
/// Options that start with one of these take no value, as in `--no-password`.
const SWITCHES: [&str; 3] = ["--no-", "--ask-", "--with-"];

/// Words that name a program or a subcommand, and its other options that take a secret. A final
/// `*` in a name matches any ending. In an option it means that the value can't be the next word.
const PROGRAMS: [(&[&str], &[&str]); 17] = [
    (&["curl"], &["-u", "-U", "-b", "--user", "--proxy-user", "--cookie"]),
    (&["http", "https", "xh", "xhs", "redis-cli", "valkey-cli"], &["-a"]),
    (&["mysql*", "mariadb*", "7z*", "rar", "unrar"], &["-p*"]),
    (&["mongo*", "cqlsh", "cypher-shell", "sshpass"], &["-p"]),
    // As in `docker login`, `helm registry login` and `az login`.
    (&["login"], &["-p"]),
    (&["sqlcmd", "bcp", "ipmitool", "mosquitto_*", "zip", "unzip"], &["-P"]),
    (&["ldap*"], &["-w"]),
    (&["smbclient", "rpcclient"], &["-U", "--user"]),
    (&["lftp"], &["-u"]),
    (&["etcdctl"], &["--user"]),
    (&["ab"], &["-A", "-P"]),
    (&["snmp*"], &["-c", "-A", "-X"]),
    (&["ssh-keygen"], &["-N", "-P"]),
    // The subcommands of `openssl`, and of `security` on macOS.
    (&["enc", "aes-*"], &["-k", "-K"]),
    (&["add-generic-password", "add-internet-password"], &["-w"]),
    (&["unlock-keychain", "create-keychain"], &["-p"]),
    // As in `gh secret set` and `kubectl create secret`.
    (&["secret"], &["-b", "--body", "--from-literal"]),
];

/// Returns `text` with `[SECRET]` in place of the value of each option that takes a secret.
pub(crate) fn without_credentials(text: &str) -> String {
    let mut values = Vec::new();
    find(text, 0..text.len(), 0, &mut values);
    values.retain(|value| is_literal(&text[value.clone()]));
    replace_all(text, values, SECRET)
}

/// Adds the secret values of the commands in `text[range]` to `values`.
fn find(text: &str, range: Range<usize>, depth: usize, values: &mut Vec<Range<usize>>) {
    let (mut options, mut expects_value) = (Vec::new(), false);
    for place in words(text, range) {
        let place = without_option_quotes(text, place);
        let word = &text[place.clone()];
        if word.starts_with(is_separator) {
            (options, expects_value) = (Vec::new(), false);
        } else if std::mem::take(&mut expects_value) && !word.starts_with("--") {
            values.push(place);
        } else if let Some(start) = value_start(word, &options) {
            expects_value = start == word.len() && !word.ends_with('=');
            values.push(place.start + start..place.end);
        } else if word.contains(char::is_whitespace) {
            // This is quoted text, which may be a command for another shell.
            if let Some(open) = word.find(['\'', '"']).filter(|_| depth < MAX_DEPTH) {
                let end = place.end - usize::from(word[open + 1..].ends_with(&word[open..=open]));
                find(text, place.start + open + 1..end, depth + 1, values);
            }
        } else if word == "ssh" {
            // After `sshpass -p PASSWORD ssh`, `-p` is a port.
            options.clear();
        } else {
            let new = Vec::from_iter(options_of(word).filter(|it| !options.contains(it)));
            options.extend(new);
        }
    }
}

/// The place of a word such as `'--password=a b'` without its quotes. Other words are unchanged.
fn without_option_quotes(text: &str, place: Range<usize>) -> Range<usize> {
    match text.as_bytes()[place.clone()] {
        [open @ (b'\'' | b'"'), b'-', .., close] if open == close => place.start + 1..place.end - 1,
        _ => place,
    }
}

/// The secret options of the program that `word` names, if any.
fn options_of(word: &str) -> impl Iterator<Item = &'static str> {
    let name = word.rsplit('/').next().unwrap_or(word).trim_end_matches(".exe");
    let is_named =
        move |it: &&str| it.strip_suffix('*').map_or(name == *it, |it| name.starts_with(it));
    let programs = PROGRAMS.iter().filter(move |(names, _)| names.iter().any(is_named));
    programs.flat_map(|(_, options)| options.iter().copied())
}

/// If `word` is an option that takes a secret, returns where its value starts. The word's length
/// means that the value is the next word.
fn value_start(word: &str, options: &[&str]) -> Option<usize> {
    word.starts_with('-').then_some(())?;
    let name = word.split('=').next().unwrap_or(word);
    let short = options.iter().find_map(|option| {
        let (is_attached, option) = (option.ends_with('*'), option.trim_end_matches('*'));
        // As in `curl -su LOGIN`.
        let ends_group = word.len() <= 5
            && word[1..].bytes().all(|it| it.is_ascii_alphabetic())
            && word.ends_with(&option[1..]);
        match word.strip_prefix(option) {
            _ if option.len() > 2 => None,
            Some("") if is_attached => None,
            Some(_) => Some(option.len()),
            None => (ends_group && !is_attached).then_some(word.len()),
        }
    });
    let spelled = name.to_ascii_lowercase().replace('_', "-");
    let is_secret = name.len() > 2 && options.contains(&name)
        || ENDINGS.iter().any(|ending| spelled.ends_with(ending))
            && !SWITCHES.iter().any(|start| spelled.starts_with(start));
    // `mysql -pmypassword` has its value attached, and `openssl -pass` has not.
    let short = short.filter(|_| !is_secret || options.contains(&"-p*"));
    short.or(is_secret.then(|| word.len().min(name.len() + 1)))
}

/// Whether a value is worth masking: it is not a variable, a pattern or masked already.
fn is_literal(value: &str) -> bool {
    let value = value.trim_matches('"');
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        let name = name.trim_matches(['{', '}']);
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name.bytes().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == b'_')
    });
    let is_masked = LABELS.iter().any(|label| value.trim_end_matches('\'').ends_with(label));
    value.contains(char::is_alphanumeric) && !is_variable && !is_masked
}

fn is_separator(c: char) -> bool {
    ";&|\n()`<>".contains(c)
}

/// Splits `text[range]` into shell words, which keep their quotes, and single separators.
fn words(text: &str, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let (end, mut at) = (range.end, range.start);
    std::iter::from_fn(move || {
        let mut rest = text[at..end].trim_start_matches([' ', '\t', '\r']);
        while let Some(next_line) = rest.strip_prefix("\\\n").or(rest.strip_prefix("\\\r\n")) {
            rest = next_line.trim_start_matches([' ', '\t']);
        }
        let (mut quote, mut is_escaped) = (None, false);
        let length = rest.find(|c: char| {
            match (quote, c) {
                _ if std::mem::take(&mut is_escaped) => {}
                (None | Some('"'), '\\') => is_escaped = true,
                (None, '\'' | '"') => quote = Some(c),
                (None, _) => return matches!(c, ' ' | '\t' | '\r') || is_separator(c),
                (Some(open), _) => quote = Some(open).filter(|open| *open != c),
            }
            false
        });
        let start = end - rest.len();
        at = start + length.unwrap_or(rest.len()).max(1);
        (start < end).then_some(start..at)
    })
    .fuse()
}

#[cfg(test)]
mod tests {
    use super::without_credentials;

    /// In each command, `«` and `»` enclose what must be masked.
    #[test]
    fn only_the_values_of_secret_options_are_masked() {
        for marked in [
            "http -a «user:pw» example.test",
            "/usr/bin/xh -A bearer --auth=«abc» GET example.test",
            "https -va «'u:two words'» example.test | grep -a x",
            "curl -s -b «'a=b; c=d'» host",
            "curl \\\n  -su \\\n  «sk:» host --next -u«é:é» host",
            "http '--auth=«u:two words»' '-a' «'a:b'» example.test",
            "gh secret set A --body=«b»",
            "kubectl create secret generic db --from-literal=«a=b» --from-literal «c=d»",
            "sudo mysqldump -u root -p«mypassword» shop",
            "mysql -p shop",
            "sshpass -p «a» ssh -p 22 host \"mongosh -p «'b c'»\"",
            "sh -c 'cd a && zip -rP «a» b.zip c'",
            "# don't\nldapsearch -x -w «a» -b dc=b",
            "helm registry login host -p «a»; mkdir -p b",
            "openssl enc -k «a» -pass «pass:b» -in c",
            "keytool -storepass «a» -Ddb.password=«b» --API_KEY «c» --token «$ecret1»",
            "docker login --password-stdin host < file",
            "psql --no-password shop --password --host a --token= b",
            "deploy --token \"$TOKEN\" --password ${DB_PASSWORD} --secret [KEY] --pass *",
            "curl -u ann:[SECRET] host",
            "git commit -a -m 'one two' - -é '",
        ] {
            let pieces = || marked.split(['«', '»']);
            let masked = pieces().zip([false, true].into_iter().cycle());
            let masked = masked.map(|(text, is_secret)| if is_secret { "[SECRET]" } else { text });
            assert_eq!(
                without_credentials(&String::from_iter(pieces())),
                String::from_iter(masked)
            );
        }
    }
}
