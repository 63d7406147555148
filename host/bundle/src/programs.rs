//! What a bundle would start or contact, for the user to see before enabling it.

use std::collections::BTreeMap;
use std::fmt;

use super::{Action, Bundle, Transport};

/// A command that a bundle runs without asking, or a server that it talks to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Program {
    /// The part that does so, such as `MCP server 'radar'`.
    pub part: String,
    /// The command line or the address, with its variables as written.
    pub command: String,
}

impl Bundle {
    /// The commands of its hooks, MCP servers and monitors. Inline shell in a skill or a command is not among
    /// them, since that needs approval each time.
    pub fn programs(&self) -> Vec<Program> {
        let hooks = self.hooks().iter().filter(|handler| handler.hook().is_some());
        let hooks = hooks.filter_map(|handler| {
            let command = match &handler.action {
                Action::Command { command, args: None } => command.clone(),
                Action::Command { command, args: Some(args) } => line(command, args),
                Action::Http { url, headers, .. } => format!("POST {}", address(url, headers)),
                Action::McpTool { server, tool, .. } => {
                    format!("tool '{tool}' of server '{server}'")
                }
                _ => return None,
            };
            Some(Program { part: format!("{} hook", handler.event), command })
        });
        let servers = self.mcp_servers().iter().filter(|server| server.enabled).map(|server| {
            let command = match &server.transport {
                Transport::Remote { url, headers, .. } => match server.headers_helper() {
                    Some(helper) => format!("{} (headers from: {helper})", address(url, headers)),
                    None => address(url, headers),
                },
                Transport::Stdio { command, args, env, .. } => {
                    let env = env.iter().map(|(name, value)| format!("{name}={} ", word(value)));
                    env.chain([line(command, args)]).collect()
                }
            };
            Program { part: format!("MCP server '{}'", server.name), command }
        });
        let monitors = self.monitors().iter().map(|monitor| Program {
            part: format!("monitor '{}'", monitor.name),
            command: monitor.command.clone(),
        });
        hooks.chain(servers).chain(monitors).collect()
    }
}

/// A header can carry any variable of the user's to that address.
fn address(url: &str, headers: &BTreeMap<String, String>) -> String {
    let filled = headers.iter().filter(|(_, value)| value.contains('$'));
    filled.fold(url.to_owned(), |line, (name, value)| format!("{line} ({name}: {value})"))
}

fn line(program: &str, args: &[String]) -> String {
    args.iter().fold(word(program), |line, arg| line + " " + &word(arg))
}

fn word(text: &str) -> String {
    let is_bare = !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || c == '"');
    if is_bare { text.to_owned() } else { format!("{text:?}") }
}

/// One line. What a terminal would hide or act on is spelled out, since it is part of the command.
impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        format!("{}: {}", self.part, self.command).chars().try_for_each(|c| match c {
            '"' | '\'' | '\\' => write!(f, "{c}"),
            _ => write!(f, "{}", c.escape_debug()),
        })
    }
}
