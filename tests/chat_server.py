"""A stand-in for an OpenAI-compatible server, on loopback."""

import json
import math
import re
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-4f9a1c7e2b8d6035"


def completion(reply, chance=0.9, finish="stop"):
    """Status, body and headers. The reply's first token has this `chance`, and the rest 1."""
    tokens = [
        {"token": token, "logprob": 0.0 if n else math.log(chance), "top_logprobs": []}
        for n, token in enumerate(re.findall(r"\w+|\W", reply))
    ]
    message = {"role": "assistant", "content": reply}
    choice = {"message": message, "finish_reason": finish, "logprobs": {"content": tokens}}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 2}}, {}


def refusal(status, message="No.", code=None, headers=()):
    return status, {"error": {"message": message, "code": code, "param": None}}, dict(headers)


def honest(request):
    """Spam is what offers a prize."""
    return completion("spam" if "prize" in request["messages"][-1]["content"] else "ham")


class ChatServer(ThreadingHTTPServer):
    """`respond` turns a request into a status, a body and headers. A body is JSON, bytes, or a
    function that writes it. `requests` are those received, each with its `time` and `number`.
    """

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.respond, self.requests, self.lock = honest, [], threading.Lock()
        self.released = threading.Event()  # what a request that hangs waits for
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def hang(self, request):
        self.released.wait(30)
        return honest(request)

    def stop(self):
        self.released.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock:
            request |= {"time": time.monotonic(), "number": len(self.server.requests)}
            self.server.requests.append(request)
        if self.path != "/v1/chat/completions":
            status, body, headers = refusal(404, "Unknown path.")
        elif (given := self.headers["Authorization"]) != f"Bearer {KEY}":
            status, body, headers = refusal(401, f"Incorrect API key provided: {given}")
        else:
            status, body, headers = self.server.respond(request)
        with suppress(OSError):
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            if callable(body):
                body(self.wfile)
            else:
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass
