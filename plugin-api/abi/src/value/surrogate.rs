//! Half a surrogate pair in JSON text, which JavaScript writes when it cuts a string in an emoji.

use std::borrow::Cow;

/// The length of an escape such as `\ud83d`.
const ESCAPE: usize = 6;

/// JSON text in which each escaped half of a surrogate pair that lacks its other half is `\ufffd`,
/// the replacement character. JavaScript does the same when it writes such a string to a file or a
/// command. No byte changes its position.
pub fn replace_lone_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    let (mut replaced, mut at) = (Cow::Borrowed(json), 0);
    while let Some(skipped) = json.iter().skip(at).position(|&byte| byte == b'\\') {
        at += skipped;
        at += match (code_unit(json, at), code_unit(json, at + ESCAPE)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 2 * ESCAPE,
            (Some(0xD800..=0xDFFF), _) => {
                replaced.to_mut()[at..at + ESCAPE].copy_from_slice(br"\ufffd");
                ESCAPE
            }
            // The escaped character may be a backslash, which starts no escape.
            _ => 2,
        };
    }
    replaced
}

fn code_unit(json: &[u8], at: usize) -> Option<u32> {
    let digits = json.get(at..at + ESCAPE)?.strip_prefix(br"\u")?;
    digits.iter().try_fold(0, |unit, &digit| Some(unit * 16 + char::from(digit).to_digit(16)?))
}
