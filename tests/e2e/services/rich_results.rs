//! Images and structured results, and schemas that every client takes.

use praisonai_host::FunctionPlugin;
use praisonai_host::api::ImageError;
use praisonai_host::api::prelude::*;
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::scratch::assert_mentions;

use super::{everywhere, mcp, run, user};
use crate::agent;

const ENABLED: &str = "enabled: [studio]\nstudio: {allow_conversation: true}";
const REDACTED: &str = "enabled: [studio, pii_guardrail]\nstudio: {allow_conversation: true}";
const PNG: &str = "iVBORw0KGgo=";

fn image() -> Value {
    json!({"type": "image", "mimeType": "image/png", "data": PNG})
}

/// Compares without regard to the order of keys.
#[track_caller]
fn assert_same(seen: &Value, expected: Value) {
    assert_eq!(
        seen.decode::<serde_json::Value>().unwrap(),
        expected.decode::<serde_json::Value>().unwrap()
    );
}

/// The request in which `model` gets the result of one call.
fn result_for(model: &str, config: &str, tool: &str, arguments: Value) -> serde_json::Value {
    let server = ModelServer::start([Reply::call(tool, arguments), Reply::text("Done.")]);
    run(&user(config), &server, &["run", "-m", model, "Go."], "").success();
    server.requests().pop().unwrap().body
}

#[test]
fn only_a_real_image_is_one() {
    assert_eq!(Image::new(b"<svg/>"), Err(ImageError::Format));
    let largest = [&b"GIF89a"[..], &vec![0; (15 << 18) - 6]].concat();
    assert_eq!(Image::new([&largest[..], &[0]].concat()), Err(ImageError::Size));
    let largest = Image::new(largest).unwrap();
    assert_eq!(Image::from_value(&largest.clone().into()), Some(largest));
    assert_eq!(Image::new(b"RIFF\0\0\0\0WEBP").unwrap().mime_type(), "image/webp");

    let with =
        |key, value: &str| Value::from(image().as_object().unwrap().clone().with(key, value));
    for other in [with("data", "ann@example.com"), with("data", "AAAA"), with("alt", "text")] {
        assert_eq!(Image::split(&other), (other.to_text(), vec![]));
    }
    let (text, images) =
        Image::split(&json!({"pages": [{"scan": image()}, with("mimeType", "image/gif")]}));
    assert_eq!(text, r#"{"pages":[{"scan":"[image 1]"},"[image 2]"]}"#);
    assert_eq!(Vec::from_iter(images.iter().map(Image::mime_type)), ["image/png"; 2]);
}

#[test]
fn schemas_are_portable_and_only_an_object_has_an_output_schema() {
    for studio in everywhere() {
        let snapshot = studio.load().unwrap().snapshot();
        let described = snapshot.tools().filter(|tool| tool.output_schema().is_some());
        let [contact] = &Vec::from_iter(described)[..] else { panic!("not just `contact`") };
        let (input, output) =
            (&contact.parameters()["properties"], contact.output_schema().unwrap());
        assert_same(&input["number"], json!({"type": "integer", "minimum": 0}));
        assert_same(&input["notes"]["items"], json!({}));
        assert_same(&input["_place"]["items"], json!({}));
        assert_same(&input["_place"]["prefixItems"][0], json!({"type": "number"}));
        assert_same(&output["properties"]["notes"], json!({"type": "array", "items": {}}));
        assert_same(&output["required"], json!(["email", "number"]));
        assert!(studio.call("contact", json!({"email": "", "number": -1})).is_err());

        assert_same(&studio.call("picture", json!({})).unwrap().tool_output, image());
        let refused = studio.call("picture", json!({"magic": "BM"})).unwrap();
        assert_mentions(refused.tool_output, &["not a PNG"]);
    }
}

#[test]
fn an_mcp_client_gets_them_as_such_with_their_text_redacted() {
    let user = user(REDACTED);
    let mut client = mcp(&user);
    let listed = client.request("tools/list", "{}");
    let contact =
        listed["result"]["tools"].as_array().unwrap().iter().find(|it| it["name"] == "contact");
    assert_eq!(contact.unwrap()["outputSchema"]["properties"]["email"]["type"], "string");
    let mut call = |tool, arguments: Value| {
        let id = client.send_call(tool, &arguments.to_json());
        let result = client.response(id)["result"].clone();
        assert!(!result.to_json().contains("example.com") && !result.to_json().contains("4111"));
        praisonai_tests::labels::without_ids(result).parse::<Value>().unwrap()
    };
    assert_same(&call("picture", json!({}))["content"], json!([image()]));
    assert_same(
        &call("captioned", json!({"caption": "By ann@example.com"}))["content"],
        json!([{"type": "text", "text": "By [EMAIL]\n\n[image 1]"}, image()]),
    );
    let result = call("contact", json!({"email": "ann@example.com", "number": 7}));
    assert_same(&result["structuredContent"], json!({"email": "[EMAIL]", "number": 7}));
    assert_eq!(result["content"][0]["text"], r#"{"email":"[EMAIL]","number":7}"#);

    let misfit = call("contact", json!({"email": "", "number": 4_111_111_111_111_111_u64}));
    assert!(misfit["structuredContent"].is_null());
    assert_mentions(misfit, &["[CARD]", "The tool ran", r#""isError":true"#]);
}

#[test]
fn each_provider_gets_an_image_where_it_takes_one() {
    let sent = |model| {
        let request =
            result_for(model, REDACTED, "captioned", json!({"caption": "ann@example.com"}));
        assert!(!request.to_string().contains("example.com"), "{request}");
        assert_eq!(request.to_string().matches(PNG).count(), 1, "{request}");
        request
    };
    let result = &sent("anthropic/claude-sonnet-4-5")["messages"][2]["content"][0]["content"];
    assert_mentions(&result[0]["text"], &["[EMAIL_"]);
    assert_eq!((&result[1]["type"], &result[1]["source"]["data"]), (&"image".into(), &PNG.into()));

    // Chat Completions takes only text in a tool's message.
    let messages = &sent("openai/gpt-4o")["messages"];
    assert_eq!((&messages[2]["role"], &messages[3]["role"]), (&"tool".into(), &"user".into()));
    assert_mentions(&messages[3], &["image_url", &format!("data:image/png;base64,{PNG}")]);

    let result = &sent("gemini/gemini-3-pro")["contents"][2]["parts"][0]["functionResponse"];
    assert_eq!(result["parts"][0]["inlineData"]["data"], PNG);
    let older = sent("gemini/gemini-2.5-flash");
    assert!(older["contents"][2]["parts"][0]["functionResponse"]["parts"].is_null());
}

#[test]
fn a_structured_result_is_an_object_for_gemini_and_json_text_for_the_others() {
    let contact = serde_json::json!({"email": "a", "number": 7});
    let sent = |model| result_for(model, ENABLED, "contact", contact.clone().into());
    let gemini = sent("gemini/gemini-3-pro");
    assert_eq!(
        gemini["contents"][2]["parts"][0]["functionResponse"]["response"]["result"],
        contact
    );
    assert_eq!(sent("openai/m")["messages"][2]["content"], contact.to_string());
}

#[test]
fn a_model_gets_only_as_many_images_as_a_request_can_hold() {
    let camera = FunctionPlugin::new("camera").tool_with_schema(
        "shoot",
        "Shoots.",
        Value::Null,
        |_, wanted| {
            let [count, size] = ["count", "size"].map(|key| wanted[key].as_u64().unwrap() as usize);
            let image = Image::new([&b"GIF89a"[..], &vec![0; size]].concat()).unwrap();
            Ok(vec![Value::from(image); count].into())
        },
    );
    for (count, size, sent, note) in
        [(9, 0, 8, "Only the first 8"), (4, 3_500_000, 3, "older image")]
    {
        let call = Reply::call("shoot", json!({"count": count, "size": size}));
        let model = ModelServer::start([call, Reply::text("Done.")]);
        agent::build(agent::builder(&model, "anthropic/m"), [camera.clone()])
            .run("Go.")
            .wait()
            .unwrap();
        let request = model.requests().pop().unwrap();
        assert_eq!(request.text().matches("image/gif").count(), sent);
        assert!(request.text().contains(note));
    }
}
