//! `chat` and `code`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use praisonai_host::config::Environment;
use praisonai_host_agent::{Agent, Error, Session, Transcript};
use praisonai_host_telemetry::Telemetry;

use super::screen;
use super::setup::AgentOptions;
use super::terminal::{Commands, Input, Interrupt};
use crate::failure::{self, Ended};
use crate::live::{self, Live};
use crate::output::{self, ClosedPipe};

const COMMANDS: [(&str, &str); 3] = [
    ("/exit", "End the chat, as Ctrl-D does"),
    ("/help", "List the commands"),
    ("/reload", "Load the plugins and the config again"),
];

const CODER: &str = "You are a coding assistant in the user's project. Use `file_editor` to read \
                     and change its files, and `terminal` to run commands. Read before you edit, \
                     check your work, and say briefly what you did.";

#[derive(clap::Args)]
pub struct Options {
    /// Go on with a conversation: the one with this id or file, or else the last in this folder
    #[arg(long, value_name = "ID")]
    resume: Option<Option<String>>,
    #[command(flatten)]
    agent: AgentOptions,
    #[command(flatten)]
    live: Live,
}

pub fn chat(options: &Options) -> Result<()> {
    converse(options, "", None)
}

pub fn code(options: &Options) -> Result<()> {
    converse(options, CODER, Some("workspace"))
}

fn converse(options: &Options, instructions: &str, plugin: Option<&str>) -> Result<()> {
    output::reserve()?;
    let _telemetry = Telemetry::start();
    let interrupt = Interrupt::listen()?;
    let agent = options.agent.agent(instructions, &interrupt, || {
        let plugins = options.live.start()?;
        plugin.map_or(Ok(()), |plugin| plugins.enable(plugin))?;
        Ok(plugins)
    })?;
    let ended = talk(&agent, options, &interrupt);
    agent.plugins().shutdown()?;
    ended
}

fn talk(agent: &Agent, options: &Options, interrupt: &Interrupt) -> Result<()> {
    let session = agent.session_in(transcript(options, &agent.plugins().environment())?);
    session.start()?;
    let commands = Commands { own: COMMANDS.map(|(name, _)| name).into(), agent: agent.clone() };
    let mut input = Input::open(commands, interrupt)?;
    let is_piped = matches!(input, Input::Pipe(_));
    if !is_piped {
        greet(agent, &session);
    }

    // A script learns of a failure from the exit code. A person has seen it.
    let mut code = ExitCode::SUCCESS;
    while let Some(line) = input.line()? {
        let done = match line.trim() {
            "" => Ok(()),
            "/exit" | "/quit" => break,
            "/help" => help(agent),
            "/reload" => reload(agent),
            prompt => screen::streaming(session.run(prompt), interrupt),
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

fn transcript(options: &Options, environment: &Environment) -> Result<Transcript> {
    let user_dir =
        environment.user_dir().context("there is no home directory; set PRAISONAI_HOME")?;
    let (folder, working_dir) = (user_dir.join("transcripts"), environment.working_dir());
    let path = match &options.resume {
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

fn reload(agent: &Agent) -> Result<()> {
    output::note(live::summary(&*agent.plugins().reload()?));
    Ok(())
}
