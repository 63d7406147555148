//! A tool that can fail.

use std::time::{Duration, Instant};

use praisonai_plugin_api::prelude::*;

export_plugin!();

const LONGEST: usize = 200;

/// Evaluate an arithmetic expression.
#[tool]
fn calculate(
    /// Such as `2 * (3 + 4)` or `sqrt(2) ^ 3`.
    expr: &str,
) -> Result<String, String> {
    // The library also has lambdas, and a recursive one would overflow the stack.
    // It ignores a comma, and so would read `1,5` as 15.
    let is_arithmetic = |c: char| c.is_ascii_alphanumeric() || " \t\n+-*/^%().!".contains(c);
    if let Some(stranger) = expr.chars().find(|c| !is_arithmetic(*c)) {
        return Err(format!("{stranger:?} is not arithmetic"));
    }
    if expr.trim().is_empty() || expr.len() > LONGEST {
        return Err(format!("an expression has 1 to {LONGEST} characters"));
    }
    let deadline = Deadline(Instant::now() + Duration::from_secs(2));
    let result =
        fend_core::evaluate_with_interrupt(expr, &mut fend_core::Context::new(), &deadline)?;
    Ok(result.get_main_result().to_owned())
}

struct Deadline(Instant);

impl fend_core::Interrupt for Deadline {
    fn should_interrupt(&self) -> bool {
        Instant::now() > self.0
    }
}
