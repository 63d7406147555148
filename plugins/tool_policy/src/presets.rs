//! The rules that we ship.

use std::env;
use std::path::PathBuf;

use praisonai_host_tools::path::{self, Folders};
use serde::Deserialize;

use crate::call::Call;
use crate::restriction::Restriction;
use crate::rule::Rule;
use crate::templates::loses_nothing;

/// A ready-made list of `deny` rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Preset {
    /// Reading or changing `.env` files, private keys and credentials.
    Secrets,
    /// Force pushes, hard resets, dropping a database, and removing a folder outside the project.
    Destructive,
}

const SECRETS: &[&str] = &[
    ".env",
    ".env[._-]*",
    "*.env",
    "*.{pem,key,p8,p12,pfx,ppk,jks,keystore}",
    "id_{rsa,dsa,ecdsa,ed25519}*",
    "~/.{ssh,gnupg,aws,azure}/",
    "~/.config/{gcloud/,gh/hosts.yml}",
    "~/.{kube/config,docker/config.json}",
    "~/.{netrc,npmrc,pypirc,pgpass,git-credentials,vault-token}",
    "~/.cargo/credentials*",
    "~/.{claude/.credentials.json,codex/auth.json,gemini/oauth_creds.json}",
    "!*.{example,sample,template,tpl,dist,schema,d.ts,pub}",
    "!{example,sample,process,import.meta}.env",
    "!~/.aws/config",
    "!//etc/ssl/{cert.pem,certs/}",
    "!~/.ssh/{config,known_hosts}",
    // A Python environment that is called `.env`.
    "!**/.env/{bin,lib,lib64,Scripts}/",
];

const DESTRUCTIVE: &[&str] = &[
    "git push --force*",
    "git push --mirror",
    "git reset --hard",
    "dropdb",
    "mysqladmin drop",
    "redis-cli flushall",
    "redis-cli flushdb",
    "mongo* *dropDatabase*",
    "rails *db:drop*",
    "rails *db:reset*",
    "rake *db:drop*",
    "pnpm prisma migrate reset",
    "yarn prisma migrate reset",
    "prisma migrate reset",
    "mkfs*",
];
const SQL_CLIENTS: [&str; 4] = ["psql", "mysql", "mariadb", "sqlite3"];
const DESTRUCTIVE_SQL: [&str; 3] = ["drop database", "drop schema", "drop table"];

/// Our config and plugins, and the files in which agents keep their hooks.
const SETUP_FILES: &[&str] = &[
    ".praisonai/",
    // So that it counts as lying in the home, which a call may move or lock.
    "~/.praisonai/",
    "praisonai.{toml,yaml,yml}",
    "//etc/{praisonai,claude-code,codex,gemini-cli}/",
    "//Library/Application Support/{praisonai,ClaudeCode}/",
    "C:/Program Files/{praisonai,ClaudeCode}/",
    "**/.claude/settings{,.local}.json",
    "**/.codex/{hooks.json,config.toml}",
    "**/.gemini/{settings.json,trustedFolders.json,.env}",
    "**/.openhands/agent_settings.json",
    "**/.github/copilot/settings{,.local}.json",
    "**/.{openhands,cursor}/hooks.json",
    "**/.{github,copilot}/hooks/",
    "**/.copilot/{config,settings}.json",
    "**/{.opencode,.config/opencode}/plugin{,s}/",
    "opencode.json{,c}",
    "**/.claude/skills/*/{.claude-plugin,hooks}/",
    // The Python package.
    "**/{site,dist}-packages/praisonai_native{,-*}/",
    "**/{bin,Scripts}/praisonai-native{,.exe}",
    // As in `$(which praisonai)`.
    "//(unknown)/praisonai{,-native}",
];
/// Variables that move some of those, and the files below each.
const SETUP_VARIABLES: [(&str, &str); 7] = [
    ("PRAISONAI_HOME", ""),
    ("PRAISONAI_MANAGED_CONFIG", ""),
    ("CLAUDE_CONFIG_DIR", "/settings*.json"),
    ("CODEX_HOME", "/{hooks.json,config.toml}"),
    ("COPILOT_HOME", "/hooks/"),
    ("OH_PERSISTENCE_DIR", "/hooks.json"),
    ("XDG_CONFIG_HOME", "/opencode/plugin{,s}/"),
];
/// These remove the Python package, and the command with it.
const UNINSTALLS: [&str; 5] = [
    "pip* uninstall *praisonai*native",
    "python* -m pip uninstall *praisonai*native",
    "uv pip uninstall *praisonai*native",
    "uv tool uninstall *praisonai*native",
    "uv remove *praisonai*native",
];
const SETUP_COMMANDS: &[&str] = &[
    "plugins enable",
    "plugins disable",
    "plugins trust",
    "plugins untrust",
    "plugins add",
    "plugins install",
    "plugins remove",
    "plugins create",
    "plugins init",
    "plugins sync",
    "plugins rollback",
    "plugins marketplace add",
    "connect",
    "disconnect",
];

