//! A web server on loopback that serves a folder, and any answer that a test writes itself.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;

/// It serves until the process ends.
pub struct FileServer {
    port: u16,
    requests: Arc<Mutex<Vec<String>>>,
}

impl FileServer {
    /// Serves the files in `dir`.
    pub fn of(dir: PathBuf) -> Self {
        Self::answering(move |path, client| Self::send_file(dir.join(&path[1..]), client))
    }

    /// `answer` gets each request's path without its query, and writes the whole response.
    pub fn answering(
        answer: impl Fn(&str, &mut TcpStream) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let (answer, requests) = (Arc::new(answer), server.requests.clone());
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let (answer, requests) = (answer.clone(), requests.clone());
                thread::spawn(move || {
                    let lines = BufReader::new(&client).lines().map_while(Result::ok);
                    let head = Vec::from_iter(lines.take_while(|it| !it.is_empty())).join("\n");
                    requests.lock().push(head.clone());
                    let _ = answer(head.split([' ', '?']).nth(1).unwrap_or("/"), &mut client);
                });
            }
        });
        server
    }

    /// Answers with a file, or with 404. Like many real servers, it labels a `.gz` file as encoded.
    pub fn send_file(path: PathBuf, client: &mut TcpStream) -> io::Result<()> {
        let Ok(body) = fs::read(&path) else { return Self::send_head("404 Not Found", client) };
        let is_gzip = path.extension().is_some_and(|it| it == "gz");
        let label = if is_gzip { "\r\ncontent-encoding: gzip" } else { "" };
        Self::send_head(&format!("200 OK\r\ncontent-length: {}{label}", body.len()), client)?;
        client.write_all(&body)
    }

    /// Sends a status and the header lines that follow it in `head`.
    pub fn send_head(head: &str, client: &mut TcpStream) -> io::Result<()> {
        write!(client, "HTTP/1.1 {head}\r\nconnection: close\r\n\r\n")
    }

    /// The address of a file.
    pub fn url(&self, file: &str) -> String {
        format!("http://127.0.0.1:{}/{file}", self.port)
    }

    /// The head of each request so far.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().clone()
    }
}
