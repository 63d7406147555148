//! Generates bundles with the sizes and quirks of those in public catalogues.
//!
//! Every 730 bundles hold about 1,600 skills, 700 commands, 720 agents, 70 hook handlers and 160
//! MCP servers. The same count always gives the same files.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

/// A generated set, and what a reader should find in it.
#[derive(Debug, Default)]
pub struct BundleSet {
    /// Each bundle's folder.
    pub folders: Vec<PathBuf>,
    /// How many skills they hold.
    pub skills: usize,
    /// How many commands they hold.
    pub commands: usize,
    /// How many agents they hold.
    pub agents: usize,
    /// How many hook handlers they hold.
    pub hook_handlers: usize,
    /// How many usable MCP servers they hold.
    pub mcp_servers: usize,
    /// The size of all their skills, commands and agents.
    pub markdown_bytes: usize,
}

const SENTENCE: &str = "Check each change against the plan, and report what differs from it. ";

impl BundleSet {
    /// Writes `count` bundles into `dir`.
    pub fn generate(dir: &Path, count: usize) -> Self {
        let mut set = Self::default();
        for index in 0..count {
            let root = dir.join(format!("bundle-{index:05}"));
            set.write_bundle(&root, index % 730);
            set.folders.push(root);
        }
        set
    }

    fn write_bundle(&mut self, root: &Path, index: usize) {
        // A fifth have no components, like connectors to apps; a few are very large.
        let (skills, commands, agents) = match index {
            1 => (159, 0, 0),
            2 => (0, 177, 0),
            3 => (0, 0, 117),
            _ if index.is_multiple_of(5) => return write_manifests(root, 0),
            _ => (
                index % 6,
                usize::from(index % 11 != 1),
                usize::from(index % 7 < 5) + usize::from(index % 3 == 1),
            ),
        };
        write_manifests(root, index);
        write(&root.join("README.md"), SENTENCE.repeat(30));
        for number in 0..skills {
            let is_in_root = skills == 1 && index % 12 == 1;
            let dir = if is_in_root {
                root.to_owned()
            } else {
                root.join(format!("skills/skill-{number}"))
            };
            self.write_skill(&dir, number);
        }
        (0..commands).for_each(|number| self.write_command(root, number));
        (0..agents).for_each(|number| self.write_agent(root, number));
        if index % 22 == 4 {
            self.write_hooks(root, index);
        }
        if index % 11 == 7 {
            self.write_servers(root, index);
        }
    }

    fn write_skill(&mut self, dir: &Path, number: usize) {
        self.skills += 1;
        let extra = match self.skills % 19 {
            0 => "triggers:\n  - review\n  - code quality\n",
            1 | 2 => "allowed-tools: Read, Grep, Bash(git diff:*)\n",
            3 => "license: MIT\nmetadata:\n  revision: 2\n  tags: [plan, review]\n",
            _ => "",
        };
        let keys = format!("name: skill-{number}\n{}{extra}", description(self.skills, 145));
        self.write_markdown(
            &dir.join("SKILL.md"),
            self.skills,
            (!self.skills.is_multiple_of(318)).then_some(keys),
        );
        if self.skills.is_multiple_of(3) {
            write(&dir.join("references/notes.md"), SENTENCE.repeat(20));
        }
    }

    fn write_command(&mut self, root: &Path, number: usize) {
        self.commands += 1;
        let hint = if self.commands.is_multiple_of(100) { "[file]" } else { "\"<file> [depth]\"" };
        let tools = ["[Read, Grep]", "Read, Bash(git status:*)", "Read"][self.commands % 3];
        let keys = format!(
            "{}argument-hint: {hint}\nallowed-tools: {tools}\n",
            description(self.commands, 235)
        );
        let path = root.join(format!("commands/command-{number}.md"));
        self.write_markdown(
            &path,
            self.commands,
            (!self.commands.is_multiple_of(14)).then_some(keys),
        );
    }

    fn write_agent(&mut self, root: &Path, number: usize) {
        self.agents += 1;
        let tools = if self.agents.is_multiple_of(4) { "tools: Read, Grep, Glob\n" } else { "" };
        let keys =
            format!("name: agent-{number}\n{}{tools}model: inherit\n", description(self.agents, 9));
        let path = root.join(format!("agents/agent-{number}.md"));
        self.write_markdown(&path, self.agents, (!self.agents.is_multiple_of(52)).then_some(keys));
    }

