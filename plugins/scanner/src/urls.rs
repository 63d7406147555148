//! Secrets in a URL: its password, a token as its user, and the path of a webhook.

use std::ops::Range;

use crate::secret_names::{is_placeholder, looks_random};
use crate::view::View;
use crate::words::{ends_with_any, is_among};

const MAX_URL: usize = 256;
/// The end of a host, and the start of the paths there that are all a caller needs.
const WEBHOOKS: [(&str, &str); 9] = [
    ("hooks.slack.com", "/services/"),
    ("hooks.slack.com", "/workflows/"),
    ("hooks.slack.com", "/triggers/"),
    ("hooks.slack-gov.com", "/services/"),
    ("discord.com", "/api/webhooks/"),
    ("discordapp.com", "/api/webhooks/"),
    (".webhook.office.com", "/webhookb2/"),
    ("outlook.office.com", "/webhook/"),
    ("api.telegram.org", "/bot"),
];
/// After these, a path is a database's name, so the last `@` is the one before the host.
const DATABASES: [&str; 12] = [
    "amqp",
    "amqps",
    "mariadb",
    "mongodb",
    "+srv",
    "mssql",
    "mysql",
    "postgres",
    "postgresql",
    "redis",
    "rediss",
    "psycopg2",
];
/// What services want as the password when the user is a token.
const FILLERS: [&str; 3] = ["", "x", "x-oauth-basic"];

/// The secret in the URL whose `://` lies at `mark..start`.
pub(crate) fn secret(view: &View<'_>, mark: usize, start: usize) -> Option<Range<usize>> {
    let host =
        view.run(start, MAX_URL, |it| it.is_ascii_alphanumeric() || matches!(it, b'.' | b'-'));
    match view.byte(host) {
        b'/' | b'\\' => webhook(view, start..host),
        b':' if host == start && view.byte(host + 1) == b'/' => None,
        _ => login(view, mark, start),
    }
}

fn webhook(view: &View<'_>, host: Range<usize>) -> Option<Range<usize>> {
    let after = |path: &str| {
        path.bytes().try_fold(host.end, |at, wanted| {
            let at = at + usize::from(wanted == b'/' && view.byte(at) == b'\\');
            (view.byte(at) == wanted).then_some(at + 1)
        })
    };
    let mut hooks = WEBHOOKS.iter().filter(|(name, _)| view.text[host.clone()].ends_with(name));
    let start = hooks.find_map(|(_, path)| after(path))?;
    let is_in_path = |it: u8| it.is_ascii_alphanumeric() || b"/-_:@".contains(&it);
    let mut end = view.run(start, MAX_URL, is_in_path);
    while end < start + MAX_URL && view.literal(end, r"\/").is_some() {
        end = view.run(end + 1, start + MAX_URL - end, is_in_path);
    }
    // The secret ends with its last random step. A method's name may follow.
    let is_token = |step: &str| {
        step.len() >= 16
            && !is_placeholder(step)
            && step.contains(char::is_alphabetic)
            && looks_random(step, 16)
    };
    let steps = view.text[start..end].split_inclusive('/').scan(start, |at, step| {
        *at += step.len();
        let plain = step.trim_end_matches(['/', '\\']);
        Some(is_token(plain).then_some(*at - (step.len() - plain.len())))
    });
    steps.flatten().last().map(|end| start..end)
}

/// In `user:password@host`. A password may hold an `@` or a `/` of its own.
fn login(view: &View<'_>, mark: usize, start: usize) -> Option<Range<usize>> {
    let is_in_url =
        |it: u8| it.is_ascii_graphic() && !matches!(it, b'"' | b'\'' | b'`' | b'<' | b'>' | b'\\');
    let mut end = view.run(start, MAX_URL, |it| is_in_url(it) && it != b'/');
    let authority = &view.text[start..end];
    if let Some((user, after)) = authority.split_once(':').filter(|_| view.byte(end) == b'/') {
        let is_database = ends_with_any(view.behind(mark, 12), &DATABASES);
        let is_port = after.is_empty() && user.len() == 1
            || !after.is_empty() && after.bytes().all(|it| it.is_ascii_digit() || it == b'*')
            || after.starts_with(['$', '{', '%', '#', '['])
            || after.eq_ignore_ascii_case("port");
        if !user.starts_with('[') && (is_database || !is_port && !authority.contains('@')) {
            // A query may hold an address, and another URL may follow.
            let rest = &view.text[end..view
                .run(end, start + MAX_URL - end, |it| is_in_url(it) && !b"?,;".contains(&it))];
            let rest = rest.split("://").next().unwrap_or(rest);
            let at = if is_database { rest.rfind('@') } else { rest.find('@') };
            end += at.map_or(0, |at| at + 1);
        }
    }
    let (login, _) = view.text[start..end].rsplit_once('@')?;
    let password = login.split_once(':').map_or("", |(_, password)| password);
    let is_port =
        password.split_once(['?', '#', ',']).is_some_and(|(it, _)| it.parse::<u16>().is_ok());
    in_login(login, start).filter(|_| !is_port)
}

/// The secret in `user:password`, which stands at `start`.
pub(crate) fn in_login(login: &str, start: usize) -> Option<Range<usize>> {
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    if is_among(password.as_bytes(), &FILLERS) {
        let is_token =
            !user.contains(['?', '#', '@']) && looks_random(user, 16) && !is_placeholder(user);
        return is_token.then_some(start..start + user.len());
    }
    let is_sample = is_among(password.as_bytes(), &["pass", "passwd", "password"]);
    (!is_sample && !is_placeholder(password)).then_some(start + user.len() + 1..start + login.len())
}
