//! `chat` and `code`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use praisonai_host::config::Environment;
use praisonai_host_agent::{Agent, Error, Provider, Session, Transcript};
use praisonai_host_telemetry::Telemetry;

use super::screen;
use super::setup::{AgentOptions, Ready, Role};
use super::terminal::{Commands, Input, Interrupt};
use crate::failure::{self, Ended};
use crate::live::{self, Live};
use crate::output::{self, ClosedPipe};

const COMMANDS: [(&str, &str); 5] = [
    ("/clear", "Start a new conversation"),
    ("/exit", "End the chat, as Ctrl-D does"),
    ("/help", "List the commands"),
    ("/model", "Show the model. `/model provider/name` changes it"),
    ("/reload", "Load the plugins and the config again"),
];

const CODER: &str = "You are a coding assistant in the user's project. Use `file_editor` to read \
                     and change its files, and `terminal` to run commands. Read before you edit, \
                     check your work, and say briefly what you did.";

#[derive(clap::Args)]
pub struct Options {
    /// The first prompt
    prompt: Option<String>,
    /// Continue a conversation, given by its id or file [default: the last one in this folder]
    #[arg(long, value_name = "ID")]
    resume: Option<Option<String>>,
    #[command(flatten)]
    agent: AgentOptions,
    #[command(flatten)]
    live: Live,
}

pub fn chat(options: &Options) -> Result<()> {
    converse(options, Role::default())
}

pub fn code(options: &Options) -> Result<()> {
    converse(options, Role { instructions: CODER, codes: true })
}

fn converse(options: &Options, role: Role) -> Result<()> {
    output::reserve()?;
    let _telemetry = Telemetry::start();
    let interrupt = Interrupt::listen()?;
    let ready = options.agent.agent(role, &interrupt, || options.live.start())?;
    let ended = talk(&ready, options, &interrupt);
    ready.agent.plugins().shutdown()?;
    ended
}

fn talk(ready: &Ready, options: &Options, interrupt: &Interrupt) -> Result<()> {
    let Ready { agent, approvals, api } = ready;
    let (environment, mut api) = (agent.plugins().environment(), *api);
    let mut session = agent.session_in(transcript(options.resume.as_ref(), &environment)?);
    session.start()?;
    let commands = Commands { own: COMMANDS.map(|(name, _)| name).into(), agent: agent.clone() };
    let mut input = Input::open(commands, interrupt)?;
    let is_piped = matches!(input, Input::Pipe(_));
    if !is_piped {
        greet(agent, &session);
    }

    // Only piped input gets a failing exit code. On a terminal, the user has seen the error.
    let mut code = ExitCode::SUCCESS;
    let mut first = options.prompt.clone();
    while let Some(line) = first.take().map_or_else(|| input.line(), |it| Ok(Some(it)))? {
        let line = line.trim();
        let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let done = match (word, rest.trim()) {
            ("", _) => Ok(()),
            ("/exit" | "/quit", "") => break,
            ("/help", _) => help(agent),
            ("/reload", "") => reload(agent),
            ("/clear", "") => {
                session = session.clear(transcript(None, &environment)?);
                approvals.forget();
                output::note("This is a new conversation.");
                session.start().map_err(Into::into)
            }
            ("/exit" | "/quit" | "/reload" | "/clear", _) => {
                Err(anyhow!("{word} takes no arguments"))
            }
            ("/model", name) => model(&session, &mut api, name),
            _ => {
                let task = session.run(line).refusing_unknown_commands(COMMANDS.map(|it| it.0));
                screen::streaming(task, approvals, interrupt)
            }
        };
        let Err(error) = done else { continue };
        if error.is::<ClosedPipe>()
            || is_piped && matches!(error.downcast_ref(), Some(Error::Cancelled))
        {
            return Err(error);
        }
        code = failure::report(&error);
    }
    if is_piped {
        return Err(Ended(code).into());
    }
    if !session.history().is_empty() {
        output::note(format_args!("To go on later, pass --resume {}", session.id()));
    }
    Ok(())
}

fn transcript(resume: Option<&Option<String>>, environment: &Environment) -> Result<Transcript> {
    let user_dir =
        environment.user_dir().context("there is no home directory; set PRAISONAI_HOME")?;
    let (folder, working_dir) = (user_dir.join("transcripts"), environment.working_dir());
    let path = match resume {
        None => return Ok(Transcript::create(&folder, working_dir)),
        Some(None) => Transcript::latest(&folder, working_dir)
            .context("there is no conversation from this folder to resume")?,
        Some(Some(id)) => named(&folder, id)?,
    };
    Ok(Transcript::open(&path)?)
}

fn named(folder: &Path, id: &str) -> Result<PathBuf> {
    match [folder.join(format!("{id}.jsonl")), id.into()].into_iter().find(|path| path.exists()) {
        Some(path) => Ok(path),
        None => bail!("there is no conversation '{id}' in {}", folder.display()),
    }
}

fn greet(agent: &Agent, session: &Session) {
    let resumed = match session.history().len() {
        0 => String::new(),
        count => format!(", {count} messages so far"),
    };
    let model = agent.model().name();
    output::note(format_args!(
        "{model}{resumed}. Ctrl-C cancels a turn; /help lists the commands."
    ));
}

fn help(agent: &Agent) -> Result<()> {
    COMMANDS
        .iter()
        .try_for_each(|(name, purpose)| output::line(format_args!("{name:<9}{purpose}")))?;
    agent.commands().iter().try_for_each(output::line)
}

/// Changes the model if one is named, and shows it.
fn model(session: &Session, api: &mut &'static str, name: &str) -> Result<()> {
    if !name.is_empty() {
        let provider = Provider::new(name)?;
        *api = provider.api();
        session.set_model(provider);
    }
    output::note(format_args!("The model is {}, through {api}.", session.model().name()));
    Ok(())
}

fn reload(agent: &Agent) -> Result<()> {
    output::note(live::summary(&*agent.plugins().reload()?));
    Ok(())
}
