//! Refuses TOML that would overflow the stack.

use toml_parser::Source;
use toml_parser::parser::{Event, EventKind, RecursionGuard, parse_document};

/// The deepest nesting below a table's header.
const MAX_DEPTH: u32 = 80;

/// Call this before `toml_edit`, which limits brackets and dotted keys each on their own, and so
/// lets the two together nest thousands of levels deep. Other faults are left for it to report.
pub fn check_nesting(text: &str) -> Result<(), String> {
    let (mut open, mut depth, mut deepest) = (Vec::new(), 0, 0);
    let mut measure = |event: Event| {
        match event.kind() {
            EventKind::KeySep => depth += 1,
            EventKind::InlineTableOpen | EventKind::ArrayOpen => {
                depth += 1;
                open.push(depth);
            }
            EventKind::InlineTableClose | EventKind::ArrayClose => {
                open.pop();
                depth = open.last().copied().unwrap_or(0);
            }
            EventKind::Scalar | EventKind::StdTableClose | EventKind::ArrayTableClose => {
                depth = open.last().copied().unwrap_or(0);
            }
            _ => {}
        }
        deepest = depth.max(deepest);
    };
    let tokens = Source::new(text).lex().into_vec();
    parse_document(&tokens, &mut RecursionGuard::new(&mut measure, MAX_DEPTH), &mut ());
    if deepest > MAX_DEPTH {
        return Err(format!("it is nested deeper than {MAX_DEPTH} levels"));
    }
    Ok(())
}

#[test]
fn dots_and_brackets_add_up_but_neighbours_do_not() {
    let nested = |levels| "a.b = {".repeat(levels) + &"}".repeat(levels);
    assert!(check_nesting(&nested(40)).is_ok() && check_nesting(&nested(41)).is_err());
    let wide = "[a.b]\n[[c.d]]\ne.f = 1.5\ng.h = [{i.j = [], k.l = '{.'}, {}]\n".repeat(100);
    assert_eq!(check_nesting(&wide), Ok(()));
}
