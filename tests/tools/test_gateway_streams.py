"""Reads streams that are cut at any byte with the official clients: see e2e/real/gateway.rs.

The prompt is the seed of the cuts. The model thinks, writes an address and calls a tool that is
denied. Asked again, it writes on and calls a tool that is not.
"""

import json
import os

import anthropic
import openai
import pytest
from google import genai
from google.genai import errors, types

TOOLS = ["push", "edit"]
SCHEMA = {"type": "object", "properties": {"to": {"type": "string"}}}
ERRORS = (openai.APIError, anthropic.APIError, errors.APIError)
GUARDS = ["CALLS", "PIECES", "WHOLE"]


def chat(url, prompt):
    """Like the three below, yields the text and the calls of each reply, and answers its calls."""
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="sk", max_retries=0)
    tools = [{"type": "function", "function": {"name": it, "parameters": SCHEMA}} for it in TOOLS]
    history = [{"role": "user", "content": prompt}]
    while True:
        with client.chat.completions.stream(model="m", messages=history, tools=tools) as stream:
            message = stream.get_final_completion().choices[0].message
        assert message.role == "assistant"
        calls = message.tool_calls or []
        yield message.content, [(it.function.name, json.loads(it.function.arguments)) for it in calls]
        history.append(message.model_dump(exclude_none=True))
        history += [{"role": "tool", "tool_call_id": it.id, "content": "ok"} for it in calls]


def responses(url, prompt):
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="sk", max_retries=0)
    tools = [{"type": "function", "name": it, "parameters": SCHEMA} for it in TOOLS]
    history = [{"role": "user", "content": prompt}]
    while True:
        with client.responses.stream(model="m", input=history, tools=tools) as stream:
            deltas = [it.delta for it in stream if it.type == "response.output_text.delta"]
            response = stream.get_final_response()
        assert "".join(deltas) == response.output_text
        calls = [it for it in response.output if it.type == "function_call"]
        yield response.output_text, [(it.name, json.loads(it.arguments)) for it in calls]
        history += [it.model_dump(exclude_none=True, warnings=False) for it in response.output]
        history += [
            {"type": "function_call_output", "call_id": it.call_id, "output": "ok"} for it in calls
        ]


def messages(url, prompt):
    client = anthropic.Anthropic(base_url=url, api_key="sk", max_retries=0)
    tools = [{"name": it, "input_schema": SCHEMA} for it in TOOLS]
    history = [{"role": "user", "content": prompt}]
    while True:
        with client.messages.stream(model="m", max_tokens=9, messages=history, tools=tools) as it:
            blocks = it.get_final_message().content
        calls = [it for it in blocks if it.type == "tool_use"]
        text = "".join(it.text for it in blocks if it.type == "text")
        yield text, [(it.name, it.input) for it in calls]
        results = [{"type": "tool_result", "tool_use_id": it.id, "content": "ok"} for it in calls]
        history += [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}]


def gemini(url, prompt):
    client = genai.Client(api_key="key", http_options={"base_url": url})
    functions = [{"name": it, "parameters_json_schema": SCHEMA} for it in TOOLS]
    session = client.chats.create(model="m", config={"tools": [{"function_declarations": functions}]})
    while True:
        chunks = list(session.send_message_stream(prompt))
        assert chunks[-1].candidates[0].finish_reason == "STOP"
        parts = [part for chunk in chunks for part in chunk.parts or []]
        calls = [it.function_call for it in parts if it.function_call]
        text = "".join(it.text for it in parts if it.text and not it.thought)
        yield text, [(it.name, it.args) for it in calls]
        prompt = [
            types.Part.from_function_response(name=it.name, response={"output": "ok"}) for it in calls
        ]


CLIENTS = [chat, responses, messages, gemini]


def check(guards, text, calls):
    assert text.startswith("Grüße 🙂 ") and text.replace("\n\n", "").endswith(".So then.")
    assert ("ada@example.com" in text) == (guards == "CALLS")
    assert calls == [("edit", {"to": "é"})]


@pytest.mark.parametrize("guards", GUARDS)
@pytest.mark.parametrize("client", CLIENTS)
def test_a_stream_reads_the_same_wherever_its_frames_begin(client, guards):
    for seed in range(100, 1100, 100):
        replies = client(os.environ[f"CUT_{guards}"], str(seed))
        check(guards, *next(replies))
        # The model says this only if its history has the denied call too.
        assert next(replies) == ("Done.", [])


@pytest.mark.parametrize("guards", GUARDS)
@pytest.mark.parametrize("client", CLIENTS)
def test_a_stream_that_ends_anywhere_raises(client, guards):
    for seed in range(100, 2100, 100):
        try:
            check(guards, *next(client(os.environ[f"ENDING_{guards}"], str(seed))))
        except ERRORS as error:
            assert "upstream's answer" in str(error)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_denial_within_a_stream_raises_with_its_reason(client):
    with pytest.raises(ERRORS, match="not those words"):
        next(client(os.environ["CENSORING"], "100"))


@pytest.mark.parametrize("client", CLIENTS)
def test_an_answer_that_is_held_for_long_keeps_its_stream_alive(client):
    assert next(client(os.environ["SLOW"], "100")) == ("Late.", [])
