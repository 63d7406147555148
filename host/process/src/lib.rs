//! A child process and all that it starts, killed together: a process group on Unix, and a job on
//! Windows. Ctrl-C at the terminal does not reach a Unix group.

mod shell;

use std::io;
use std::process::{ChildStdin, Command, ExitStatus};

use parking_lot::Mutex;
use process_wrap::std::{self as wrap, ChildWrapper, CommandWrap, CommandWrapper};

pub use self::shell::{BIN_DIRS, ENV_FILES, ShellSetup};

type Child = Box<dyn ChildWrapper>;

/// A program and its descendants. Any thread may kill them, and dropping the group does.
#[derive(Debug)]
pub struct Group(Mutex<State>);

#[derive(Debug)]
struct State {
    program: Child,
    /// Leads the group in place of the program, if there is one.
    watchdog: Option<Child>,
    /// Set once the group has been killed or released. The system may then reuse its id.
    is_over: bool,
}

impl Group {
    /// Starts `command` in a new group. If this process is killed, the group lives on.
    pub fn spawn(command: Command) -> io::Result<Self> {
        let group = cfg_select! {
            unix => wrap::ProcessGroup::leader(),
            windows => wrap::JobObject,
        };
        Ok(Self::of(start(command, group)?, None))
    }

    /// Like [`spawn`](Self::spawn), in a new session, which has no terminal.
    #[cfg(unix)]
    pub fn spawn_session(command: Command) -> io::Result<Self> {
        Ok(Self::of(start(command, wrap::ProcessSession)?, None))
    }

    /// Like [`spawn`](Self::spawn), but the group also dies with this process, even after SIGKILL.
    /// On Unix that costs a shell.
    pub fn spawn_tied(command: Command) -> io::Result<Self> {
        cfg_select! {
            unix => {
                let mut watchdog = start_watchdog()?;
                match start(command, wrap::ProcessGroup::attach_to(watchdog.id())) {
                    Ok(program) => Ok(Self::of(program, Some(watchdog))),
                    Err(error) => watchdog.kill().and(Err(error)),
                }
            }
            windows => {
                let mut command = CommandWrap::from(command);
                Ok(Self::of(command.wrap(wrap::KillOnDrop).wrap(wrap::JobObject).spawn()?, None))
            }
        }
    }

    fn of(program: Child, watchdog: Option<Child>) -> Self {
        Self(Mutex::new(State { program, watchdog, is_over: false }))
    }

    /// The program's input, if that is piped.
    pub fn take_stdin(&self) -> Option<ChildStdin> {
        self.0.lock().program.stdin().take()
    }

    /// Whether the program itself has ended. What it started may still run.
    pub fn has_exited(&self) -> io::Result<bool> {
        cfg_select! {
            unix => self.watch(rustix::process::WaitIdOptions::NOHANG),
            windows => Ok(self.0.lock().bare_program().try_wait()?.is_some()),
        }
    }

    /// Blocks until the program itself has ended.
    pub fn await_exit(&self) -> io::Result<()> {
        cfg_select! {
            unix => self.watch(rustix::process::WaitIdOptions::empty()).map(drop),
            windows => {
                while !self.has_exited()? {
                    std::thread::sleep(std::time::Duration::from_millis(2));
                }
                Ok(())
            }
        }
    }

    /// Leaves the program unreaped, so that the group's id is not reused before a kill.
    #[cfg(unix)]
    fn watch(&self, options: rustix::process::WaitIdOptions) -> io::Result<bool> {
        use rustix::io::{Errno, retry_on_intr};
        use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

        let id = Some(self.0.lock()).filter(|state| !state.is_over).map(|it| it.program.id());
        let Some(id) = id.and_then(|id| Pid::from_raw(id.cast_signed())) else { return Ok(true) };
        let options = options | WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        match retry_on_intr(|| waitid(WaitId::Pid(id), options)) {
            // Another thread has killed the group meanwhile.
            Err(Errno::CHILD) => Ok(true),
            exited => Ok(exited?.is_some()),
        }
    }

    /// Kills whatever still runs, and tells how the program ended.
    pub fn kill(&self) -> io::Result<ExitStatus> {
        let mut state = self.0.lock();
        if !std::mem::replace(&mut state.is_over, true) {
            let _ = match &mut state.watchdog {
                Some(watchdog) => {
                    watchdog.start_kill().and_then(|()| watchdog.inner_mut().wait()).map(drop)
                }
                None => state.program.start_kill(),
            };
        }
        // The program may have left the group. If we lack the right to kill it, we don't wait for
        // it.
        state.bare_program().start_kill()?;
        state.bare_program().wait()
    }

    /// Waits for the program and returns its status. Its descendants are left running, unless a
    /// signal ended it or the group is [tied](Self::spawn_tied).
    pub fn release(&self) -> io::Result<ExitStatus> {
        self.await_exit()?;
        let mut state = self.0.lock();
        let status = state.bare_program().wait()?;
        state.is_over |= status.code().is_some() && state.watchdog.is_none();
        Ok(status)
    }
}

impl State {
    /// The program without its wrapper, whose `wait` would wait for the whole group.
    fn bare_program(&mut self) -> &mut dyn ChildWrapper {
        self.program.inner_mut()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.kill();
    }
}

fn start(command: Command, wrapper: impl CommandWrapper + 'static) -> io::Result<Child> {
    CommandWrap::from(command).wrap(wrapper).spawn()
}

/// A shell that leads a new group, and kills it when its input closes, as it does when we die.
#[cfg(unix)]
fn start_watchdog() -> io::Result<Child> {
    use std::io::Read;
    use std::process::Stdio;

    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "trap '' HUP INT QUIT TERM TSTP TTIN TTOU; echo; read _; kill -s KILL 0"]);
    shell.env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut watchdog = start(shell, wrap::ProcessGroup::leader())?;
    // Its empty line says that the traps are set.
    match watchdog.stdout().take().expect("it is piped").read_exact(&mut [0]) {
        Ok(()) => Ok(watchdog),
        Err(error) => watchdog.kill().and(Err(error)),
    }
}
