//! Finds what would keep a bundle from working, without running any of it.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::{env, fs};

use praisonai_host_tools::{Folders, TERMINAL, Vocabulary};
use praisonai_plugin_api::{Map, View};

use crate::{Action, Bundle, Shell, Transport, Variables, expand};

/// Programs whose first file is a script.
const INTERPRETERS: [&str; 15] = [
    ".", "bash", "bun", "dash", "deno", "node", "perl", "pwsh", "python", "python3", "ruby", "sh",
    "source", "uv", "zsh",
];

/// A script with one of these looks before it runs something, so what it names may be missing.
const TESTS: [&str; 7] = ["[ ", "test -", "command -v", "which ", "type ", "hash ", "PATH="];

/// What a shell runs without a file on `PATH`.
const BUILTINS: [&str; 22] = [
    ".", ":", "break", "cd", "command", "continue", "declare", "disown", "eval", "exec", "exit",
    "export", "local", "read", "return", "set", "shift", "source", "trap", "umask", "unset",
    "wait",
];

/// What only a whole bundle has.
const MARKS: [&str; 4] =
    [".claude-plugin/plugin.json", ".plugin/plugin.json", ".codex-plugin/plugin.json", "commands"];
const PROGRAM_FILES: [&str; 2] = ["hooks/hooks.json", ".mcp.json"];

impl Bundle {
    /// What needs mending, each with its fix: files that can't be read, programs that can't start
    /// in `working_dir`, and parts that are misplaced.
    pub fn faults(&self, working_dir: &Path) -> Vec<String> {
        let variables = Variables::new(self.root(), Path::new("/"), working_dir);
        let checker = Checker { bundle: self, working_dir, variables };
        let unread = self.warnings.iter().filter(|it| it.costs_file).map(ToString::to_string);
        let mut faults: Vec<_> = unread.chain(checker.programs()).chain(self.misplaced()).collect();
        if faults.is_empty() && self.is_empty() {
            faults.push(
                "it has no usable part: no skill, command, agent, hook or server that this host can \
                 run. Each goes in the bundle's root, as in skills/NAME/SKILL.md"
                    .into(),
            );
        }
        faults.dedup();
        faults
    }

    /// Whether `dir` holds a bundle that is more than one skill.
    pub fn is_more_than_a_skill(dir: &Path) -> bool {
        let has = |path: &&str| dir.join(path).exists();
        // Some skills carry a manifest, so that they can also be installed alone.
        PROGRAM_FILES.iter().any(has) || MARKS.iter().any(has) && !has(&"SKILL.md")
    }

    /// A bundle may also exist only to bring in others.
    fn is_empty(&self) -> bool {
        let servers = self.mcp_servers.iter().filter(|it| it.unsupported().is_none()).count();
        let hooks = self.hooks().iter().filter(|it| it.unsupported().is_none()).count();
        let documents = self.skills.len() + self.commands.len() + self.agents.len();
        let others = self.monitors.len() + self.output_styles.len() + usize::from(self.has_bin);
        servers + hooks + documents + others + self.disabled.len() == 0
            && self.manifest.dependencies.is_empty()
            && self.hooks.broken.is_none()
    }

    fn misplaced(&self) -> Vec<String> {
        let inner = fs::read_dir(self.root.join("skills")).into_iter().flatten().flatten();
        let inner = inner.filter(|it| Self::is_more_than_a_skill(&it.path())).map(|it| {
            format!(
                "skills/{} is a bundle of its own, whose parts are not read there. Move it into a \
                 plugin folder",
                it.file_name().display()
            )
        });
        let beside_manifest =
            [".claude-plugin", ".plugin", ".codex-plugin"].into_iter().flat_map(|dir| {
                let parts = ["skills", "commands", "agents", "hooks", "hooks.json", ".mcp.json"];
                let is_lost = move |part: &&str| {
                    self.root.join(dir).join(part).exists()
                        && !self.root.join(part).exists()
                        && !self.manifest.extra.values().any(|it| it.to_string().contains(dir))
                };
                parts.into_iter().filter(is_lost).map(move |part| {
                    let place = if part == "hooks.json" { "hooks/hooks.json" } else { part };
                    format!(
                        "{dir}/{part} is not read there. Move it to {place} in the bundle's root"
                    )
                })
            });
        let mut faults: Vec<_> = inner.chain(beside_manifest).collect();
        faults.sort();
        faults
    }
}

struct Checker<'a> {
    bundle: &'a Bundle,
    working_dir: &'a Path,
    variables: Variables,
}

