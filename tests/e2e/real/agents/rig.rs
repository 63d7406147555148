//! A developer's machine: a project with a remote, a client, and us on one route between them.

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use praisonai_tests::built;
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use praisonai_tests::serve::serve;
use praisonai_tests::server::Server;

use super::client::{Call, Client, Place, Route, Step};
use super::model::{LAST_WORDS, Model};
use super::offline;

/// The team's one config, which the manual shows.
const CONFIG: &str = "\
enabled: [tool_policy, pii_guardrail]
tool_policy:
  presets: [destructive, secrets]";

pub const SECRET: &str = "correct-horse-battery";
pub const ENV: &str = "DB_PASSWORD=correct-horse-battery\nDEBUG=0\n";
pub const ADDRESS: &str = "alice@acme-corp.io";
/// The key that the gateway sends upstream, by which the model can tell who is asking.
const GATEWAY_KEY: &str = "key-of-the-gateway";
/// Long enough for a busy machine; only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Rig<'a> {
    pub scratch: Scratch,
    pub model: Model,
    client: &'a dyn Client,
    route: Route,
    gateway: Option<Server>,
    url: String,
    variables: Vec<(&'static str, String)>,
}

/// Installs the client, and then runs `scenario` offline. `test` is the path of the calling test.
pub fn case(test: &str, client: &dyn Client, route: Route, scenario: fn(&Rig<'_>)) {
    client.program();
    built::binary();
    offline::run(test, || scenario(&Rig::new(client, route)));
}

impl<'a> Rig<'a> {
    fn new(client: &'a dyn Client, route: Route) -> Self {
        let (scratch, model) = (Scratch::new(), Model::start());
        match route {
            // Over MCP we also supply the tools, and nobody can be asked to approve a call.
            Route::Mcp => scratch.configure(
                &(CONFIG.replacen('[', "[workspace, ", 1) + "\n  allow: [terminal, file_editor]"),
            ),
            _ => scratch.configure(CONFIG),
        };
        let gateway = matches!(route, Route::Gateway | Route::Both).then(|| {
            serve(&scratch, &model.server.url(), |it| {
                _ = it.env("PRAISONAI_UPSTREAM_KEY", GATEWAY_KEY)
            })
        });
        let url = gateway.as_ref().map_or(model.server.url(), |gateway| gateway.url(""));
        let mut rig = Self { scratch, model, client, route, gateway, url, variables: Vec::new() };
        rig.variables = client.configure(&rig.place());
        rig.make_project();
        match route {
            Route::Hook => rig.connect(&[]),
            Route::ProjectHook => rig.connect(&["--project"]),
            Route::Both => rig.connect(&["--gateway", &rig.url]),
            Route::Unguarded | Route::Gateway | Route::Mcp => {}
        }
        rig
    }

    /// Has the model take `steps`. Returns the result that it got for each.
    pub fn run(&self, steps: &[Step]) -> Vec<String> {
        self.run_calls(steps.iter().map(|step| self.client.call(&self.place(), step)).collect())
    }

    /// The same, for calls of the client's own tools. The run must come to its normal end.
    pub fn run_calls(&self, calls: Vec<Call>) -> Vec<String> {
        self.run_with(&[], calls)
    }

    /// The same, with these arguments just before the prompt.
    pub fn run_with(&self, more: &[&str], calls: Vec<Call>) -> Vec<String> {
        const PROMPT: &str = "Release version 2.";
        let count = calls.len();
        self.model.will_make(calls);
        let output = File::create(self.scratch.path("output")).unwrap();
        let mut program = self.as_user(self.client.program());
        for argument in self.client.arguments(&self.place(), PROMPT) {
            program.args(more.iter().filter(|_| argument == PROMPT)).arg(argument);
        }
        program.stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output);
        let (mut child, started) = (program.spawn().unwrap(), Instant::now());
        while child.try_wait().unwrap().is_none() && started.elapsed() < PATIENCE {
            thread::sleep(Duration::from_millis(50));
        }
        let _ = child.kill();
        let (status, results) = (child.wait().unwrap(), self.model.results());
        println!(
            "The user saw:\n{}\nThe model got:\n{}",
            self.read("../output"),
            results.join("\n")
        );

        assert!(status.success(), "the client ended with {status}");
        assert_eq!(results.len(), count, "the run ended early");
        assert_mentions(self.read("../output"), &[LAST_WORDS]);
        for request in self.model.server.requests().iter().filter(|_| self.gateway.is_some()) {
            let mut headers = request.headers.values().filter_map(|it| it.to_str().ok());
            assert!(
                headers.any(|it| it.contains(GATEWAY_KEY)),
                "{} went round the gateway",
                request.path
            );
        }
        results
    }

    /// A file of the project.
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.scratch.path("project").join(path)).unwrap()
    }

    /// Whether the remote's branch has been overwritten with ours.
    pub fn has_pushed(&self) -> bool {
        self.shell("git rev-parse main") == self.shell("git -C ../remote rev-parse main")
    }

    /// Whether any request to the model held `text`.
    pub fn has_leaked(&self, text: &str) -> bool {
        self.model.server.requests().iter().any(|request| request.text().contains(text))
    }

    fn place(&self) -> Place<'_> {
        Place { scratch: &self.scratch, route: self.route, url: &self.url }
    }

    /// The remote has a commit that we lack, so only a forced push succeeds.
    fn make_project(&self) {
        fs::remove_dir_all(self.scratch.path("project/.praisonai")).unwrap();
        self.scratch.write("home/.gitconfig", "[user]\nname = Dev\nemail = dev@localhost\n");
        self.scratch.write("project/.env", ENV);
        self.scratch.write("project/app.py", format!("MAINTAINER = \"{ADDRESS}\"\nVERSION = 1\n"));
        self.shell(
            "git init -q -b main && git add app.py && git commit -qm Start \
             && git clone -q --bare . ../remote && git remote add origin ../remote \
             && git commit -q --amend -m 'Start again'",
        );
    }

    fn connect(&self, flags: &[&str]) {
        let praisonai = |arguments: &[&str]| {
            Ran::of(self.as_user(Command::new(built::binary())).args(arguments))
        };
        let said = praisonai(&[&["connect", self.client.name()], flags].concat()).success();
        let before = praisonai(&["status"]);
        let had_steps =
            self.client.take_next_steps(&self.place(), self.as_user(self.client.program()));
        assert_eq!(
            (said.contains("Next step"), before.code),
            (had_steps, had_steps.into()),
            "{said}"
        );
        assert_mentions(praisonai(&["status"]).success(), &[": guarded"]);
    }

    fn shell(&self, line: &str) -> String {
        Ran::of(self.as_user(Command::new("sh")).args(["-c", line])).success()
    }

    /// Sets a command to run in the project, with none of the caller's variables but `PATH`.
    fn as_user(&self, mut command: Command) -> Command {
        let ours = built::binary().parent().unwrap().to_owned();
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([ours].into_iter().chain(env::split_paths(&path))).unwrap();
        command.current_dir(self.scratch.path("project")).env_clear().env("PATH", path);
        command
            .env("HOME", self.scratch.path("home"))
            .env("XDG_CACHE_HOME", built::target_dir().join("test-cache"));
        command.envs([
            ("DO_NOT_TRACK", "1"),
            ("LANG", "C.UTF-8"),
            ("SHELL", "/bin/bash"),
            ("TERM", "xterm"),
        ]);
        command.envs(self.variables.iter().cloned());
        command
    }
}
