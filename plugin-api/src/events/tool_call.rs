//! What the events about a tool call can tell of it.

use super::types::{AfterTool, BeforeTool, OnPermissionAsk};
use crate::glue::{facts, service};
use crate::needs_core::needs_core_1_1;
use crate::{Command, Context, Effects, Host, Text, Value, View};

macro_rules! tool_call_methods {
    ($($Type:ident),*) => {$(
        impl $Type {
            /// The argument with this name.
            #[inline]
            pub fn arg(&self, name: &str) -> Option<&Value> {
                self.tool_input().get(name)
            }

            /// Each program that the call would run, also behind control flow, substitutions,
            /// wrappers and `sh -c`.
            pub fn commands(&self) -> impl Iterator<Item = &Command> {
                self.effects().commands.iter()
            }

            /// The absolute path of each file or folder that the call would read.
            pub fn reads(&self) -> impl Iterator<Item = &str> {
                self.effects().reads.iter().map(Text::as_str)
            }

            /// The absolute path of each file or folder that the call would create, change or remove.
            pub fn writes(&self) -> impl Iterator<Item = &str> {
                self.effects().writes.iter().map(Text::as_str)
            }

            /// Whether part of the call could not be read, such as a program that a variable
            /// names, a script that does not parse, or the work of a tool that the host does not know.
            pub fn is_opaque(&self) -> bool {
                self.effects().is_opaque
            }

            /// All that the call would do. The host works it out when a hook first asks.
            ///
            /// # Panics
            /// If the host can't tell, so that the hook fails instead of finding nothing.
            pub fn effects(&self) -> &Effects {
                self.effects_or(|host, call| ask_for_effects(host, self.context(), call))
            }

            /// The call as its agent sent it, and then what it amounts to in our tools: the same
            /// call under our name, or its [parts](Self::has_parts).
            pub fn views(&self) -> impl Iterator<Item = View> {
                let mut views = facts::views(self.facts());
                let shown = || View::new(self.tool_name(), self.tool_input().clone());
                [views.next().unwrap_or_else(shown)].into_iter().chain(views)
            }

            /// Whether the [views](Self::views) after the first are each only a part of the call,
            /// as the files of a patch are.
            pub fn has_parts(&self) -> bool {
                facts::has_parts(self.facts())
            }
        }
    )*};
}

tool_call_methods!(BeforeTool, AfterTool, OnPermissionAsk);

#[inline(never)]
fn ask_for_effects(host: &Host, context: &Context, call: &[Value]) -> Effects {
    needs_core_1_1();
    match host.call(service::EFFECTS, context.as_map(), call) {
        Ok(effects) => Effects::from_value(&effects),
        Err(error) => panic!("the host can't tell what the call would do: {error}"),
    }
}
