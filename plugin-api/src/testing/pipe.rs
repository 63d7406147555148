//! Carries calls both ways between a test and its host, as one JSON object a line.
//!
//! A call that is made while another is being served runs on the thread that waits for that other
//! one. So a test's hooks run on the test's own thread, and the host finds the action that a
//! service belongs to, as both would in one process.

use std::cell::Cell;
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use praisonai_plugin_abi::{Call, Edit, Handler, Operation, Reply, Status};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use crate::{Map, Text, Value};

/// The version of these lines, and of the requests that they carry.
pub const FORMAT: u64 = 1;

/// The number by which a call reaches the other end itself, and not a handler that it has shared.
pub const ROOT: u64 = 0;

/// One end of the pipe.
pub struct Pipe {
    output: Mutex<Option<Box<dyn Write + Send>>>,
    handlers: Mutex<HashMap<u64, Arc<Handler>>>,
    /// The threads that wait for a reply, by call. `None` once no more can come.
    waiting: Mutex<Option<HashMap<u64, Sender<Message>>>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Message {
    Call(Request),
    Reply { id: u64, reply: Option<Answer> },
}

#[derive(Serialize, Deserialize)]
struct Request {
    id: u64,
    /// The receiver's call that the sender is serving.
    within: Option<u64>,
    handler: u64,
    name: Text,
    context: Map,
    facts: Map,
    fields: Vec<Exact>,
}

/// A [`Reply`]'s status, message, value and edits.
type Answer = (u8, Text, Exact, Vec<Change>);

/// An [`Edit`]'s field, operation, path and value.
type Change = (u32, u8, Vec<Value>, Exact);

/// A value whose numbers keep every digit on the way.
#[derive(Serialize)]
struct Exact(Value);

impl<'de> Deserialize<'de> for Exact {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer)?.get().parse().map(Self).map_err(D::Error::custom)
    }
}

thread_local! {
    /// The pipe and the id of the call that this thread is serving.
    static SERVING: Cell<Option<(*const Pipe, u64)>> = const { Cell::new(None) };
}

impl Pipe {
    /// An end that writes to `output`. Some thread must [`listen`](Self::listen).
    pub fn new(output: impl Write + Send + 'static) -> Arc<Self> {
        Arc::new(Self {
            output: Mutex::new(Some(Box::new(output))),
            handlers: Mutex::default(),
            waiting: Mutex::new(Some(HashMap::new())),
        })
    }

    /// Sets what answers the other end's calls of [`ROOT`].
    pub fn set_root(&self, handler: Handler) {
        lock(&self.handlers).insert(ROOT, handler.into());
    }

    /// Returns the number by which the other end can call `handler`.
    pub fn share(&self, handler: Handler) -> u64 {
        let number = next_number();
        lock(&self.handlers).insert(number, handler.into());
        number
    }

    /// A handler that calls the one which the other end has shared as `number`.
    pub fn handler(self: &Arc<Self>, number: u64) -> Handler {
        let pipe = self.clone();
        Handler::new(move |call| pipe.call(number, call))
    }

    /// Asks the other end itself to do something.
    pub fn request(&self, name: &str, arguments: Map) -> Result<Value, Reply> {
        match self.call(ROOT, &Call::new(name, Map::empty(), &[arguments.into()])) {
            None => Ok(Value::Null),
            Some(reply) if reply.status == Status::ANSWER => Ok(reply.value),
            Some(reply) => Err(reply),
        }
    }

    /// Serves the other end until it closes `input`, and then fails the calls that wait for it.
    pub fn listen(self: &Arc<Self>, input: impl Read) -> Result<(), String> {
        let ended = BufReader::new(input).lines().try_for_each(|line| {
            let line = line.map_err(|error| error.to_string())?;
            self.deliver(serde_json::from_str(&line).map_err(|error| error.to_string())?);
            Ok(())
        });
        *lock(&self.waiting) = None;
        ended
    }

    /// Closes the output, and drops the shared handlers, which may hold this pipe.
    pub fn close(&self) {
        *lock(&self.output) = None;
        let handlers = std::mem::take(&mut *lock(&self.handlers));
        drop(handlers);
    }

    fn deliver(self: &Arc<Self>, message: Message) {
        let awaited = match &message {
            Message::Call(request) => request.within,
            Message::Reply { id, .. } => Some(*id),
        };
        let waiter = awaited.and_then(|id| lock(&self.waiting).as_ref()?.get(&id).cloned());
        match (waiter, message) {
            (Some(waiter), message) => drop(waiter.send(message)),
            (None, Message::Call(request)) => {
                let pipe = self.clone();
                thread::spawn(move || pipe.serve(request));
            }
            (None, Message::Reply { .. }) => {}
        }
    }

    fn call(&self, handler: u64, call: &Call<'_>) -> Option<Reply> {
        let (id, (sender, messages)) = (next_number(), mpsc::channel());
        // If the input has ended, this drops the sender, and the loop below ends at once.
        lock(&self.waiting).as_mut().map(move |waiting| waiting.insert(id, sender));
        let serving = SERVING.get().filter(|(pipe, _)| std::ptr::eq(*pipe, self));
        let is_sent = self.send(&Message::Call(Request {
            id,
            within: serving.map(|(_, id)| id),
            handler,
            name: call.name().into(),
            context: call.context().clone(),
            facts: call.facts().clone(),
            fields: call.fields().iter().cloned().map(Exact).collect(),
        }));
        while let Some(message) = is_sent.then(|| messages.recv().ok()).flatten() {
            match message {
                Message::Call(request) => self.serve(request),
                Message::Reply { reply, .. } => {
                    lock(&self.waiting).as_mut().map(|waiting| waiting.remove(&id));
                    return reply.map(decode);
                }
            }
        }
        Some(Reply::failed("the host of this test has ended; its own message is on stderr"))
    }

    fn serve(&self, Request { id, handler, name, context, facts, fields, .. }: Request) {
        let handler = lock(&self.handlers).get(&handler).cloned();
        let fields = Vec::from_iter(fields.into_iter().map(|field| field.0));
        let outer = SERVING.replace(Some((self, id)));
        let reply = match handler {
            Some(handler) => handler.call(&Call::new(&name, &context, &fields).with_facts(&facts)),
            None => Some(Reply::failed("the test has ended")),
        };
        SERVING.set(outer);
        self.send(&Message::Reply { id, reply: reply.map(encode) });
    }

    fn send(&self, message: &Message) -> bool {
        let line = serde_json::to_string(message).expect("a message is JSON") + "\n";
        let mut output = lock(&self.output);
        output.as_mut().is_some_and(|output| output.write_all(line.as_bytes()).is_ok())
    }
}

fn encode(reply: Reply) -> Answer {
    let change = |edit: Edit| (edit.field, edit.operation.0, edit.path.into(), Exact(edit.value));
    let changes = reply.edits.into_iter().map(change).collect();
    (reply.status.0, reply.message, Exact(reply.value), changes)
}

fn decode((status, message, Exact(value), changes): Answer) -> Reply {
    let edits = changes.into_iter().map(|(field, operation, path, Exact(value))| Edit {
        field,
        operation: Operation(operation),
        path: path.into(),
        value,
    });
    Reply { status: Status(status), message, value, edits: edits.collect() }
}

fn next_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(ROOT + 1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// A failed assertion must not turn into a second panic somewhere else.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
