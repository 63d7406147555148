//! Plugin Name: tool_budget
//! Description: Allows each session only so many tool calls a day
//! Core: >=1.1, <2

use std::time::Duration;

use praisonai_plugin_api::prelude::*;

#[derive(serde::Deserialize)]
struct Budget {
    max_calls: i64,
}

#[plugin]
impl Budget {
    fn new(options: Budget) -> Self {
        options
    }

    #[hook(once)]
    fn before_tool(&self, call: &BeforeTool, host: &Host) -> Result<Verdict, HostError> {
        let (context, daily) = (call.context(), host.store().expiring(Duration::from_secs(86_400)));
        // A replay has been counted already.
        if daily.add(context.session_id(), i64::from(!context.is_replay()))? > self.max_calls {
            return Ok(Verdict::deny(format!("this session has had its {} calls", self.max_calls)));
        }
        Ok(Verdict::allow())
    }
}
