//! nginx, as the gateway's peer and as a quick upstream.

use std::process::Command;

use praisonai_tests::scratch::Scratch;
use praisonai_tests::server::{Server, free_port};
use praisonai_tests::tools;

pub struct Nginx(pub Server);

impl Nginx {
    /// A bare proxy in front of the server at the port `upstream`.
    pub fn proxy(scratch: &Scratch, upstream: u16) -> Self {
        Self::start(
            scratch,
            "auto",
            &format!(
                "upstream model {{ server 127.0.0.1:{upstream}; keepalive 64; keepalive_requests 100000000; }}"
            ),
            r#"proxy_pass http://model; proxy_http_version 1.1; proxy_set_header Connection "";"#,
        )
    }

    /// A server that gives every request this answer.
    pub fn answering(scratch: &Scratch, answer: &str) -> Self {
        Self::start(scratch, "1", "", &format!("return 200 '{answer}';"))
    }

    fn start(scratch: &Scratch, workers: &str, http: &str, location: &str) -> Self {
        let port = free_port();
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {kind};"))
            .concat();
        let config = format!(
            "daemon off; worker_processes {workers}; pid nginx.pid; events {{}}
            http {{
                {temporary} access_log off; keepalive_requests 100000000;
                client_max_body_size 8m; client_body_buffer_size 8m; default_type application/json;
                {http}
                server {{ listen 127.0.0.1:{port} reuseport; location / {{ {location} }} }}
            }}"
        );
        let config = scratch.write(format!("nginx-{port}/nginx.conf"), config);
        let mut nginx = tools::program("nginx", "nginx");
        nginx.args(["-e", "stderr", "-p"]).arg(config.parent().unwrap()).arg("-c").arg(&config);
        Self(Server::start(&mut nginx, port))
    }
}

impl Drop for Nginx {
    /// A master that is killed outright leaves its workers running.
    fn drop(&mut self) {
        _ = Command::new("kill").arg(self.0.child.id().to_string()).status();
        _ = self.0.child.wait();
    }
}
