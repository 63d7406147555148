//! What the user types: lines, approvals and Ctrl-C.

use std::io::{self, BufRead, IsTerminal, Read};
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use parking_lot::Mutex;
use praisonai_host_agent::{Agent, CancellationToken, Error, runtime};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{CompletionType, Config, Context, DefaultEditor, Editor};

use crate::{failure, output};

/// The most bytes of one prompt on stdin.
const MAX_PROMPT: u64 = 16 << 20;

/// Ctrl-C cancels the running turn. If no turn is running, or a hook still blocks one that was
/// cancelled, Ctrl-C ends the process.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<Mutex<Option<CancellationToken>>>);

impl Interrupt {
    pub fn listen() -> Result<Self> {
        let _entered = runtime().enter();
        #[cfg(unix)]
        let mut presses =
            tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt())?;
        #[cfg(windows)]
        let mut presses = tokio::signal::windows::ctrl_c()?;
        let interrupt = Self::default();
        let listener = interrupt.clone();
        runtime().spawn(async move {
            while presses.recv().await.is_some() {
                let cancelled = listener.cancel();
                praisonai_host_bundle::kill_commands();
                if !cancelled {
                    std::process::exit(failure::INTERRUPTED.into());
                }
            }
        });
        Ok(interrupt)
    }

    /// Does work that Ctrl-C cancels through the token.
    pub fn during<T>(&self, work: impl FnOnce(&CancellationToken) -> T) -> T {
        let token = self.0.lock().insert(CancellationToken::new()).clone();
        let done = work(&token);
        *self.0.lock() = None;
        done
    }

    /// Returns whether there was something to cancel.
    fn cancel(&self) -> bool {
        self.0.lock().take().inspect(CancellationToken::cancel).is_some()
    }
}

/// The user's answer, or nothing if they give none. Ctrl-C cancels the turn as well.
pub fn ask(prompt: &str, interrupt: &Interrupt) -> String {
    let answer = DefaultEditor::new().and_then(|mut editor| editor.readline(prompt));
    if matches!(answer, Err(ReadlineError::Interrupted)) {
        interrupt.cancel();
    }
    answer.unwrap_or_default()
}

/// All of stdin, as a prompt.
pub fn read_all() -> Result<String> {
    read_prompt(|mut input, text| input.read_to_string(text))
}

fn read_prompt(
    read: impl FnOnce(io::Take<io::StdinLock<'_>>, &mut String) -> io::Result<usize>,
) -> Result<String> {
    let mut text = String::new();
    let length = read(io::stdin().lock().take(MAX_PROMPT + 1), &mut text);
    let length = length.context("can't read stdin")? as u64;
    ensure!(length <= MAX_PROMPT, "a prompt on stdin has more than {MAX_PROMPT} bytes");
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Where a chat's prompts come from.
pub enum Input {
    Terminal(Box<Editor<Commands, DefaultHistory>>),
    Pipe(Interrupt),
}

impl Input {
    pub fn open(commands: Commands, interrupt: &Interrupt) -> Result<Self> {
        if !io::stdin().is_terminal() {
            return Ok(Self::Pipe(interrupt.clone()));
        }
        let config = Config::builder().auto_add_history(true).completion_type(CompletionType::List);
        let mut editor = Editor::with_config(config.build())?;
        editor.set_helper(Some(commands));
        Ok(Self::Terminal(editor.into()))
    }

    /// The next line, until the input ends.
    pub fn line(&mut self) -> Result<Option<String>> {
        match self {
            Self::Terminal(editor) => match editor.readline("> ") {
                Err(ReadlineError::Eof) => Ok(None),
                Err(ReadlineError::Interrupted) => Ok(Some(String::new())),
                line => Ok(Some(line?)),
            },
            Self::Pipe(interrupt) => {
                let read = || read_prompt(|mut input, line| input.read_line(line));
                let line = interrupt.during(|token| {
                    runtime().block_on(token.run_until_cancelled(runtime().spawn_blocking(read)))
                });
                Ok(Some(line.ok_or(Error::Cancelled)???).filter(|line| !line.is_empty()))
            }
        }
    }
}

/// Completes the chat's own commands and the agent's.
pub struct Commands {
    pub own: Vec<&'static str>,
    pub agent: Agent,
}

impl Completer for Commands {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        at: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let typed = &line[..at];
        let all = self.own.iter().map(|own| own.to_string()).chain(self.agent.commands());
        let fitting = all.filter(|command| !typed.is_empty() && command.starts_with(typed));
        Ok((0, fitting.map(|command| output::plain(&command).into_owned()).collect()))
    }
}

impl rustyline::hint::Hinter for Commands {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Commands {}
impl rustyline::validate::Validator for Commands {}
impl rustyline::Helper for Commands {}
