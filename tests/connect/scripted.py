"""A scripted model behind OpenAI's two APIs, Anthropic's and Gemini's Interactions, on loopback.

It knows nothing but what each request holds, so whatever it recalls came from memory.
"""

import json
import re
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_NAME = re.compile(r"(?:my name is|меня зовут) (\w+)", re.IGNORECASE)


def decide(said, results):
    """Text, or a list of calls. `results` are those since the user last spoke."""
    if "mistake" in said:
        if not results:
            return [("save_memory", {"key": "note", "value": "x", "user_id": "petr"})]
        if len(results) == 1 and "user_id" in results[0]:
            return [("save_memory", {"key": "note", "value": "mended"})]
    if results:
        names = re.findall(r'"key":\s*"name",\s*"value":\s*"(\w+)"', " ".join(results))
        return f"You are {names[0]}." if names else "I hold no name."
    if name := _NAME.search(said):
        return [
            ("save_memory", {"key": "name", "value": name[1]}),
            ("save_memory", {"key": "topic", "value": "names", "scope": "thread"}),
        ]
    if "stock" in said:
        return [("stock", {})]
    if "forget" in said.lower():
        return [("delete_memory", {"key": "name"})]
    return [("retrieve_memory", {"key": "name"})]


def _text(content):
    return content if isinstance(content, str) else " ".join(p.get("text", "") for p in content)


def _next_step(request):
    said, results = "", []
    items = request.get("messages") or request["input"]
    for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
        blocks = item["content"] if isinstance(item.get("content"), list) else []
        if answers := [block for block in blocks if block.get("type") == "tool_result"]:
            results += [_text(block["content"]) for block in answers]
        elif item.get("role") == "user":
            said, results = _text(item["content"]).rpartition("</memory>")[2], []
        elif item.get("type") == "function_result":
            results.append(_text(item["result"]))
        elif item.get("role") == "tool" or item.get("type") == "function_call_output":
            results.append(_text(item.get("content") or item["output"]))
    if "<new_messages>" in said:
        found = re.findall(r'user: "(I live in (\w+))', said.partition("<new_messages>")[2])
        return json.dumps(
            {"facts": [{"key": "city", "value": c, "quote": q} for q, c in found]}
        ), []
    step = decide(said, results) if request.get("tools") else "I have no memory."
    if isinstance(step, str):
        return step, []
    return None, [(f"call_{uuid.uuid4().hex}", name, arguments) for name, arguments in step]


def _chat(text, calls):
    message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(a)}}
            for id, name, a in calls
        ]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    return {"object": "chat.completion", "created": 1, "choices": [choice]}


def _responses(text, calls):
    words = [{"type": "output_text", "text": text, "annotations": []}]
    output = [
        {"type": "function_call", "id": id, "call_id": id, "name": name, "arguments": json.dumps(a)}
        for id, name, a in calls
    ] or [{"type": "message", "id": uuid.uuid4().hex, "role": "assistant", "content": words}]
    output = [item | {"status": "completed"} for item in output]
    fixed = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "created_at": 1}
    return {"object": "response", "status": "completed", "output": output, **fixed}


def _messages(text, calls):
    content = [{"type": "tool_use", "id": id, "name": name, "input": a} for id, name, a in calls]
    return {
        "type": "message",
        "role": "assistant",
        "content": content or [{"type": "text", "text": text}],
        "stop_reason": "tool_use" if calls else "end_turn",
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


def _interactions(text, calls):
    steps = [{"type": "function_call", "id": id, "name": n, "arguments": a} for id, n, a in calls]
    said = [{"type": "model_output", "content": [{"type": "text", "text": text}]}]
    return {"status": "requires_action" if calls else "completed", "steps": steps or said}


_APIS = {
    "completions": _chat,
    "responses": _responses,
    "messages": _messages,
    "interactions": _interactions,
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        if self.server.barrier:
            self.server.barrier.wait(30)
        reply = _APIS[self.path.partition("?")[0].rpartition("/")[2]](*_next_step(request))
        body = json.dumps({"id": uuid.uuid4().hex, "model": request["model"], **reply}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def scripted_model():
    """Yields a server with the `environment` that points SDKs at it, and its `requests`.

    While it has a `barrier`, it answers no request until that many are waiting.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        server.requests, server.barrier = [], None
        server.environment = {
            "MODEL": "scripted",
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_API_KEY": "scripted",
            "OPENAI_BASE_URL": f"{url}/v1",
            "OPENAI_API_BASE": f"{url}/v1",
            "OPENAI_API_KEY": "scripted",
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "scripted",
        }
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
