//! Runs a command to its end, within limits of time and output.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use praisonai_host_process::Group;

/// The most that a command may print to each of stdout and stderr, or a server may answer.
pub const MAX_OUTPUT_BYTES: usize = 16 << 20;

/// The process groups of the commands that run now.
static RUNNING: Mutex<Vec<Arc<Group>>> = Mutex::new(Vec::new());

/// A command that ended by itself.
pub(super) struct Exit {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

enum Report {
    Exited(io::Result<()>),
    Printed(usize, String),
    Flooded,
}

/// Kills the bundles' hooks and inline shell commands that run now in this process, with their children.
/// They have process groups of their own, so neither Ctrl-C nor an exit reaches them. The actions
/// that they were judging are denied.
pub fn kill_commands() {
    RUNNING.lock().iter().for_each(|group| drop(group.kill()));
}

/// The error says how the command failed to end by itself.
pub(super) fn run(command: Command, input: Vec<u8>, timeout: Duration) -> Result<Exit, String> {
    let (reports, inbox) = mpsc::channel();
    let group = start(command, input, reports).map_err(|error| format!("can't start: {error}"))?;
    let started = Instant::now();
    let collect = || {
        let (mut has_exited, mut outputs) = (false, [None, None]);
        while !has_exited || outputs.contains(&None) {
            match inbox.recv_timeout(timeout.saturating_sub(started.elapsed())) {
                Ok(Report::Exited(Ok(()))) => has_exited = true,
                Ok(Report::Exited(Err(error))) => return Err(format!("was lost: {error}")),
                Ok(Report::Printed(stream, text)) => outputs[stream] = Some(text),
                Ok(Report::Flooded) => {
                    return Err(format!("printed over {MAX_OUTPUT_BYTES} bytes"));
                }
                Err(_) => return Err(format!("timed out after {timeout:?}")),
            }
        }
        let status = group.release().map_err(|error| format!("was lost: {error}"))?;
        let code = status.code().ok_or_else(|| format!("was killed ({status})"))?;
        let [stdout, stderr] = outputs.map(Option::unwrap_or_default);
        Ok(Exit { code, stdout, stderr })
    };
    let exit = collect().inspect_err(|_| drop(group.kill()));
    RUNNING.lock().retain(|running| !Arc::ptr_eq(running, &group));
    exit
}

/// A child that the command leaves behind may keep its pipes open for ever, so their end is no sign
/// of its own. Once it has exited, we write a mark behind all that it printed, and read up to that.
fn start(mut command: Command, input: Vec<u8>, reports: Sender<Report>) -> io::Result<Arc<Group>> {
    let mark = format!("\0{}\0", praisonai_host_runtime::new_id());
    let listen = |stream: usize| -> io::Result<PipeWriter> {
        let ((reader, writer), reports, mark) = (io::pipe()?, reports.clone(), mark.clone());
        thread::Builder::new().spawn(move || read(reader, stream, mark.as_bytes(), &reports))?;
        Ok(writer)
    };
    let pipes = [listen(0)?, listen(1)?];
    command.stdin(Stdio::piped()).stdout(pipes[0].try_clone()?).stderr(pipes[1].try_clone()?);
    let group = Arc::new(Group::spawn(command)?);
    let (watched, stdin) = (group.clone(), group.take_stdin());
    let feed = move || stdin.map(|mut stdin| stdin.write_all(&input));
    let wait = move || {
        let _ = reports.send(Report::Exited(watched.await_exit()));
        for mut pipe in pipes {
            let _ = pipe.write_all(mark.as_bytes());
        }
    };
    let watching = thread::Builder::new().spawn(wait).and(thread::Builder::new().spawn(feed));
    watching.inspect_err(|_| drop(group.kill()))?;
    RUNNING.lock().push(group.clone());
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
