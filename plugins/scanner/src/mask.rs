//! Hides secrets irreversibly, for logs.

use std::borrow::Cow;
use std::sync::LazyLock;

use crate::class::Class;
use crate::kind::Kind;
use crate::scan::{Rules, by_name, replace};

static SECRETS: LazyLock<Rules> =
    LazyLock::new(|| Rules::new(vec![Kind::Key, Kind::Secret], Vec::new()));

/// `text` with `[KEY]` or `[SECRET]` in place of each of those. Personal data stays.
pub fn mask_secrets(text: &str) -> Cow<'_, str> {
    mask_secret_field("", text)
}

/// The same, for a text that stands under the key `name` of an object.
pub fn mask_secret_field<'a>(name: &str, text: &'a str) -> Cow<'a, str> {
    let named = |plain: &str, found: &mut Vec<_>| found.extend(by_name(name, plain));
    let masked = replace(&SECRETS, text, named, &mut |class, value, out| match class {
        Class::Label => out.push_str(value),
        _ => out.extend(["[", class.name(&[]), "]"]),
    });
    masked.map_or(text.into(), Cow::Owned)
}