impl Checker<'_> {
    fn programs(&self) -> Vec<String> {
        let (bundle, mut faults) = (self.bundle, Vec::new());
        let mut add = |part: String, fault: Option<String>| {
            faults.extend(fault.map(|fault| format!("its {part} can't start: {fault}")));
        };
        for handler in bundle.hooks().iter().filter(|it| it.hook().is_some()) {
            let fault = match &handler.action {
                Action::Command { command, args: None } => self.script(command, handler.shell),
                Action::Command { command, args: Some(args) } => {
                    let args: Vec<_> =
                        args.iter().map(|it| self.variables.substitute(it)).collect();
                    self.command(&self.variables.substitute(command), &args, self.working_dir, true)
                }
                Action::McpTool { server, .. } if bundle.server_named(server).is_none() => {
                    Some(format!("the bundle has no MCP server '{server}' that is switched on"))
                }
                _ => None,
            };
            add(format!("{} hook", handler.event), fault);
        }
        for monitor in bundle.monitors() {
            add(format!("monitor '{}'", monitor.name), self.script(&monitor.command, Shell::Bash));
        }
        for server in bundle.mcp_servers().iter().filter(|it| it.enabled) {
            let fault = match server.launch(&self.variables, |_| None).transport {
                Transport::Stdio { command, args, cwd, env } => {
                    let dir = cwd.as_deref().unwrap_or(self.working_dir);
                    self.command(&command, &args, dir, !env.contains_key("PATH"))
                }
                Transport::Remote { .. } => {
                    server.headers_helper().and_then(|it| self.script(it, Shell::Posix))
                }
            };
            add(format!("MCP server '{}'", server.name), fault);
        }
        faults
    }

    fn script(&self, written: &str, shell: Shell) -> Option<String> {
        let script = match expand::with_variables(written, shell, &self.variables) {
            Err(error) => return Some(error.to_string()),
            Ok(_) if shell == Shell::PowerShell => return self.on_path(crate::run::POWERSHELL),
            Ok(_) if TESTS.iter().any(|test| written.contains(test)) => return None,
            Ok(script) => script,
        };
        let root = self.bundle.root().to_string_lossy().replace('\'', r"'\''");
        let script = format!("CLAUDE_PLUGIN_ROOT='{root}'; PLUGIN_ROOT='{root}'\n{script}");
        let folders = Folders { working: &self.working_dir.to_string_lossy(), home: "" };
        let call = View::new(TERMINAL, Map::from([("command", script)]));
        let has_fallback = written.contains("||") || written.contains("()");
        Vocabulary::default().effects(&call, &folders).commands.iter().find_map(|command| {
            let is_needed = !has_fallback && !BUILTINS.contains(&command.program());
            let args: Vec<_> = command.args().iter().map(ToString::to_string).collect();
            self.command(command.program(), &args, Path::new(command.folder()), is_needed)
        })
    }

    fn command(
        &self,
        program: &str,
        args: &[String],
        dir: &Path,
        must_be_on_path: bool,
    ) -> Option<String> {
        let name = Path::new(program).file_name().and_then(|it| it.to_str()).unwrap_or(program);
        let mut files = args.iter().take_while(|it| !["-c", "-e"].contains(&it.as_str()));
        let script = files.find(|it| it.contains(['/', '.']) && !it.starts_with('-'));
        let of_program = match program {
            _ if program.contains('/') => self.file(program, dir, true),
            _ if must_be_on_path && !program.contains('$') => self.on_path(program),
            _ => None,
        };
        of_program
            .or_else(|| self.file(script.filter(|_| INTERPRETERS.contains(&name))?, dir, false))
    }

    /// Only the bundle's own files are judged, since a project's differ from one to the next.
    fn file(&self, written: &str, dir: &Path, is_program: bool) -> Option<String> {
        let (root, path) = (self.bundle.root(), dir.join(written));
        let Ok(inside) = path.strip_prefix(root) else {
            let is_the_bundles = !path.exists() && root.join(written).is_file();
            return is_the_bundles.then(|| {
                format!(
                    "{written} is looked for in the project. Start it with ${{CLAUDE_PLUGIN_ROOT}}/"
                )
            });
        };
        let shown = inside.display();
        match path.metadata() {
            _ if inside.to_string_lossy().contains(['$', '*', '?']) => None,
            Err(_) => Some(format!("{shown} is missing from the bundle")),
            Ok(_) if !is_program => None,
            Ok(_) if !is_executable(&path) => {
                Some(format!("{shown} is not executable. Run `chmod +x` on it"))
            }
            Ok(_) if has_crlf_shebang(&path) => {
                Some(format!("{shown} has CRLF line ends. Save it with LF"))
            }
            Ok(_) => None,
        }
    }

    fn on_path(&self, program: &str) -> Option<String> {
        let path = env::var_os("PATH").filter(|_| cfg!(unix))?;
        let mut dirs = env::split_paths(&path).chain(self.bundle.bin_dir());
        let is_found = dirs.any(|dir| is_executable(&dir.join(program)));
        (!is_found).then(|| format!("`{program}` is not on PATH. Install it"))
    }
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| {
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o111 == 0 {
            return false;
        }
        metadata.is_file()
    })
}

/// The system takes the CR for part of the interpreter's name.
fn has_crlf_shebang(path: &Path) -> bool {
    let mut start = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(256).read_to_end(&mut start));
    let line = start.split(|byte| *byte == b'\n').next().unwrap_or_default();
    cfg!(unix) && line.starts_with(b"#!") && line.ends_with(b"\r")
}
