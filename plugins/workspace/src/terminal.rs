//! Runs one command.

use std::io::{self, PipeReader, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Weak, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use praisonai_host_process::{BIN_DIRS, ENV_FILES, Group, ShellSetup};
use praisonai_plugin_api::{Context, names_a_secret};

use crate::Options;
use crate::excerpt::Excerpt;

/// How long the end of the output is awaited. A daemon that has left the group may never close it.
const OUTPUT_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(20);

/// The output, and after it the exit code unless that is 0. A command that was stopped is an error.
pub(crate) fn run(
    command: &str,
    context: &Context,
    timeout: Duration,
    is_cancelled: impl Fn() -> bool,
    options: &Options,
) -> Result<String, String> {
    let folder = crate::working_dir(context);
    let failed = |error| format!("can't run a shell in {}: {error}", folder.display());
    let (group, pipe) =
        start(shell(command, &setup(context)), folder, &options.pass_env).map_err(failed)?;
    let output = Arc::new(Mutex::new(Excerpt::new(options.max_output_bytes.get() as usize)));
    let (reading, closed) = mpsc::channel::<()>();
    let sink = Arc::downgrade(&output);
    let read = move || {
        drain(pipe, &sink);
        drop(reading);
    };
    thread::Builder::new().spawn(read).map_err(failed)?;

    let started = Instant::now();
    let ended = loop {
        if group.has_exited().map_err(failed)? {
            break Ok(group.kill().map_err(failed)?);
        } else if is_cancelled() {
            break Err("its run has ended".to_owned());
        } else if started.elapsed() >= timeout {
            break Err(format!("it took over {timeout:?}"));
        }
        thread::sleep((started.elapsed() / 8).min(MAX_POLL_INTERVAL));
    };
    drop(group);
    let _ = closed.recv_timeout(OUTPUT_TIMEOUT);
    let output = output.lock().text();
    match ended {
        Ok(status) if status.success() => Ok(output),
        Ok(status) => {
            let how = status.code().map_or(status.to_string(), |code| format!("exit code {code}"));
            Ok(format!("{}\n[{how}]", output.trim_end()).trim_start_matches('\n').to_owned())
        }
        Err(why) => Err(format!("the command was stopped, because {why}. Its output:\n{output}")),
    }
}

fn setup(context: &Context) -> ShellSetup {
    let paths = |key: &str| {
        let listed = context.as_map()[key].as_array().into_iter().flatten();
        listed.filter_map(|path| Some(path.as_str()?.into())).collect()
    };
    ShellSetup { bin_dirs: paths(BIN_DIRS), env_files: paths(ENV_FILES) }
}

fn start(
    mut shell: Command,
    folder: &Path,
    pass_env: &[String],
) -> io::Result<(Group, PipeReader)> {
    let (reader, writer) = io::pipe()?;
    shell.current_dir(folder).stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    for (name, _) in std::env::vars_os() {
        if names_a_secret(&name.to_string_lossy()) && !pass_env.iter().any(|it| name == **it) {
            shell.env_remove(name);
        }
    }
    Ok((Group::spawn_tied(shell)?, reader))
}

#[cfg(unix)]
fn shell(command: &str, setup: &ShellSetup) -> Command {
    setup.bash(command)
}

#[cfg(windows)]
fn shell(command: &str, setup: &ShellSetup) -> Command {
    use std::os::windows::process::CommandExt;

    let mut shell = setup.command("cmd");
    shell.args(["/D", "/S", "/C"]).raw_arg(format!("\"{command}\""));
    shell
}

/// Reads until the pipe closes or nobody wants the output.
fn drain(mut pipe: PipeReader, output: &Weak<Mutex<Excerpt>>) {
    let mut buffer = vec![0; 64 << 10];
    loop {
        match (pipe.read(&mut buffer), output.upgrade()) {
            (Ok(read @ 1..), Some(output)) => output.lock().push(&buffer[..read]),
            (Err(error), _) if error.kind() == io::ErrorKind::Interrupted => {}
            _ => return,
        }
    }
}
