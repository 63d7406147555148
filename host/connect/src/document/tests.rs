use proptest::prelude::*;
use serde_json::json;

use crate::document::{Document, SettingsFile, Syntax};

fn document(syntax: Syntax, text: &str) -> Document {
    Document::new(SettingsFile::new("settings", syntax), text.as_bytes()).unwrap()
}

/// A JSONC object with a list under `list`, and any spaces and comments between its tokens.
fn untidy_json() -> impl Strategy<Value = String> {
    let gaps = ["", " ", "\n", "\n\n\t", "\r\n    ", " // a, ] }\n", "/* \" , */", " //é  \r\n "];
    let gaps = prop::collection::vec(prop::sample::select(gaps.to_vec()), 20);
    (gaps, any::<[bool; 2]>()).prop_map(|(gaps, commas)| {
        let [inner, outer] = commas.map(|has_comma| if has_comma { "," } else { "" });
        let tokens = format!(r#"{{ "a" : "}}" , "list" : [ 1 , {{}} {inner} ] {outer} }} "#);
        tokens.split(' ').zip(gaps).flat_map(|(token, gap)| [gap, token]).collect()
    })
}

proptest! {
    #[test]
    fn removing_what_was_inserted_gives_back_every_byte(text in untidy_json()) {
        let (mut edited, added) = (document(Syntax::Jsonc, &text), json!({"b": ["c\"\n"]}));
        edited.insert("/list/2", &added).unwrap();
        edited.insert("/x~1y", &added).unwrap();
        assert_eq!(*edited.value(), json!({"a": "}", "list": [1, {}, added], "x/y": added}));
        edited.remove("/list/2").unwrap();
        edited.remove("/x~1y").unwrap();
        assert_eq!(edited.text(), text);
    }

    #[test]
    fn removing_any_member_keeps_the_others_and_every_comment(text in untidy_json()) {
        for (pointer, left) in [
            ("/a", json!({"list": [1, {}]})),
            ("/list/0", json!({"a": "}", "list": [{}]})),
            ("/list/1", json!({"a": "}", "list": [1]})),
        ] {
            let mut edited = document(Syntax::Jsonc, &text);
            edited.remove(pointer).unwrap();
            assert_eq!(*edited.value(), left);
            if pointer == "/list/0" {
                assert_eq!(edited.text().matches('/').count(), text.matches('/').count());
            }
        }
    }
}

#[test]
fn a_new_key_is_written_as_its_neighbours_are() {
    for (syntax, pointer, before, after) in [
        (Syntax::Json, "/k", "{\r\n\t\"a\": 1\r\n}", "{\r\n\t\"a\": 1,\r\n\t\"k\": \"v\"\r\n}"),
        (Syntax::Json, "/k", "{\"a\": 1}", "{\"a\": 1, \"k\": \"v\"}"),
        (Syntax::Jsonc, "/k", "{\n \"a\": 1 // one\n}", "{\n \"a\": 1, // one\n \"k\": \"v\"\n}"),
        (Syntax::Toml, "/k", "#:schema s\r\n[t]\r\n", "#:schema s\r\nk = \"v\"\r\n[t]\r\n"),
        (Syntax::Toml, "/t/k", "[t] # note\na = 1", "[t] # note\nk = \"v\"\na = 1"),
        (Syntax::Toml, "/t/k", "[t]", "[t]\nk = \"v\""),
        (Syntax::Dotenv, "/k", "A=\"1\nk=2\"", "A=\"1\nk=2\"\nk=v"),
        (Syntax::Dotenv, "/k", "# A\rB=1\r", "# A\rB=1\rk=v\r"),
        (Syntax::Json, "/k", "{\r \"a\": 1\r}", "{\r \"a\": 1,\r \"k\": \"v\"\r}"),
        (Syntax::Dotenv, "/k", "# k=1\r\nB=\r\n", "# k=1\r\nB=\r\nk=v\r\n"),
    ] {
        let mut edited = document(syntax, before);
        assert_eq!(edited.get(pointer), None);
        edited.insert(pointer, &json!("v")).unwrap();
        assert_eq!((edited.text(), edited.get(pointer)), (after, Some(&json!("v"))));
        edited.remove(pointer).unwrap();
        assert_eq!(edited.text(), before);
    }
}

#[test]
fn the_value_that_counts_is_the_one_replaced() {
    for (syntax, pointer, before, after) in [
        (Syntax::Json, "/k", r#"{"k": "a", "k": "b"}"#, r#"{"k": "a", "k": "v"}"#),
        (Syntax::Toml, "/t/k", "t = { k = 'a' } # note", "t = { k = \"v\" } # note"),
        (Syntax::Dotenv, "/k", "k=a\nexport k = 'b' # note", "k=a\nexport k = v # note"),
    ] {
        let mut edited = document(syntax, before);
        edited.replace(pointer, &json!("v")).unwrap();
        assert_eq!(edited.text(), after);
    }
}
