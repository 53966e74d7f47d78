"""A server on a free port that answers as the test says, and keeps the requests."""

import asyncio
import hashlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from agentcol import poll


def listed(scope, name, **fields):
    digest = name if scope == "agent" else hashlib.sha256(name.encode()).hexdigest()
    return {"scope": scope, "id": digest, **fields}


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = SimpleNamespace(path=self.path, headers=self.headers, body=body)
        self.server.requests.append(request)
        status, answer = self.server.answer(request)
        if status:
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    do_GET = do_POST = respond  # noqa: N815

    def log_message(self, *arguments):
        pass


class StandIn(ThreadingHTTPServer):
    """`answer` gives a status and a body. Without a status, the connection is dropped."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.answer = lambda request: (200, {})
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    async def lists(self, **body):
        """Returns once a running poll has heard of it."""
        self.answer = lambda request: (200, body)
        since = time.time()
        while poll._poller.is_alive() and poll.latest_answer().asked_at <= since:
            await asyncio.sleep(0.01)
