//! What the real services refuse with status 400, as their SDKs, manuals and errors have it.

use serde_json::Value;

use super::Request;
use super::answer::signature;
use super::reply::Reply;

type Checked = Result<(), String>;

/// `given` is the reply to each earlier request.
pub(super) fn check(request: &Request, given: &[Reply]) -> Checked {
    let Request { path, body, .. } = request;
    match path {
        _ if path.contains("/models/") => gemini(body, path, given),
        _ if path.contains("/messages") => anthropic(body, given),
        _ if path.contains("/responses") => responses(body, given),
        _ => chat(body),
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn require(holds: bool, refusal: impl ToString) -> Checked {
    if holds { Ok(()) } else { Err(refusal.to_string()) }
}

/// The reply that carried this signature.
fn signed<'a>(given: &'a [Reply], sent: &Value) -> Option<&'a Reply> {
    given.iter().zip(1..).find(|(_, number)| *sent == signature(*number)).map(|(reply, _)| reply)
}

fn is_name(name: &str, punctuation: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
    (1..=64).contains(&name.len()) && name.chars().all(is_allowed)
}

fn tools<'a>(tools: impl Iterator<Item = &'a Value>, schema_key: &str) -> Checked {
    let mut names = std::collections::HashSet::new();
    for tool in tools {
        let (name, schema) = (text(&tool["name"]), &tool[schema_key]);
        require(is_name(name, "_-"), format!("the tool name {name:?} does not match the pattern"))?;
        require(names.insert(name), "Tool names must be unique.")?;
        require(schema["type"] == "object", format!("{name}: the schema must have type 'object'"))?;
        require(schema["properties"].is_object(), "object schema missing properties")?;
        for keyword in ["oneOf", "anyOf", "allOf", "enum", "not"] {
            require(schema[keyword].is_null(), format!("{name} has {keyword} at the top level"))?;
        }
        subschema(schema, schema).map_err(|cause| format!("{name}: invalid schema: {cause}"))?;
    }
    Ok(())
}

fn subschema(schema: &Value, root: &Value) -> Checked {
    let types = ["object", "array", "string", "number", "integer", "boolean", "null"];
    require(schema.is_object() || schema.is_boolean(), "not a schema")?;
    require(schema["type"].as_str().is_none_or(|it| types.contains(&it)), "unknown type")?;
    require(schema["type"] != "array" || !schema["items"].is_null(), "array missing items")?;
    require(schema.get("required").is_none_or(Value::is_array), "`required` is no list")?;
    require(!schema["exclusiveMinimum"].is_boolean(), "`exclusiveMinimum` is no number")?;
    let pointer = schema["$ref"].as_str().map(|it| it.trim_start_matches('#'));
    require(pointer.is_none_or(|it| root.pointer(it).is_some()), "undefined reference")?;
    let properties = schema["properties"].as_object().into_iter().flat_map(|it| it.values());
    let mut inner = properties.chain(schema.get("items")).chain(items(&schema["anyOf"]));
    inner.try_for_each(|inner| subschema(inner, root))
}

/// OpenAI's rule for its newest models, and DeepSeek's, which the model `thinker` shares.
fn chat(body: &Value) -> Checked {
    tools(items(&body["tools"]).iter().map(|tool| &tool["function"]), "parameters")?;
    let (model, has_tools) = (text(&body["model"]), !items(&body["tools"]).is_empty());
    require(
        !(model.starts_with("gpt-6") && has_tools && body["reasoning_effort"] != "none"),
        "Function tools with reasoning_effort are not supported in /v1/chat/completions. To use \
         function tools, use /v1/responses or set reasoning_effort to 'none'.",
    )?;
    require(
        !model.starts_with("gpt-6") || body["max_tokens"].is_null(),
        "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
    )?;
    let mut replies = items(&body["messages"]).iter().filter(|it| it["role"] == "assistant");
    let thinks = has_tools && (model.starts_with("deepseek") || model == "thinker");
    require(
        !thinks || replies.all(|reply| !text(&reply["reasoning_content"]).is_empty()),
        "The `reasoning_content` in the thinking mode must be passed back to the API.",
    )
}

fn responses(body: &Value, given: &[Reply]) -> Checked {
    tools(items(&body["tools"]).iter(), "parameters")?;
    for key in ["messages", "max_tokens", "reasoning_effort"] {
        require(body[key].is_null(), format!("Unsupported parameter: '{key}'."))?;
    }
    require(
        !text(&body["model"]).starts_with("gpt-4") || body["reasoning"].is_null(),
        "Unsupported parameter: 'reasoning.effort' is not supported with this model.",
    )?;
    let input = items(&body["input"]);
    let has = |id: String| input.iter().any(|item| item["id"] == id);
    for item in input.iter().filter(|item| item["type"] == "reasoning") {
        let is_ours = signed(given, &item["encrypted_content"]).is_some();
        require(is_ours, "invalid_encrypted_content")?;
    }
    for (_, number) in given.iter().zip(1..).filter(|(reply, _)| reply.thought.is_some()) {
        let has_sequel = has(format!("msg_{number}")) || has(format!("fc_call_{number}_1"));
        let refusal =
            "A 'reasoning' item and its required following item must be provided together.";
        require(has(format!("rs_{number}")) == has_sequel, refusal)?;
    }
    Ok(())
}

