//! Expands `{a,b}` and `{1..3}`, for shell words and for path patterns.

/// The most words that one word may become.
const MAX_WORDS: usize = 1024;
/// A longer word with braces is not expanded.
const MAX_ITEMS: usize = 1024;

/// The words that `word` stands for, or `None` if they are too many. `plain` gives the character
/// of an item that is not quoted, and only those can be braces or commas.
pub(crate) fn expand<T: Clone + From<char>>(
    word: Vec<T>,
    plain: impl Fn(&T) -> Option<char>,
) -> Option<Vec<Vec<T>>> {
    let (mut done, mut waiting) = (Vec::new(), vec![word]);
    while let Some(word) = waiting.pop() {
        let Some((open, close, choices)) = first_group(&word, &plain) else {
            done.push(word);
            continue;
        };
        if word.len() > MAX_ITEMS || done.len() + waiting.len() + choices.len() > MAX_WORDS {
            return None;
        }
        let (before, after) = (&word[..open], &word[close + 1..]);
        waiting.extend(choices.iter().rev().map(|choice| [before, choice, after].concat()));
    }
    Some(done)
}

/// The places of the braces of the leftmost group, and its choices.
fn first_group<T: Clone + From<char>>(
    word: &[T],
    plain: &impl Fn(&T) -> Option<char>,
) -> Option<(usize, usize, Vec<Vec<T>>)> {
    // For each open brace, its place and then those of its commas.
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut first: Option<Vec<usize>> = None;
    let range = |marks: &[usize]| {
        let inside = word.get(marks[0] + 1..marks[1]).filter(|it| it.len() < 48)?;
        range(&inside.iter().map(plain).collect::<Option<String>>()?)
    };
    for (at, item) in word.iter().enumerate() {
        match (plain(item), open.last_mut()) {
            (Some('{'), _) => open.push(vec![at]),
            (Some(','), Some(marks)) => marks.push(at),
            (Some('}'), Some(marks)) => {
                marks.push(at);
                let marks = open.pop()?;
                let is_earlier = first.as_ref().is_none_or(|first| marks[0] < first[0]);
                if is_earlier && (marks.len() > 2 || range(&marks).is_some()) {
                    first = Some(marks);
                }
            }
            _ => {}
        }
    }
    let marks = first?;
    let choices = match marks.len() {
        2 => range(&marks)?.iter().map(|it| it.chars().map(T::from).collect()).collect(),
        _ => marks.windows(2).map(|pair| word[pair[0] + 1..pair[1]].to_vec()).collect(),
    };
    Some((marks[0], *marks.last()?, choices))
}

/// The values of `1..3`, `01..10..2` or `a..c`, cut off once they are too many.
fn range(written: &str) -> Option<Vec<String>> {
    let (first, rest) = written.split_once("..")?;
    let (last, step) = rest.split_once("..").unwrap_or((rest, "1"));
    let step = step.parse::<i32>().ok()?.unsigned_abs().max(1);
    let values = |first: i64, last: i64| {
        let count = (first.abs_diff(last) / u64::from(step)).min(MAX_WORDS as u64) as i64;
        (0..=count).map(move |index| first + index * i64::from(step) * (last - first).signum())
    };
    if let ([first], [last]) = (first.as_bytes(), last.as_bytes())
        && first.is_ascii_alphabetic()
        && last.is_ascii_alphabetic()
    {
        let letters = values((*first).into(), (*last).into());
        return Some(letters.map(|code| char::from(code as u8).to_string()).collect());
    }
    let is_padded = [first, last].iter().any(|end| end.len() > 1 && end.starts_with('0'));
    let width = if is_padded { first.len().max(last.len()) } else { 0 };
    let numbers = values(first.parse::<i32>().ok()?.into(), last.parse::<i32>().ok()?.into());
    Some(numbers.map(|number| format!("{number:0width$}")).collect())
}
