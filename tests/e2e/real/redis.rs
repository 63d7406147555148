//! Two hosts, one with a linked built-in and one with its library, on a real `redis-server`.

use std::time::Duration;

use praisonai_host::api::prelude::*;
use praisonai_host::testing::Harness;
use praisonai_tests::server::{Server, eventually, free_port};
use praisonai_tests::tools;

use crate::builtins::{answer, ask, at_once, both, limits, query, request};
use crate::store;

pub fn redis(port: u16) -> Server {
    let mut command = tools::program("redis-server", "redis-server");
    command.args(["--bind", "127.0.0.1", "--save", "", "--port", &port.to_string()]);
    let mut server = Server::start(&mut command, port);
    server.await_output("Ready to accept connections");
    server
}

fn hosts(plugin: praisonai_host::api::Plugin, redis: &Server, options: Value) -> [Harness; 2] {
    let url = format!("redis://127.0.0.1:{}", redis.port);
    let hosts = both(plugin, options.as_object().unwrap().clone().with("redis_url", url).into());
    assert!(hosts.iter().all(|host| host.load().is_ok()));
    hosts
}

fn is_hit(host: &Harness, prompt: &str) -> bool {
    ask(host, &Context::new(), request(prompt), answer("fresh")).unwrap().answer.cached
}

#[test]
#[ignore = "installs and starts redis-server"]
fn hosts_share_one_exact_limit_and_deny_while_redis_is_down() {
    let server = redis(free_port());
    let options = json!({"max_calls_per_minute": 100, "max_calls_per_sender": 30});
    let hosts = hosts(praisonai_plugin_rate_limit::plugin(), &server, options);
    let passed = |senders: usize| {
        let counts = at_once(8, |thread| {
            let context = Context::new().with_sender((thread / 2 % senders).to_string());
            (0..40)
                .filter(|_| ask(&hosts[thread % 2], &context, request("a"), answer("b")).is_ok())
                .count()
        });
        counts.iter().sum::<usize>()
    };
    assert_eq!((passed(1), passed(4)), (30, 70));
    let wait = hosts[0].fire(request("a")).unwrap_err().retry_after.unwrap();
    assert!(wait > Duration::from_secs(1) && wait <= Duration::from_secs(60), "{wait:?}");

    let port = server.port;
    drop(server);
    let denial = hosts[0].fire(request("a")).unwrap_err();
    assert!(denial.reason.contains("Redis") && denial.retry_after.is_some(), "{denial}");
    // The second host still has connections to the old server.
    let _server = redis(port);
    assert_eq!(passed(4), 100);
}

#[test]
#[ignore = "installs and starts redis-server"]
fn hosts_share_one_bounded_cache_and_miss_while_redis_is_down() {
    let server = redis(free_port());
    let [one, two] = hosts(praisonai_plugin_caching::plugin(), &server, json!({"max_size": 2}));
    let steps = [(&one, "a"), (&two, "b"), (&two, "a"), (&one, "c"), (&one, "a"), (&one, "b")];
    assert_eq!(steps.map(|(host, it)| is_hit(host, it)), [false, false, true, false, true, false]);
    assert_eq!(query(&two, "caching", "size"), Value::from(2));
    query(&two, "caching", "clear");
    assert!(!is_hit(&one, "a"));

    let port = server.port;
    drop(server);
    assert!(!is_hit(&one, "a"));
    let server = redis(port);
    assert_eq!([is_hit(&two, "a"), is_hit(&one, "a")], [false, true]);

    let options = json!({"ttl_seconds": 0.2, "redis_prefix": "other"});
    let [brief, _] = hosts(praisonai_plugin_caching::plugin(), &server, options);
    assert!(!is_hit(&brief, "a"));
    eventually("it expires", || query(&brief, "caching", "size") == Value::from(0));
    assert!(!is_hit(&brief, "a"));
}

#[test]
#[cfg(unix)]
#[ignore = "installs and starts redis-server"]
fn a_server_that_hangs_counts_as_down_until_it_answers() {
    let server = redis(free_port());
    let [host, _] = hosts(praisonai_plugin_rate_limit::plugin(), &server, json!({}));
    let signal = |name: &str| {
        let pid = server.child.id().to_string();
        assert!(std::process::Command::new("kill").args([name, &pid]).status().unwrap().success());
    };
    host.fire(request("a")).unwrap();
    signal("-STOP");
    assert!(host.fire(request("a")).unwrap_err().reason.contains("Redis"));
    signal("-CONT");
    eventually("requests pass again", || host.fire(request("a")).is_ok());
}

#[test]
#[ignore = "installs and starts redis-server"]
fn a_call_that_is_never_delivered_is_given_back_to_redis() {
    let server = redis(free_port());
    let options = json!({
        "max_tool_calls_per_minute": 1, "max_calls_per_minute": 1,
        "redis_url": format!("redis://127.0.0.1:{}", server.port),
    });
    let [host, _] = both(praisonai_plugin_rate_limit::plugin(), options);
    limits::check_undelivered_calls(host);
}

#[test]
#[ignore = "installs and starts redis-server"]
fn the_store_does_on_redis_what_it_does_in_a_file() {
    let server = redis(free_port());
    let config = |prefix| {
        format!("store: {{redis_url: 'redis://127.0.0.1:{}', redis_prefix: {prefix}}}", server.port)
    };
    store::check_values(&config("a"));
    store::check_concurrent_writers(&config("b"));
    store::check_expiry_and_quota(&config("c"));
}

#[test]
#[cfg(unix)]
#[ignore = "installs and starts redis-server"]
fn replicas_share_labels_through_redis_and_need_a_key_of_their_own() {
    use crate::builtins::pii::fronts;

    let server = redis(free_port());
    let store = format!("store: {{redis_url: 'redis://127.0.0.1:{}'}}", server.port);
    let config = format!("{store}\npii_guardrail: {{label_key: {}}}", "k".repeat(32));
    let users = [(); 2].map(|()| fronts::user(&config));
    fronts::check_replicas(&users[0], &users[1]);
    assert!(users.iter().all(|user| !user.path("home/.praisonai/store.db").exists()));

    users[0].configure(&format!("enabled: [pii_guardrail]\n{store}"));
    let refused = users[0].run(["plugins", "emit", "before_agent", "{}"]);
    assert!(refused.code != 0 && refused.stderr.contains("`label_key`"), "{refused:?}");
}
