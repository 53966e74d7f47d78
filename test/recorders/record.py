"""Records test/fixtures/captures/NAME for each NAME that starts with one of the arguments."""

import gzip
import itertools
import json
import shutil
import subprocess
import sys
import sysconfig
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import version
from pathlib import Path

from google.protobuf.message import Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

import story
from scripted_openai import ANSWERS

HERE = Path(__file__).resolve().parent
CAPTURES = HERE.parent / "fixtures" / "captures"
REQUESTS = {
    "traces": ExportTraceServiceRequest,
    "logs": ExportLogsServiceRequest,
    "metrics": ExportMetricsServiceRequest,
}
NEUTRAL_PATHS = {
    sysconfig.get_path("purelib"): "/app/site-packages",
    sysconfig.get_path("stdlib"): "/app/python",
    str(HERE): "/app",
}


@dataclass(frozen=True)
class Recording:
    command: list[str]
    packages: list[str]
    environment: dict[str, str] = field(default_factory=dict)


def adk(environment: dict[str, str], **telemetry: str) -> Recording:
    pairs = [f"{name}={value}" for name, value in telemetry.items()]
    return Recording(["play_adk.py", *pairs], ["google-adk"], environment)


MODES = {
    "nocontent": "NO_CONTENT",
    "span": "SPAN_ONLY",
    "event": "EVENT_ONLY",
    "span-and-event": "SPAN_AND_EVENT",
}
SCHEMA_1 = {"ADK_TELEMETRY_SCHEMA_VERSION_OPT_IN": "1"}
RECORDINGS = {
    **{f"adk-py-{name}": adk({}, capture_message_content=mode) for name, mode in MODES.items()},
    **{
        f"adk-py-legacy-{name}": adk(SCHEMA_1, capture_message_content=mode)
        for name, mode in MODES.items()
    },
    "adk-py-stable": adk(
        {}, capture_message_content="SPAN_AND_EVENT", genai_semconv_stability_opt_in="stable"
    ),
    "adk-py-legacy-experimental": adk(
        {**SCHEMA_1, "OTEL_SEMCONV_STABILITY_OPT_IN": "gen_ai_latest_experimental"},
        capture_message_content="SPAN_AND_EVENT",
    ),
    "pydantic-ai": Recording(["play_pydantic_ai.py"], ["pydantic-ai-slim"]),
    "pydantic-ai-format-2": Recording(["play_pydantic_ai.py", "2"], ["pydantic-ai-slim"]),
    "openai-agents-otel": Recording(
        ["play_openai_agents.py", "otel"],
        [
            "openai-agents",
            "opentelemetry-instrumentation-genai-openai-agents",
            "opentelemetry-instrumentation-genai-openai",
        ],
        {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "SPAN_AND_EVENT"},
    ),
    "openai-agents-openinference": Recording(
        ["play_openai_agents.py", "openinference"],
        ["openai-agents", "openinference-instrumentation-openai-agents"],
    ),
    "langfuse-python": Recording(["play_langfuse.py"], ["langfuse", "openai"]),
}


def play(recording: Recording) -> list[tuple[str, bytes]]:
    """Runs the script against a loopback server that is both its model and its OTLP backend."""
    exports: list[tuple[str, bytes]] = []
    turn_numbers = itertools.count()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["content-length"]))
            route = self.path.rsplit("/", 1)[1]
            if route in ANSWERS:
                answer = ANSWERS[route](next(turn_numbers), json.loads(body))
                self.reply("application/json", json.dumps(answer).encode())
                return
            compressed = self.headers["content-encoding"] == "gzip"
            exports.append((route, gzip.decompress(body) if compressed else body))
            self.reply("application/x-protobuf", b"")

        def reply(self, content_type: str, body: bytes) -> None:
            self.send_response_only(200)
            self.send_header("content-type", content_type)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        # Nothing is inherited, so that no real key, proxy or endpoint can reach the script.
        environment = {
            "PYTHONDONTWRITEBYTECODE": "1",
            "OTEL_SERVICE_NAME": "web-shop",
            "OTEL_EXPORTER_OTLP_ENDPOINT": url,
            "OPENAI_BASE_URL": f"{url}/v1",
            "OPENAI_API_KEY": "scripted",
            "LANGFUSE_BASE_URL": url,
            "LANGFUSE_PUBLIC_KEY": "scripted",
            "LANGFUSE_SECRET_KEY": "scripted",
            **recording.environment,
        }
        subprocess.run([sys.executable, *recording.command], cwd=HERE, env=environment, check=True)
        server.shutdown()
    return exports


def rewrite_paths(message: Message) -> None:
    """Stack traces name the recording machine's directories."""
    for descriptor, value in message.ListFields():
        if isinstance(value, str):
            text = value
            for path, neutral in NEUTRAL_PATHS.items():
                text = text.replace(path, neutral)
            setattr(message, descriptor.name, text)
        elif descriptor.message_type:
            for child in [value] if isinstance(value, Message) else value:
                rewrite_paths(child)


def record(name: str, recording: Recording) -> None:
    exports = play(recording)
    directory = CAPTURES / name
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    for number, (signal, body) in enumerate(exports, start=1):
        request = REQUESTS[signal].FromString(body)
        rewrite_paths(request)
        (directory / f"{number:02}-{signal}.pb").write_bytes(request.SerializeToString())
    sent = b"".join(body for _, body in exports)
    truth = {
        "source": " + ".join(f"{package}@{version(package)}" for package in recording.packages),
        **story.TRUTH,
        "canaries_present": [canary for canary in story.CANARIES if canary.encode() in sent],
    }
    (directory / "truth.json").write_text(json.dumps(truth, indent=2) + "\n")
    print(f"{name}: {len(exports)} requests, {len(sent)} bytes")


if __name__ == "__main__":
    for name, recording in RECORDINGS.items():
        if name.startswith(tuple(sys.argv[1:])):
            record(name, recording)
