"""Where the collector is, and who is speaking to it, by the standard variables."""

import json
import os
import re
import ssl
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

from opentelemetry import trace
from opentelemetry.sdk.resources import OTELResourceDetector
from opentelemetry.util.re import parse_env_headers

_LOCAL_COLLECTOR = "http://127.0.0.1:4318"


class RefusedError(Exception):
    """The collector answered, but not with success."""

    def __init__(self, status: int, text: str) -> None:
        super().__init__(f"status {status}: {text[:500]}")
        self.status = status


def variable(name: str) -> str:
    return os.getenv(name, "").strip()


def resource_attributes() -> Mapping[str, object]:
    """Those of the application's SDK, or else of the variables."""
    resource = getattr(trace.get_tracer_provider(), "resource", None)
    return (resource or OTELResourceDetector().detect()).attributes


def _setting(name: str) -> str:
    return variable(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or variable(f"OTEL_EXPORTER_OTLP_{name}")


def _endpoint() -> str:
    """The OTLP/HTTP port. Python's exporters choose gRPC in code, so its port is the only sign."""
    otlp = re.sub(r"/v1/traces/?$", "", _setting("ENDPOINT")) or _LOCAL_COLLECTOR
    return variable("AGENTCOL_HTTP_ENDPOINT") or re.sub(r":4317\b", ":4318", otlp)


def _tls() -> ssl.SSLContext:
    tls = ssl.create_default_context(cafile=_setting("CERTIFICATE") or None)
    if certificate := _setting("CLIENT_CERTIFICATE"):
        tls.load_cert_chain(certificate, _setting("CLIENT_KEY") or None)
    return tls


def call_collector(
    path: str, timeout: float, body: str | None = None, headers: Mapping[str, str] | None = None
) -> Any:
    """The JSON answer to a GET, or to a POST of `body`. It blocks.

    No instrumentation traces `http.client`, so the poll does not report itself.
    """
    url = urlsplit(_endpoint())
    if url.scheme not in ("http", "https"):
        raise ValueError("set AGENTCOL_HTTP_ENDPOINT to the collector's http:// or https:// URL")
    connection = (
        HTTPSConnection(url.netloc, timeout=timeout, context=_tls())
        if url.scheme == "https"
        else HTTPConnection(url.netloc, timeout=timeout)
    )
    with closing(connection):
        connection.request(
            "GET" if body is None else "POST",
            url.path.rstrip("/") + path,
            None if body is None else body.encode(),
            {
                **parse_env_headers(_setting("HEADERS"), liberal=True),
                "content-type": "application/json",
                **(headers or {}),
            },
        )
        response = connection.getresponse()
        text = response.read().decode(errors="replace")
    if response.status != 200:
        raise RefusedError(response.status, text)
    return json.loads(text)
