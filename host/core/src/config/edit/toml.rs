//! Edits TOML in place.

use toml_edit::{Array, DocumentMut, Item, RawString, Table, Value};

use super::change::Change;

pub(super) fn edit(text: &str, keys: &[&str], change: Change) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    // With no keys yet, the comments of a file would otherwise end up below the new ones.
    let heading = document.is_empty().then(|| {
        document.set_trailing("");
        text.lines().flat_map(|line| [line, "\n"]).collect::<String>()
    });
    let (last, parents) = keys.split_last()?;
    let mut item = document.as_item_mut();
    for key in parents {
        let child = if item.is_inline_table() {
            Item::Value(toml_edit::InlineTable::new().into())
        } else {
            let mut table = Table::new();
            table.set_implicit(true);
            Item::Table(table)
        };
        item = item.as_table_like_mut()?.entry(key).or_insert(child);
    }
    let item = item.as_table_like_mut()?.entry(last).or_insert(toml_edit::value(false));
    let value = item.as_value_mut()?;
    match change {
        Change::SetFlag(flag) => replace(value, flag.into()),
        Change::SetList(names) => replace(value, names.iter().collect()),
        Change::Push(name) => push(value.as_array_mut()?, name),
        Change::Remove(index) => remove(value.as_array_mut()?, index),
    }
    Some(heading.unwrap_or_default() + &document.to_string())
}

fn replace(old: &mut Value, mut new: Value) {
    *new.decor_mut() = old.decor().clone();
    *old = new;
}

fn text(raw: Option<&RawString>) -> String {
    raw.and_then(RawString::as_str).unwrap_or_default().to_owned()
}

/// Takes the blanks and comments between the last item and the bracket.
fn take_end(list: &mut Array) -> String {
    let mut end = String::new();
    if let Some(last) = list.iter_mut().last() {
        end = text(last.decor().suffix());
        last.decor_mut().set_suffix("");
    }
    end += &text(Some(list.trailing()));
    list.set_trailing("");
    end
}

fn push(list: &mut Array, name: &str) {
    let before_last = list.iter().last().map(|last| text(last.decor().prefix()));
    let end = take_end(list);
    // The comment of the last item stays on its line.
    let (comments, closing) = end.split_at(end.rfind('\n').unwrap_or(0));
    let gap = match before_last.as_deref().map(|before| before.rsplit_once('\n')) {
        Some(Some((_, indent))) => format!("\n{indent}"),
        _ if closing.starts_with('\n') => "\n    ".to_owned(),
        Some(None) => " ".to_owned(),
        None => String::new(),
    };
    list.push_formatted(Value::from(name).decorated(format!("{comments}{gap}"), ""));
    list.set_trailing(closing);
}

/// `toml_edit` attaches a comment to the item after it, so a removed item's comments move to the
/// next one.
fn remove(list: &mut Array, index: usize) {
    let mut end = take_end(list);
    let removed = list.remove(index);
    let before = text(removed.decor().prefix()) + &text(removed.decor().suffix());
    let comments = before.rfind('\n').map(|line_end| &before[..line_end]);
    let join = |after: &str| match (comments, after.split_once('\n')) {
        (Some(comments), Some(("", _))) => format!("{comments}{after}"),
        (Some(comments), Some(_)) => format!("{comments}\n{after}"),
        (None, Some(_)) => after.to_owned(),
        (_, None) => before.clone(),
    };
    if let Some(next) = list.get_mut(index) {
        let prefix = join(&text(next.decor().prefix()));
        next.decor_mut().set_prefix(prefix);
    } else if comments.is_some() {
        end = join(&end);
    }
    list.set_trailing(end);
}
