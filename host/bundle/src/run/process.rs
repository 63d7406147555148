//! Runs a script to its end, within limits of time and output.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// The most that a script may print to each of stdout and stderr.
const MAX_OUTPUT_BYTES: usize = 16 << 20;

/// The process groups of the scripts that run now.
static RUNNING: Mutex<Vec<u32>> = Mutex::new(Vec::new());

/// A script that ended by itself.
pub(super) struct Exit {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

enum Report {
    Exited(io::Result<ExitStatus>),
    Printed(usize, String),
    Flooded,
}

/// Kills the bundles' hooks and inline scripts that run now in this process, with their children.
/// They have process groups of their own, so neither Ctrl-C nor an exit reaches them. The actions
/// that they were judging are denied.
pub fn kill_scripts() {
    RUNNING.lock().iter().copied().for_each(kill_group);
}

/// The error says how the script failed to end by itself.
pub(super) fn run(command: Command, input: Vec<u8>, timeout: Duration) -> Result<Exit, String> {
    let (reports, inbox) = mpsc::channel();
    let group = start(command, input, reports).map_err(|error| format!("can't start: {error}"))?;
    let started = Instant::now();
    let collect = || {
        let (mut code, mut outputs) = (None, [None, None]);
        loop {
            match inbox.recv_timeout(timeout.saturating_sub(started.elapsed())) {
                Ok(Report::Exited(Ok(status))) => {
                    code = Some(status.code().ok_or_else(|| format!("was killed ({status})"))?);
                }
                Ok(Report::Exited(Err(error))) => return Err(format!("was lost: {error}")),
                Ok(Report::Printed(stream, text)) => outputs[stream] = Some(text),
                Ok(Report::Flooded) => {
                    return Err(format!("printed over {MAX_OUTPUT_BYTES} bytes"));
                }
                Err(_) => return Err(format!("timed out after {timeout:?}")),
            }
            if let (Some(code), [Some(stdout), Some(stderr)]) = (code, &mut outputs) {
                let (stdout, stderr) = (std::mem::take(stdout), std::mem::take(stderr));
                return Ok(Exit { code, stdout, stderr });
            }
        }
    };
    let exit = collect().inspect_err(|_| kill_group(group));
    RUNNING.lock().retain(|running| *running != group);
    exit
}

/// A child that the script leaves behind may keep its pipes open for ever, so their end is no sign
/// of its own. Once it has exited, we write a mark behind all that it printed, and read up to that.
fn start(mut command: Command, input: Vec<u8>, reports: Sender<Report>) -> io::Result<u32> {
    let mark = format!("\0{}\0", praisonai_host_runtime::new_id());
    let listen = |stream: usize| -> io::Result<PipeWriter> {
        let ((reader, writer), reports, mark) = (io::pipe()?, reports.clone(), mark.clone());
        thread::Builder::new().spawn(move || read(reader, stream, mark.as_bytes(), &reports))?;
        Ok(writer)
    };
    let pipes = [listen(0)?, listen(1)?];
    command.stdin(Stdio::piped()).stdout(pipes[0].try_clone()?).stderr(pipes[1].try_clone()?);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child = command.spawn()?;
    let (group, stdin) = (child.id(), child.stdin.take());
    let feed = move || stdin.map(|mut stdin| stdin.write_all(&input));
    let wait = move || {
        let _ = reports.send(Report::Exited(child.wait()));
        for mut pipe in pipes {
            let _ = pipe.write_all(mark.as_bytes());
        }
    };
    let watching = thread::Builder::new().spawn(wait).and(thread::Builder::new().spawn(feed));
    watching.inspect_err(|_| kill_group(group))?;
    RUNNING.lock().push(group);
    Ok(group)
}

fn read(mut pipe: PipeReader, stream: usize, mark: &[u8], reports: &Sender<Report>) {
    let (mut bytes, mut chunk) = (Vec::new(), [0; 64 << 10]);
    loop {
        let searched = bytes.len().saturating_sub(mark.len());
        match pipe.read(&mut chunk) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => return,
            Ok(len) => bytes.extend_from_slice(&chunk[..len]),
        }
        if let Some(end) = memchr::memmem::find(&bytes[searched..], mark) {
            let text = encoding_rs::UTF_8.decode(&bytes[..searched + end]).0.into_owned();
            let _ = reports.send(Report::Printed(stream, text));
            break;
        }
        if bytes.len() > MAX_OUTPUT_BYTES {
            let _ = reports.send(Report::Flooded);
            return;
        }
    }
    // A closed pipe would kill a background child the next time that it prints.
    drop(bytes);
    let _ = io::copy(&mut pipe.take(MAX_OUTPUT_BYTES as u64), &mut io::sink());
}

#[cfg(unix)]
fn kill_group(group: u32) {
    use rustix::process::{Pid, Signal, kill_process_group};
    if let Some(group) = Pid::from_raw(group.cast_signed()) {
        let _ = kill_process_group(group, Signal::KILL);
    }
}

#[cfg(not(unix))]
fn kill_group(group: u32) {
    let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &group.to_string()]).output();
}
