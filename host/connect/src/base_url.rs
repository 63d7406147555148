//! Where an agent sends its model requests.

use crate::document::{self, Document};
use crate::layers::last_set;
use crate::machine::Machine;

/// Where some of an agent's model requests go.
pub enum BaseUrl {
    /// To `url`, because of `source`, which names a setting or a variable.
    Set { url: String, source: String },
    /// To the provider's own address. The text says why, and how to change that.
    Bypassed(String),
}

impl BaseUrl {
    /// The URL at `pointer` in the last of `layers` that has one.
    pub fn in_layers(machine: &Machine, layers: &[Document], pointer: &str) -> Option<Self> {
        let (layer, url) = last_set(layers, pointer)?;
        let source = format!("{} in {}", document::dotted(pointer), machine.show(&layer.file.path));
        Some(Self::Set { url: url.as_str()?.to_owned(), source })
    }

    pub fn in_variable(machine: &Machine, name: &str) -> Option<Self> {
        Some(Self::Set {
            url: machine.var(name)?.to_owned(),
            source: format!("the variable {name}"),
        })
    }

    /// Like [`in_layers`](Self::in_layers), but a missing setting bypasses the gateway.
    pub fn required(machine: &Machine, layers: &[Document], pointer: &str) -> Self {
        Self::in_layers(machine, layers, pointer).unwrap_or_else(|| Self::unset(pointer))
    }

    pub fn unset(pointer: &str) -> Self {
        let key = document::dotted(pointer);
        Self::Bypassed(format!("{key} is not set. Run `connect` again, with --gateway."))
    }
}
