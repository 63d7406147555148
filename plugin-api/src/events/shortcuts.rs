//! Reading and changing one part of a field.

use praisonai_plugin_abi::Operation;

use super::catalog::position;
use super::types::*;
use crate::{Outcome, Text, Value};

macro_rules! with_added_context {
    ($($Type:ident = $hook:ident),*) => {$(
        impl $Type {
            /// Adds a text for the model to read.
            pub fn add_context(&self, text: impl Into<Text>) -> Outcome {
                let field = position::$hook::added_context as u32;
                Outcome::edit(field, Operation::PUSH, Vec::new(), text.into().into())
            }
        }
    )*};
}

with_added_context!(SessionStart = session_start, UserPromptSubmit = user_prompt_submit);
with_added_context!(BeforeTool = before_tool, AfterTool = after_tool);

#[inline]
fn set_part(field: u32, part: impl Into<Value>, value: impl Into<Value>) -> Outcome {
    Outcome::edit(field, Operation::SET, vec![part.into()], value.into())
}

impl BeforeTool {
    /// Sets one argument.
    #[inline]
    pub fn set_arg(&self, name: &str, value: impl Into<Value>) -> Outcome {
        set_part(position::before_tool::tool_input as u32, name, value)
    }

    /// Removes one argument, if it is there.
    pub fn remove_arg(&self, name: &str) -> Outcome {
        let field = position::before_tool::tool_input as u32;
        Outcome::edit(field, Operation::REMOVE, vec![name.into()], Value::Null)
    }
}

impl BeforeLlm {
    /// Sets one parameter.
    pub fn set_param(&self, name: &str, value: impl Into<Value>) -> Outcome {
        set_part(position::before_llm::params as u32, name, value)
    }

    /// Replaces one message.
    pub fn set_message(&self, index: usize, message: impl Into<Value>) -> Outcome {
        set_part(position::before_llm::messages as u32, index, message)
    }

    /// Appends a message.
    pub fn push_message(&self, message: impl Into<Value>) -> Outcome {
        let field = position::before_llm::messages as u32;
        Outcome::edit(field, Operation::PUSH, Vec::new(), message.into())
    }
}

impl OnConfig {
    /// Sets one option.
    pub fn set_option(&self, name: &str, value: impl Into<Value>) -> Outcome {
        set_part(position::on_config::options as u32, name, value)
    }
}

impl Setup {
    /// Sets one of the agent's settings.
    pub fn set_setting(&self, name: &str, value: impl Into<Value>) -> Outcome {
        set_part(position::setup::settings as u32, name, value)
    }
}

impl GatewayStart {
    /// Sets one of the gateway's settings.
    pub fn set_setting(&self, name: &str, value: impl Into<Value>) -> Outcome {
        set_part(position::gateway_start::settings as u32, name, value)
    }
}
