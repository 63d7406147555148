"""A scripted model on loopback, which speaks Chat Completions and Responses, streamed or not."""

import itertools
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10}


@dataclass
class Reply:
    text: str = ""
    # Each is a name and arguments, or a whole item of the Responses API. A function makes the
    # arguments from the request's text.
    calls: list = field(default_factory=list)
    reasoning: str = ""
    # The stream waits for this event before its last piece.
    gate: threading.Event | None = None


def call(name, **arguments):
    return Reply(calls=[(name, arguments)])


def pieces(text):
    """Short enough to cut every word that a plugin looks for."""
    return [text[at : at + 3] for at in range(0, len(text), 3)]


class Model:
    def __init__(self):
        self.will("Hello.")
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.model = self
        self.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def will(self, *replies):
        """The last reply is repeated."""
        self.replies = [Reply(it) if isinstance(it, str) else it for it in replies]
        self.requests, self.paths, self.ids = [], [], itertools.count()
        self.waited_in_vain = False

    def saw(self, index=None):
        return json.dumps(self.requests if index is None else self.requests[index])

    def results(self):
        """The text of each tool result in the last request."""
        last = self.requests[-1]
        items = [it for it in last.get("messages") or last["input"] if isinstance(it, dict)]
        found = [it["content"] for it in items if it.get("role") == "tool"]
        found += [it["output"] for it in items if it.get("type", "").endswith("_output")]
        return [it if isinstance(it, str) else json.dumps(it) for it in found]

    def offered(self):
        tools = [it.get("function", it) for it in self.requests[0].get("tools") or []]
        return {it.get("name", it.get("type")): it for it in tools}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        model = self.model = self.server.model
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "/missing/" in self.path:
            self.send_error(404)
            return
        model.requests.append(body)
        model.paths.append(self.path)
        self.reply = model.replies.pop(0) if len(model.replies) > 1 else model.replies[0]
        self.number, self.request_text = next(model.ids), json.dumps(body)
        whole, events = self.response() if self.path.endswith("/responses") else self.chat()
        self.send_response(200)
        kind = "text/event-stream" if body.get("stream") else "application/json"
        self.send_header("content-type", kind)
        self.end_headers()
        try:
            if not body.get("stream"):
                self.wfile.write(json.dumps(whole).encode())
                return
            for event in events:
                self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())
        except ConnectionError:
            pass  # A denial has ended the stream.

    def text_pieces(self):
        *first, last = pieces(self.reply.text) or [""]
        yield from first
        if self.reply.gate and not self.reply.gate.wait(60):
            self.model.waited_in_vain = True
        yield from filter(None, [last])

    def calls(self):
        for at, made in enumerate(self.reply.calls):
            ids = {"id": f"fc_{self.number}_{at}", "call_id": f"call_{self.number}_{at}"}
            if isinstance(made, tuple):
                name, arguments = made
                arguments = arguments(self.request_text) if callable(arguments) else arguments
                made = {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}
            yield {**ids, "status": "completed", **made}

    def chat(self):
        reply = self.reply
        head = {"id": f"chatcmpl-{self.number}", "created": 1, "model": "scripted"}
        usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
        calls = [
            {
                "id": it["call_id"],
                "type": "function",
                "function": {"name": it["name"], "arguments": it["arguments"]},
            }
            for it in self.calls()
        ]
        reason = "tool_calls" if calls else "stop"
        extras = {"tool_calls": calls, "reasoning_content": reply.reasoning}
        message = {"role": "assistant", "content": reply.text or None}
        message.update((key, value) for key, value in extras.items() if value)
        choice = {"index": 0, "message": message, "finish_reason": reason}

        def chunk(reason=None, **delta):
            choices = [{"index": 0, "delta": delta, "finish_reason": reason}]
            return {**head, "object": "chat.completion.chunk", "choices": choices}

        def events():
            yield chunk(role="assistant")
            yield from (chunk(reasoning_content=it) for it in pieces(reply.reasoning))
            yield from (chunk(content=it) for it in self.text_pieces())
            for at, made in enumerate(calls):
                function = made["function"]
                yield chunk(tool_calls=[{**made, "index": at, "function": {**function, "arguments": ""}}])
                for piece in pieces(function["arguments"]):
                    yield chunk(tool_calls=[{"index": at, "function": {"arguments": piece}}])
            yield chunk(reason)
            if '"include_usage": true' in self.request_text:
                yield {**chunk(), "choices": [], "usage": usage}

        return {**head, "object": "chat.completion", "choices": [choice], "usage": usage}, events()

    def response(self):
        reply, items = self.reply, []
        if reply.reasoning:
            summary = [{"type": "summary_text", "text": reply.reasoning}]
            items.append(
                {
                    "type": "reasoning",
                    "id": f"rs_{self.number}",
                    "summary": summary,
                    "encrypted_content": "c2VhbGVk",
                }
            )
        if reply.text:
            content = [{"type": "output_text", "text": reply.text, "annotations": []}]
            items.append(
                {
                    "type": "message",
                    "id": f"msg_{self.number}",
                    "role": "assistant",
                    "status": "completed",
                    "content": content,
                }
            )
        items += self.calls()
        details = {
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
        whole = {
            "id": f"resp_{self.number}",
            "object": "response",
            "created_at": 1,
            "model": "scripted",
            "status": "completed",
            "output": items,
            "usage": {**USAGE, **details},
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
        }
        numbers = itertools.count()

        def event(kind, **fields):
            return {"type": f"response.{kind}", "sequence_number": next(numbers), **fields}

        def events():
            yield event("created", response={**whole, "status": "in_progress", "output": [], "usage": None})
            for at, item in enumerate(items):
                place = {"output_index": at, "item_id": item["id"]}
                empty = {"content": [], "summary": [], "arguments": ""}
                begun = {**item, **{key: value for key, value in empty.items() if key in item}}
                yield event("output_item.added", output_index=at, item=begun)
                if item["type"] == "reasoning":
                    place["summary_index"] = 0
                    yield event(
                        "reasoning_summary_part.added", part={"type": "summary_text", "text": ""}, **place
                    )
                    for piece in pieces(reply.reasoning):
                        yield event("reasoning_summary_text.delta", delta=piece, **place)
                elif item["type"] == "message":
                    place["content_index"], part = 0, item["content"][0]
                    yield event("content_part.added", part={**part, "text": ""}, **place)
                    for piece in self.text_pieces():
                        yield event("output_text.delta", delta=piece, logprobs=[], **place)
                    yield event("output_text.done", text=reply.text, logprobs=[], **place)
                    yield event("content_part.done", part=part, **place)
                elif item["type"] == "function_call":
                    for piece in pieces(item["arguments"]):
                        yield event("function_call_arguments.delta", delta=piece, **place)
                yield event("output_item.done", output_index=at, item=item)
            yield event("completed", response=whole)

        return whole, events()
