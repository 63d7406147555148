//! An `async fn` may await tokio, wherever the plugin runs and whoever calls it.

use std::io::Write;
use std::net::TcpListener;

use praisonai_host::api::prelude::*;
use praisonai_host::testing::Harness;
use praisonai_tests::scratch::{Scratch, assert_mentions};
use tokio::runtime::Builder;

use super::everywhere;
use crate::builtins::at_once;

fn check(studio: &Harness) {
    let call = |tool, arguments| studio.call(tool, arguments).map(|ran| ran.tool_output);
    assert_eq!(call("rest", json!({"then": "rest"})).unwrap(), "rested");
    assert_mentions(call("rest", json!({"then": "never"})).unwrap_err(), &["woke up"]);
}

#[test]
fn tools_hooks_and_new_await_timers_tasks_and_sockets() {
    for studio in everywhere() {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = server.local_addr().unwrap().to_string();
        std::thread::spawn(move || server.accept().unwrap().0.write_all(b"hello"));
        let heard = studio.call("listen", json!({"address": address})).unwrap();
        assert_eq!(heard.tool_output, "hello");
        // The sandbox lets no plugin call a tool.
        if studio.call("rest", json!({"then": "cancellations"})).unwrap().is_error {
            assert_eq!(studio.call("rest", json!({})).unwrap().tool_output, "rested");
        } else {
            at_once(8, |_| check(&studio));
        }
    }
}

#[test]
fn the_host_may_call_from_a_task_of_its_own_runtime() {
    for mut runtime in [Builder::new_current_thread(), Builder::new_multi_thread()] {
        let runtime = runtime.enable_all().build().unwrap();
        for studio in everywhere().take(2) {
            runtime.block_on(runtime.spawn(async move { check(&studio) })).unwrap();
        }
    }
}

#[test]
fn a_single_file_need_not_ask_for_a_runtime() {
    let user = Scratch::new();
    user.configure("enabled: [sleeper]");
    let source = "//! Plugin Name: sleeper\n//! Dependencies: tokio@1+time\n\
                  /// Sleep.\n#[praisonai_plugin_api::tool]\n\
                  async fn sleep() -> u8 { tokio::time::sleep(Default::default()).await; 1 }";
    user.write(user.user_plugins().join("sleeper.rs"), source);
    assert_eq!(user.run(["plugins", "call", "sleep"]).success(), "1\n");
}
