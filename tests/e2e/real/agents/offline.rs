//! Keeps other people's programs off the network.

use std::process::Command;
use std::{env, fs};

use praisonai_tests::tools;

const INSIDE: &str = "PRAISONAI_TESTS_OFFLINE";

/// Runs `body` where there is no network but loopback, by running the test `path` again in new
/// namespaces. Whatever processes it leaves behind end with it.
pub fn run(path: &str, body: impl FnOnce()) {
    if env::var_os(INSIDE).is_some() {
        let routes = fs::read_to_string("/proc/net/route").unwrap();
        assert_eq!(routes.lines().nth(1), None, "the network can be reached");
        assert!(
            tools::program("ip", "iproute2")
                .args(["link", "set", "lo", "up"])
                .status()
                .unwrap()
                .success()
        );
        return body();
    }
    // If it must be downloaded, that can only be done from here.
    tools::program("ip", "iproute2");
    let (_, test) = path.split_once("::").unwrap();
    let mut inside = Command::new("unshare");
    inside.args(["--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]);
    // The first process must collect the orphans, which a shell does while it waits.
    inside.args(["sh", "-c", "\"$@\"; exit $?", "sh"]).arg(env::current_exe().unwrap());
    inside.args([test, "--exact", "--ignored"]).env(INSIDE, "1").env("XTASK_PREPARED", "1");
    let output = inside.output().unwrap();
    let printed = [output.stdout, output.stderr].concat();
    let printed = String::from_utf8_lossy(&printed);
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
}
