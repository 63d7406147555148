//! The tool calls in a script of Codex's `exec` tool, such as `await tools.exec_command({cmd: "ls"})`.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use praisonai_plugin_api::{List, Map, Text, Value, View};
use tree_sitter::{Node, Parser};

use crate::patch::splice;

/// A longer script is opaque.
const MAX_BYTES: usize = 1 << 20;
/// An argument that nests deeper counts as computed.
const MAX_DEPTH: usize = 16;
/// Names through which a script can reach a tool without a call that we can read.
const INDIRECT: [&str; 7] =
    ["tools", "eval", "Function", "globalThis", "this", "import", "constructor"];

/// What a script calls.
#[derive(Default)]
pub(crate) struct Script {
    pub calls: Vec<Call>,
    /// Whether it may call more than that, or with other arguments.
    pub is_opaque: bool,
}

/// One call, without the arguments that are computed.
pub(crate) struct Call {
    pub view: View,
    /// Where the value of each argument is written.
    spans: Vec<(Text, Range<usize>)>,
}

impl Call {
    /// `script` with the arguments that differ in `edited` replaced.
    pub fn rewrite(&self, script: &str, edited: &Map) -> Option<String> {
        let changed = self.spans.iter().filter(|(name, _)| edited[name] != self.view.input[name]);
        let splices: Vec<_> =
            changed.map(|(name, span)| (span.clone(), edited[name].to_json())).collect();
        // Two arguments may be one constant.
        let starts: HashSet<_> = splices.iter().map(|(span, _)| span.start).collect();
        (starts.len() == splices.len()).then(|| splice(script, splices))
    }
}

pub(crate) fn read(source: &str) -> Script {
    let mut parser = Parser::new();
    let language = tree_sitter_javascript::LANGUAGE.into();
    let is_ready = source.len() <= MAX_BYTES && parser.set_language(&language).is_ok();
    let Some(tree) = is_ready.then(|| parser.parse(source, None)).flatten() else {
        return Script { calls: Vec::new(), is_opaque: true };
    };
    let mut reader = Reader {
        source,
        constants: HashMap::new(),
        understood: HashSet::new(),
        budget: 4 * MAX_BYTES,
        is_opaque: tree.root_node().has_error(),
    };
    let (mut calls, mut names) = (Vec::new(), Vec::new());
    for node in descendants(tree.root_node()) {
        match node.kind() {
            "lexical_declaration" => reader.declare(node),
            "call_expression" => calls.push(node),
            _ if node.is_named() && node.child_count() == 0 => names.push(node),
            _ => {}
        }
    }
    let calls = calls.into_iter().filter_map(|call| reader.call(call)).collect();
    let is_indirect = |node: &Node<'_>| {
        let is_name =
            node.kind().contains("identifier") || matches!(node.kind(), "this" | "import");
        let name = reader.text(*node);
        // A constant that is named elsewhere too may be hidden by another variable, or changed.
        let is_used = || reader.constants.get(name).is_some_and(|constant| constant.is_used);
        is_name
            && !reader.understood.contains(&node.id())
            && (INDIRECT.contains(&name)
                || name.contains('\\')
                || node.kind() != "property_identifier" && is_used())
    };
    Script { calls, is_opaque: reader.is_opaque || names.iter().any(is_indirect) }
}

/// Every node in the order of the source, without recursion.
fn descendants(root: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = root.walk();
    std::iter::successors(Some(root), move |_| {
        let mut has_moved = cursor.goto_first_child() || cursor.goto_next_sibling();
        while !has_moved && cursor.goto_parent() {
            has_moved = cursor.goto_next_sibling();
        }
        has_moved.then(|| cursor.node())
    })
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

struct Reader<'a> {
    source: &'a str,
    constants: HashMap<&'a str, Constant<'a>>,
    /// The names whose meaning we have followed.
    understood: HashSet<usize>,
    /// How many more bytes of arguments to read, since each call may name the same long constant.
    budget: usize,
    is_opaque: bool,
}

struct Constant<'a> {
    value: Node<'a>,
    is_used: bool,
}

impl<'a> Reader<'a> {
    fn text(&self, node: Node<'_>) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    fn declare(&mut self, declaration: Node<'a>) {
        for declarator in children(declaration) {
            let [name, value] =
                ["name", "value"].map(|field| declarator.child_by_field_name(field));
            if let (Some(name), Some(value)) = (name, value)
                && !self.constants.contains_key(self.text(name))
            {
                self.constants.insert(self.text(name), Constant { value, is_used: false });
                self.understood.insert(name.id());
            }
        }
    }

