//! What a host's lane does with whatever a worker sends.

use std::io::{self, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::{Duration, Instant};

use praisonai_plugin_abi::{Call, Edit, List, Map, Operation, Reply, Status, Value};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use super::lane::{Fault, Lane};
use super::wire::{self, Envelope, HEADER, MAX_FRAME, MAX_NESTING, MAX_VALUES, Refusal};

fn call_within(
    timeout: Duration,
    socket: UnixStream,
    field: Value,
) -> Result<Option<Reply>, Fault> {
    let (fields, deadline) = ([field], Instant::now() + timeout);
    let call = Call::new("hook", Map::empty(), &fields);
    Lane::new(socket).call(Envelope::default(), &call, Some(&|| deadline), |_| None)
}

/// Calls a worker that sends `bytes` and no more.
fn answered_with(bytes: &[u8]) -> Result<Option<Reply>, Fault> {
    let (near, far) = UnixStream::pair().unwrap();
    thread::scope(|threads| {
        threads.spawn(|| {
            let _ = (&far).write_all(bytes).and_then(|()| far.shutdown(Shutdown::Write));
            io::copy(&mut &far, &mut io::sink())
        });
        call_within(Duration::from_secs(60), near, Value::Null)
    })
}

fn frame_of(reply: &Reply) -> Vec<u8> {
    let mut frame = Vec::new();
    wire::write_reply(&mut frame, Some(reply)).unwrap();
    frame
}

fn framed(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_le_bytes(), body].concat()
}

/// An answer that no honest writer would send, from the bytes of its value.
fn forged_answer(value: &[u8]) -> Vec<u8> {
    framed(&[&[2, Status::ANSWER.0, 0, 0, 0, 0], value, &[0; 4]].concat())
}

fn values() -> impl Strategy<Value = Value> {
    let leaves = prop_oneof![
        any::<Option<bool>>().prop_map(Value::from),
        any::<i128>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<String>().prop_map(Value::from),
    ];
    leaves.prop_recursive(4, 32, 6, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..6).prop_map(Value::from),
            vec((any::<String>(), inner), 0..6).prop_map(|it| Map::from_iter(it).into()),
        ]
    })
}

fn replies() -> impl Strategy<Value = Reply> {
    let edit = (any::<(u32, u8)>(), vec(values(), 0..3), values()).prop_map(
        |((field, code), path, value)| Edit {
            field,
            operation: Operation(code),
            path: path.into(),
            value,
        },
    );
    (any::<(u8, String)>(), values(), vec(edit, 0..3)).prop_map(
        |((code, message), value, edits)| Reply {
            value,
            edits: edits.into(),
            ..Reply::new(Status(code), message)
        },
    )
}

proptest! {
    #[test]
    fn a_reply_arrives_as_it_was_sent(reply in replies()) {
        prop_assert_eq!(answered_with(&frame_of(&reply)), Ok(Some(reply)));
    }

    #[test]
    fn half_a_reply_is_none(reply in replies(), end: Index) {
        let frame = frame_of(&reply);
        prop_assert_eq!(answered_with(&frame[..end.index(frame.len())]), Err(Fault::Closed));
    }

    #[test]
    fn a_damaged_reply_is_refused_or_is_valid_json(reply in replies(), damage in vec(any::<(Index, u8)>(), 1..4)) {
        let mut frame = frame_of(&reply);
        damage.iter().for_each(|(at, byte)| *at.get_mut(&mut frame) = *byte);
        if let Ok(Some(reply)) = answered_with(&frame) {
            prop_assert_eq!(reply.value.to_string().parse::<Value>().unwrap(), reply.value);
        }
    }

    #[test]
    fn garbage_is_refused(body in vec(any::<u8>(), 32..256)) {
        prop_assert!(matches!(answered_with(&framed(&body)), Err(Fault::Refused(_))));
    }

    #[test]
    fn an_oversized_frame_is_refused_unread(len in MAX_FRAME as u32 + 1..) {
        prop_assert_eq!(answered_with(&len.to_le_bytes()), Err(Fault::Refused(Refusal::TooLarge)));
    }

    #[test]
    fn a_deep_value_is_refused(depth in MAX_NESTING + 1..200_000, is_list: bool) {
        let level: &[u8] = if is_list { &[5, 1, 0, 0, 0] } else { &[6, 1, 0, 0, 0, 0, 0, 0, 0] };
        let frame = forged_answer(&[level.repeat(depth), vec![0]].concat());
        prop_assert_eq!(answered_with(&frame), Err(Fault::Refused(Refusal::TooDeep)));
    }
}

#[test]
fn small_values_cannot_fill_the_memory() {
    let nulls = [vec![5], framed(&vec![0; MAX_VALUES + 1])].concat();
    assert_eq!(answered_with(&forged_answer(&nulls)), Err(Fault::Refused(Refusal::TooMany)));
}

#[test]
fn a_number_cannot_smuggle_other_json() {
    let number = [vec![3], framed(br#"1,"admin":true"#)].concat();
    assert_eq!(answered_with(&forged_answer(&number)), Err(Fault::Refused(Refusal::Garbage)));
}

#[test]
fn edits_cannot_build_a_deep_value_in_steps() {
    let path = vec![Value::from(0); MAX_NESTING].into();
    let edit = Edit { field: 0, operation: Operation::SET, path, value: Value::Null };
    let mut frame = frame_of(&Reply { edits: vec![edit].into(), ..Reply::answer(0) });
    frame.pop();
    frame.extend([5, 0, 0, 0, 0]);
    assert_eq!(answered_with(&framed(&frame[HEADER..])), Err(Fault::Refused(Refusal::TooDeep)));
}

#[test]
fn no_stalling_outlasts_the_deadline() {
    let timeout = Duration::from_millis(50);
    let (near, _deaf) = UnixStream::pair().unwrap();
    let large = List::from(["x".repeat(4 << 20)]).into();
    assert_eq!(call_within(timeout, near, large), Err(Fault::TimedOut));

    let (near, far) = UnixStream::pair().unwrap();
    let trickle = thread::spawn(move || {
        while (&far).write_all(&[1]).is_ok() {
            thread::sleep(timeout / 10);
        }
    });
    assert_eq!(call_within(timeout, near, Value::Null), Err(Fault::TimedOut));
    trickle.join().unwrap();
}