fn anthropic(body: &Value, given: &[Reply]) -> Checked {
    tools(items(&body["tools"]).iter(), "input_schema")?;
    let schemas = items(&body["tools"]).iter().map(|tool| &tool["input_schema"]["properties"]);
    let mut keys = schemas.filter_map(Value::as_object).flat_map(|it| it.keys());
    require(keys.all(|key| is_name(key, "_.-")), "Property keys should match pattern")?;

    let (model, thinking) = (text(&body["model"]), &body["thinking"]);
    let limits = [("claude-3-5", 8192), ("-4-1", 32_000), ("-4-5", 64_000)];
    let older = limits.iter().find(|(family, _)| model.contains(family));
    let limit = older.map_or(128_000, |(_, limit)| *limit);
    let max_tokens = body["max_tokens"].as_u64().ok_or("max_tokens: Field required")?;
    require(
        max_tokens <= limit,
        format!(
            "max_tokens: {max_tokens} > {limit}, which is the maximum allowed number of output tokens"
        ),
    )?;
    require(
        body["reasoning_effort"].is_null(),
        "reasoning_effort: Extra inputs are not permitted",
    )?;
    require(body["output_config"]["effort"] != "minimal", "effort: not a permitted value")?;
    require(
        thinking["type"] != "adaptive" || older.is_none(),
        "adaptive thinking is not supported",
    )?;

    let messages = items(&body["messages"]);
    for block in messages.iter().flat_map(|it| items(&it["content"])) {
        let thought = signed(given, &block["signature"]).and_then(|it| it.thought.as_deref());
        let is_intact = thought.is_some_and(|thought| block["thinking"] == thought);
        require(
            block["type"] != "thinking" || is_intact,
            "Invalid `signature` in `thinking` block",
        )?;
    }
    if thinking["type"] == "enabled" {
        require(older.is_some(), "\"thinking.type.enabled\" is not supported for this model.")?;
        let budget = thinking["budget_tokens"].as_u64().unwrap_or_default();
        require(budget >= 1024, "budget_tokens: Input should be greater than or equal to 1024")?;
        require(budget < max_tokens, "`max_tokens` must be greater than `thinking.budget_tokens`")?;
        let is_step =
            |it: &&Value| it["role"] != "user" || it["content"][0]["type"] == "tool_result";
        let first = messages.iter().rev().take_while(is_step).last();
        let begins_well = first.is_none_or(|it| it["content"][0]["type"] == "thinking");
        require(begins_well, "Expected `thinking` or `redacted_thinking`, but found `tool_use`.")?;
    }
    Ok(())
}

fn gemini(body: &Value, path: &str, given: &[Reply]) -> Checked {
    let declared = items(&body["tools"][0]["functionDeclarations"]);
    tools(declared.iter(), "parametersJsonSchema")?;
    let starts_well = |name: &str| name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    require(declared.iter().all(|it| starts_well(text(&it["name"]))), "Invalid function name.")?;
    require(body["reasoning_effort"].is_null(), "Unknown name \"reasoning_effort\"")?;

    let (thinking, is_third) =
        (&body["generationConfig"]["thinkingConfig"], path.contains("gemini-3"));
    let levels: &[&str] = if is_third { &["minimal", "low", "medium", "high"] } else { &[] };
    let level = thinking["thinkingLevel"].as_str();
    require(level.is_none_or(|it| levels.contains(&it)), "Thinking level is not supported.")?;
    let budget = thinking["thinkingBudget"].as_u64().filter(|_| path.contains("flash"));
    require(budget <= Some(24_576), "The thinking budget is invalid.")?;

    let is_step = |it: &&Value| it["role"] == "model" || it["parts"][0]["text"].is_null();
    for step in items(&body["contents"]).iter().rev().take_while(is_step).filter(|_| is_third) {
        if let Some(call) = items(&step["parts"]).iter().find(|it| it["functionCall"].is_object()) {
            let sent = &call["thoughtSignature"];
            let is_signed =
                signed(given, sent).is_some() || sent == "skip_thought_signature_validator";
            require(
                is_signed,
                "Function call is missing a thought_signature in functionCall parts.",
            )?;
        }
    }
    Ok(())
}
