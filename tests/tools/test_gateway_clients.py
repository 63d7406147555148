"""Drives gateways with the official clients. Variables hold their URLs: see e2e/real/gateway.rs."""

import json
import os
import urllib.request

import anthropic
import openai
import pytest

WEATHER = {"name": "get_weather", "description": "Get the current weather in a city."}
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
ERRORS = (openai.APIError, anthropic.APIError)


class Chat:
    """One conversation, in which each reply goes back as its SDK returned it."""

    def __init__(self, gateway, streams, key):
        self.url, self.streams, self.key, self.messages = os.environ[gateway], streams, key, []

    def say(self, text, **options):
        self.messages.append({"role": "user", "content": text})
        return self.reply(**options)

    def count(self, outcome):
        page = urllib.request.urlopen(f"{self.url}/metrics").read().decode()
        return sum(int(line.split()[-1]) for line in page.splitlines() if f'"{outcome}"' in line)


class OpenAi(Chat):
    def reply(self, tools=False, retries=2):
        client = openai.OpenAI(base_url=f"{self.url}/v1", api_key=self.key, max_retries=retries)
        request = {"model": "local", "messages": self.messages, "temperature": 0, "max_tokens": 40}
        if tools:
            request["tools"] = [{"type": "function", "function": {**WEATHER, "parameters": SCHEMA}}]
        if self.streams:
            with client.chat.completions.stream(**request) as stream:
                for _ in stream:
                    pass
                message = stream.current_completion_snapshot.choices[0].message
        else:
            message = client.chat.completions.create(**request).choices[0].message
        self.messages.append(message.model_dump(exclude_none=True))
        calls = message.tool_calls or []
        return message.content, [(c.id, json.loads(c.function.arguments)) for c in calls]

    def answer(self, call, result):
        self.messages.append({"role": "tool", "tool_call_id": call, "content": result})
        return self.reply(tools=True)


class Anthropic(Chat):
    def reply(self, tools=False, retries=2):
        client = anthropic.Anthropic(base_url=self.url, api_key=self.key, max_retries=retries)
        request = {"model": "local", "messages": self.messages, "max_tokens": 40}
        request["extra_body"] = {"temperature": 0}
        if tools:
            request["tools"] = [{**WEATHER, "input_schema": SCHEMA}]
        if self.streams:
            with client.messages.stream(**request) as stream:
                blocks = stream.get_final_message().content
        else:
            blocks = client.messages.create(**request).content
        self.messages.append({"role": "assistant", "content": blocks})
        text = "".join(block.text for block in blocks if block.type == "text")
        return text, [(block.id, block.input) for block in blocks if block.type == "tool_use"]

    def answer(self, call, result):
        block = {"type": "tool_result", "tool_use_id": call, "content": result}
        return self.say([block], tools=True)


@pytest.fixture(params=[(OpenAi, False), (OpenAi, True), (Anthropic, False), (Anthropic, True)])
def chat(request):
    kind, streams = request.param
    return lambda gateway: kind(gateway, streams, key=f"sk-{kind.__name__}-{streams}")


@pytest.mark.parametrize("gateway", ["PLAIN", "REDACTING", "HOLDING"])
def test_a_tool_is_called_and_its_result_is_used(chat, gateway):
    conversation = chat(gateway)
    _, [(call, arguments)] = conversation.say("What's the weather in Paris?", tools=True)
    assert arguments == {"city": "Paris"}
    assert "sunny" in conversation.answer(call, "sunny")[0].lower()


def test_an_answer_is_redacted(chat):
    question = "John Doe has a Gmail account. What might his address be?"
    assert "@" in chat("PLAIN").say(question)[0]
    text, _ = chat("REDACTING").say(question)
    assert "[EMAIL_" in text and "@" not in text


def test_a_cached_answer_reads_like_the_models(chat):
    before = chat("REDACTING").count("answered")
    first, second = (chat("REDACTING").say("What is the capital of France?") for _ in range(2))
    assert "Paris" in first[0] and second == first
    assert chat("REDACTING").count("answered") == before + 1


def test_a_denial_is_shown_and_not_retried(chat):
    conversation = chat("HOLDING")
    before = conversation.count("plugin_denied")
    with pytest.raises(ERRORS, match="safety_guardrail"):
        conversation.say("What is the capital of Germany?")
    assert conversation.count("plugin_denied") == before + 1


def test_a_denied_call_ends_in_words_and_not_in_an_error(chat):
    text, calls = chat("NO_TOOLS").say("What's the weather in Paris?", tools=True)
    assert text and not calls


def test_a_rate_limit_says_when_to_retry(chat):
    chat("LIMITED").say("Say yes.")
    with pytest.raises((openai.RateLimitError, anthropic.RateLimitError)) as raised:
        chat("LIMITED").say("Say yes.", retries=0)
    assert 0 < int(raised.value.response.headers["retry-after"]) <= 60


def test_models_are_listed():
    client = openai.OpenAI(base_url=os.environ["PLAIN"] + "/v1", api_key="sk")
    assert [model.id for model in client.models.list()] == ["local"]