impl Preset {
    pub(crate) fn restriction(self) -> Restriction {
        match self {
            Self::Secrets => {
                let paths = Vec::from_iter(SECRETS.iter().map(|it| it.to_string()));
                let rule = Rule { read: paths.clone(), write: paths, ..Rule::default() };
                Restriction::new(
                    rule.reason("secrets are off limits; ask the user for what you need"),
                )
                .titled("the preset `secrets`")
                .allowing_writes(loses_nothing)
            }
            Self::Destructive => {
                let mut run = Vec::from_iter(DESTRUCTIVE.iter().map(|it| it.to_string()));
                for (client, sql) in
                    SQL_CLIENTS.iter().flat_map(|it| DESTRUCTIVE_SQL.map(|sql| (it, sql)))
                {
                    run.extend([
                        format!("{client} *{sql} *"),
                        format!("*{sql} *| {client}*"),
                        format!("*{sql} *|{client}*"),
                    ]);
                }
                Restriction::new(
                    Rule { run, ..Rule::default() }
                        .reason("this can't be undone; leave it to the user"),
                )
                .titled("the preset `destructive`")
                .protecting_folders(is_protected_folder)
            }
        }
    }
}

/// The rule that keeps an agent from switching off its guards.
pub(crate) fn self_protection(more: &[PathBuf]) -> Restriction {
    let moved = SETUP_VARIABLES
        .iter()
        .filter_map(|(name, below)| Some((std::path::absolute(env::var_os(name)?).ok()?, *below)));
    let program = env::current_exe().ok().map(|program| (program, ""));
    let line = |(path, below): (PathBuf, &str)| {
        let path = path::absolute(&path.to_string_lossy(), &Folders::default());
        // A second slash keeps the path from being tried in the project too.
        format!(
            "{}{}{below}",
            if path.starts_with('/') { "/" } else { "" },
            path.replace(['[', '{', '*'], "?")
        )
    };
    let write = SETUP_FILES.iter().map(|it| it.to_string()).chain(moved.chain(program).map(line));
    // A path that the user gives may start from the project or the home.
    let write = write.chain(more.iter().map(|path| match path.is_absolute() {
        true => line((path.clone(), "")),
        false => path.to_string_lossy().into_owned(),
    }));
    let run = SETUP_COMMANDS
        .iter()
        .flat_map(|it| ["praisonai", "praisonai-native"].map(|program| format!("{program} {it}")));
    let rule = Rule {
        run: run.chain(UNINSTALLS.map(String::from)).collect(),
        write: write.collect(),
        ..Rule::default()
    };
    Restriction::new(rule.reason("this would change the agent's guards"))
        .titled("`self_protection`")
}

/// Whether a folder is the project, its history, or anything outside it but a temporary file.
fn is_protected_folder(folder: &str, call: &Call) -> bool {
    // Removing a link leaves its target alone.
    let (parent, name) = folder.rsplit_once('/').unwrap_or_default();
    let real = format!("{}/{name}", call.anchors.file(parent).real());
    let (project, home) = (call.anchors.project().real(), call.anchors.home().real());
    if let Some(rest) = path::inside(&real, project) {
        return matches!(rest, ".git" | ".git/*" | ".git/objects" | ".git/refs")
            || rest.is_empty() && project != path::UNKNOWN;
    }
    let system =
        call.anchors.file(path::absolute(&env::temp_dir().to_string_lossy(), &Folders::default()));
    let is_temporary =
        ["/tmp", "/var/tmp", "/private/tmp", system.real()].iter().any(|temporary| {
            let first_step =
                |path| path::inside(path, temporary).and_then(|rest| rest.split('/').next());
            // What lies beside a project that is itself in `/tmp/x` is no scratch file.
            first_step(&real).is_some_and(|step| {
                !matches!(step, "" | "*") && ![project, home].map(first_step).contains(&Some(step))
            })
        });
    !is_temporary && path::inside(&real, path::UNKNOWN).is_none()
}
