//! Edits of one settings file, each of which can be taken back.

use std::mem;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::document::{self, Document, dotted};
use crate::record::{SetValue, Undo};

pub struct Draft {
    pub document: Document,
    pub undo: Undo,
    /// What was done, for the user.
    pub changes: Vec<String>,
    /// Whether the file has nothing left but what we made.
    pub is_needless: bool,
}

impl Draft {
    pub fn new(document: Document, undo: Undo) -> Self {
        Self { document, undo, changes: Vec::new(), is_needless: false }
    }

    /// Sets a value. If that replaces one of the user's, it is remembered and returned.
    pub fn set(&mut self, pointer: &str, ours: Value) -> Result<Option<Value>> {
        let current = self.document.get(pointer).cloned();
        if current.as_ref() == Some(&ours) {
            return Ok(None);
        }
        let earlier =
            self.undo.values.remove(pointer).filter(|it| Some(&it.ours) == current.as_ref());
        let (was, replaced) = match (earlier, &current) {
            (Some(earlier), _) => (earlier.was, None),
            (None, Some(_)) => (Some(self.document.source(pointer)?.to_owned()), current.clone()),
            (None, None) => (None, None),
        };
        match current {
            Some(_) => self.document.replace(pointer, &ours)?,
            None => self.add(pointer, &ours)?,
        }
        self.changes.push(format!("set {} to {ours}", dotted(pointer)));
        self.undo.values.insert(pointer.to_owned(), SetValue { ours, was });
        Ok(replaced)
    }

    /// Takes back each value that we set, unless the user has changed it since.
    pub fn restore_values(&mut self) -> Result<()> {
        for (pointer, SetValue { ours, was }) in mem::take(&mut self.undo.values) {
            if self.document.get(&pointer) != Some(&ours) {
                continue;
            }
            match &was {
                Some(source) => self.document.set_source(&pointer, source)?,
                None => self.remove(&pointer)?,
            }
            let verb = if was.is_some() { "restore" } else { "remove" };
            self.changes.push(format!("{verb} {}", dotted(&pointer)));
        }
        Ok(())
    }

    /// Adds a key, with any objects that are missing above it.
    pub fn add(&mut self, pointer: &str, value: &Value) -> Result<()> {
        let (parent, key) = document::parent(pointer).context("no key was given")?;
        match self.document.get(parent) {
            None => self.add(parent, &json!({key: value})),
            Some(Value::Object(_)) => self.insert(parent, pointer, value),
            Some(_) => bail!("`{}` is not an object", dotted(parent)),
        }
    }

    /// Adds an item to the end of a list, which may be missing.
    pub fn push(&mut self, list: &str, item: &Value) -> Result<()> {
        match self.document.get(list) {
            None => self.add(list, &json!([item])),
            Some(Value::Array(items)) => {
                self.insert(list, &document::child(list, items.len()), item)
            }
            Some(_) => bail!("`{}` is not a list", dotted(list)),
        }
    }

    /// Removes a value, and then what was only there to hold it.
    pub fn remove(&mut self, pointer: &str) -> Result<()> {
        let (parent, _) = document::parent(pointer).context("no key was given")?;
        self.document.remove(pointer)?;
        if !self.document.is_empty(parent) {
            return Ok(());
        }
        match self.undo.empty.remove(parent) {
            Some(source) => self.document.set_source(parent, &source),
            None if parent.is_empty() => {
                self.is_needless = self.document.source("")? == self.document.text();
                Ok(())
            }
            None => self.remove(parent),
        }
    }

    fn insert(&mut self, parent: &str, pointer: &str, value: &Value) -> Result<()> {
        if self.document.is_empty(parent) && self.document.file.path.exists() {
            self.undo.empty.insert(parent.to_owned(), self.document.source(parent)?.to_owned());
        }
        self.is_needless = false;
        self.document.insert(pointer, value)
    }
}
