//! A shell and all that it starts, stopped together when the group is dropped.

use std::io;
use std::process::{Child, Command, Stdio};

pub(crate) struct Group {
    pub shell: Child,
    #[cfg(unix)]
    _leader: Leader,
}

/// Leads a process group, and kills it when its input closes. That happens even if the host is
/// killed, whose Ctrl-C the group does not get. While it lives, the group's id can't be reused.
#[cfg(unix)]
struct Leader(Child);

#[cfg(unix)]
impl Group {
    pub fn shell(command: &str) -> Command {
        let has_bash = std::path::Path::new("/bin/bash").exists();
        let mut shell = Command::new(if has_bash { "/bin/bash" } else { "/bin/sh" });
        shell.args(["-c", "--", command]);
        shell
    }

    pub fn spawn(mut shell: Command) -> io::Result<Self> {
        use std::os::unix::process::CommandExt;

        let script = "trap '' HUP INT QUIT TERM TSTP TTIN TTOU; echo; read _; kill -s KILL 0";
        let mut leader = Command::new("/bin/sh");
        leader.args(["-c", script]).env_clear().process_group(0);
        leader.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut leader = Leader(leader.spawn()?);
        // Its empty line says that the traps are set.
        io::Read::read_exact(leader.0.stdout.as_mut().expect("it is piped"), &mut [0])?;
        let shell = shell.process_group(leader.0.id().cast_signed()).spawn()?;
        Ok(Self { shell, _leader: leader })
    }
}

#[cfg(unix)]
impl Drop for Leader {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.0.wait();
    }
}

#[cfg(windows)]
impl Group {
    pub fn shell(command: &str) -> Command {
        use std::os::windows::process::CommandExt;

        let mut shell = Command::new("cmd");
        shell.args(["/D", "/S", "/C"]).raw_arg(format!("\"{command}\""));
        shell
    }

    pub fn spawn(mut shell: Command) -> io::Result<Self> {
        Ok(Self { shell: shell.spawn()? })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(windows)]
        if let Ok(None) = self.shell.try_wait() {
            let mut kill = Command::new("taskkill");
            kill.args(["/T", "/F", "/PID", &self.shell.id().to_string()]);
            let _ = kill.stdout(Stdio::null()).stderr(Stdio::null()).status();
        }
        let _ = self.shell.kill();
        let _ = self.shell.wait();
    }
}