    /// Reads `tools.NAME(ARGUMENT)`.
    fn call(&mut self, call: Node<'a>) -> Option<Call> {
        let function = call.child_by_field_name("function")?;
        let object = function.child_by_field_name("object")?;
        let name = function.child_by_field_name("property")?;
        let arguments = call.child_by_field_name("arguments")?;
        if self.text(object) != "tools" || arguments.kind() != "arguments" {
            return None;
        }
        self.understood.insert(object.id());
        let members = match children(arguments).first().map(|first| self.resolve(*first)) {
            Some(object) if object.kind() == "object" => self.members(object),
            Some(text) => vec![("input".into(), text)],
            None => Vec::new(),
        };
        let (mut input, mut spans) = (Vec::new(), Vec::new());
        for (name, node) in members {
            let node = self.resolve(node);
            let value = self.literal(node, 0);
            self.is_opaque |= value.is_none();
            if let Some(value) = value {
                spans.push((name.clone(), node.byte_range()));
                input.push((name, value));
            }
        }
        Some(Call { view: View::new(self.text(name), input.into_iter().collect()), spans })
    }

    /// The value of a constant, or else `node` itself.
    fn resolve(&mut self, node: Node<'a>) -> Node<'a> {
        let is_name = matches!(node.kind(), "identifier" | "shorthand_property_identifier");
        let name = self.text(node);
        let Some(constant) = is_name.then(|| self.constants.get_mut(name)).flatten() else {
            return node;
        };
        let Some(budget) = self.budget.checked_sub(constant.value.byte_range().len()) else {
            return node;
        };
        (self.budget, constant.is_used) = (budget, true);
        self.understood.insert(node.id());
        constant.value
    }

    /// The members of an object whose names are written out.
    fn members(&mut self, object: Node<'a>) -> Vec<(Text, Node<'a>)> {
        let member = |member: Node<'a>| {
            if member.kind() == "shorthand_property_identifier" {
                return Some((self.text(member).into(), member));
            }
            let key = member.child_by_field_name("key")?;
            let name = match key.kind() {
                "property_identifier" => self.text(key).into(),
                "string" => self.string(key)?.into(),
                _ => return None,
            };
            Some((name, member.child_by_field_name("value")?))
        };
        let members: Vec<_> = children(object).into_iter().map(member).collect();
        self.is_opaque |= members.iter().any(Option::is_none);
        members.into_iter().flatten().collect()
    }

    fn literal(&mut self, node: Node<'a>, depth: usize) -> Option<Value> {
        let inner = |reader: &mut Self, node| {
            let node = reader.resolve(node);
            reader.literal(node, depth + 1)
        };
        match node.kind() {
            _ if depth > MAX_DEPTH => None,
            "string" | "template_string" => self.string(node).map(Value::from),
            "true" | "false" | "null" | "number" => self.text(node).replace('_', "").parse().ok(),
            "array" => {
                let items = children(node).into_iter().map(|item| inner(self, item));
                items.collect::<Option<List>>().map(Value::from)
            }
            "object" => {
                let members = self.members(node).into_iter();
                let members = members.map(|(name, node)| Some((name, inner(self, node)?)));
                members.collect::<Option<Map>>().map(Value::from)
            }
            "call_expression" => {
                let tag = self.text(node.child_by_field_name("function")?);
                let template = node.child_by_field_name("arguments")?;
                let raw = self.text(template).strip_prefix('`')?.strip_suffix('`')?;
                (tag == "String.raw" && !is_computed(template)).then(|| raw.into())
            }
            _ => None,
        }
    }

    fn string(&self, node: Node<'_>) -> Option<String> {
        // JavaScript's strings are UTF-16, and two escapes may make one character.
        let mut units = Vec::new();
        for piece in children(node) {
            match piece.kind() {
                "string_fragment" => units.extend(self.text(piece).encode_utf16()),
                "escape_sequence" => unescape(self.text(piece).strip_prefix('\\')?, &mut units)?,
                _ => return None,
            }
        }
        Some(String::from_utf16_lossy(&units))
    }
}

fn is_computed(template: Node<'_>) -> bool {
    children(template).iter().any(|piece| piece.kind() == "template_substitution")
}

fn unescape(escape: &str, units: &mut Vec<u16>) -> Option<()> {
    let code = match escape.chars().next()? {
        '\n' | '\r' | '\u{2028}' | '\u{2029}' => return Some(()),
        'x' | 'u' => u32::from_str_radix(escape[1..].trim_matches(['{', '}']), 16).ok()?,
        '0'..='7' => u32::from_str_radix(escape, 8).ok()?,
        'b' => 8,
        't' => 9,
        'n' => 10,
        'v' => 11,
        'f' => 12,
        'r' => 13,
        other => other.into(),
    };
    match u16::try_from(code) {
        Ok(unit) => units.push(unit),
        Err(_) => units.extend(&*char::from_u32(code)?.encode_utf16(&mut [0; 2])),
    }
    Some(())
}