    /// Most are 1 to 15 kB, and one in 500 is 160 kB.
    fn write_markdown(&mut self, path: &Path, serial: usize, keys: Option<String>) {
        let paragraphs = if serial.is_multiple_of(500) { 560 } else { 3 + serial * 7 % 50 };
        let rule = if serial.is_multiple_of(6) { "---\n\n" } else { "" };
        let mut text = keys.map(|keys| format!("---\n{keys}---\n\n")).unwrap_or_default();
        text += &format!("# Steps\n\nApply this to $ARGUMENTS.\n\n{rule}");
        text += &format!("{}→ done\n\n", SENTENCE.repeat(4)).repeat(paragraphs);
        if serial % 230 == 7 {
            text = text.replace('\n', "\r\n");
        }
        self.markdown_bytes += text.len();
        write(path, text);
    }

    fn write_hooks(&mut self, root: &Path, index: usize) {
        let handler = json!({"type": "command", "command": "sh \"${CLAUDE_PLUGIN_ROOT}/check.sh\"", "timeout": 10});
        let group = |matcher| json!([{"matcher": matcher, "hooks": [handler]}]);
        let last = if index.is_multiple_of(9) { "SubagentStop" } else { "Stop" };
        let hooks = json!({"PreToolUse": group("Edit|Write"), "PostToolUse": group("mcp__.*"), last: group("")});
        write(
            &root.join("hooks/hooks.json"),
            format!("{:#}", json!({"description": SENTENCE, "hooks": hooks})),
        );
        self.hook_handlers += 3;
    }

    fn write_servers(&mut self, root: &Path, index: usize) {
        let http = json!({"type": "http", "url": "https://tools.invalid/mcp"});
        let stdio =
            json!({"command": "${CLAUDE_PLUGIN_ROOT}/serve", "env": {"UNITS": "${UNITS:-metric}"}});
        let mut servers = json!({"a": http, "b": http, "c": if index.is_multiple_of(2) { &stdio } else { &http }});
        if index.is_multiple_of(4) {
            servers["blank"] = json!({"type": "http", "url": ""});
        }
        let file = if index % 5 == 1 { servers } else { json!({"mcpServers": servers}) };
        write(&root.join(".mcp.json"), format!("{file:#}"));
        self.mcp_servers += 3;
    }
}

/// One in `invalid_every` is not valid YAML.
fn description(serial: usize, invalid_every: usize) -> String {
    let text = SENTENCE.repeat(1 + serial % 6);
    if serial.is_multiple_of(invalid_every * 3) {
        format!("description: {text}Examples:\n\n<example>\nuser: \"{text}\"\n</example>\n")
    } else if serial.is_multiple_of(invalid_every) {
        format!("description: {text}For example: {text}\n")
    } else if serial % 14 == 1 {
        format!("description: >\n  {text}\n  {text}\n")
    } else {
        format!("description: {text}\n")
    }
}

/// `index` picks the layout; 0 is Codex's.
fn write_manifests(root: &Path, index: usize) {
    let dirs: &[&str] = match index % 32 {
        0 | 8 => &[".codex-plugin"],
        4 if !index.is_multiple_of(6) => &[],
        5..=7 | 9 => &[".plugin"],
        10..=14 => &[".claude-plugin", ".codex-plugin"],
        _ => &[".claude-plugin"],
    };
    let manifest = json!({
        "name": root.file_name().unwrap().to_str(),
        "version": "1.2.0",
        "description": SENTENCE.repeat(2),
        "author": {"name": "Tools team", "email": "tools@example.invalid"},
        "license": "MIT",
        "keywords": ["plan", "review", "quality"],
    });
    for dir in dirs {
        write(&root.join(dir).join("plugin.json"), format!("{manifest:#}"));
    }
    #[cfg(unix)]
    if dirs == [".plugin"] {
        std::os::unix::fs::symlink(".plugin", root.join(".claude-plugin")).unwrap();
    }
}

fn write(path: &Path, text: String) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}
