"""Serves the simulator on one loopback port: HTTP, with request quotas and a hook for faults, and TDS."""

import json
import math
import socket
import tempfile
import threading
import time
from contextlib import suppress
from datetime import timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from tests.simulators.azure.errors import ArmError, unsupported
from tests.simulators.azure.job_database import JobDatabases
from tests.simulators.azure.service import Service
from tests.simulators.azure.sql_connection import SqlConnection
from tests.simulators.sqlserver.journal import Journal
from tests.simulators.tds.framing import PacketType
from tests.simulators.tds.tls import Certificates

QUOTAS = {"reads": (250, 25), "writes": (200, 10), "deletes": (200, 10)}
"""Each bucket's size, and its refill per second."""
HOURLY_WRITES = 1200
_TLS_HANDSHAKE = b"\x16"


class Request(NamedTuple):
    method: str
    path: str
    body: dict | None


class AzureSimulator:
    """Its scheduler looks for due runs after every request, which is the worst that a client can meet."""

    def __init__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.simulator = self
        self.port = self._http.server_port
        self.lock = threading.RLock()
        self.reset()

    def reset(self):
        self.service = Service(f"http://127.0.0.1:{self.port}")
        self.journal = Journal(log_tsql=True)
        self.databases = JobDatabases(self.service, self.lock, self.journal.log_text)
        self.requests = []
        self.throttled = 0
        self.hourly_writes = None
        """Outside the public cloud: how many are left until `next_hour`."""
        self.next_hour = None
        self.before = self.after = lambda request: None
        """Called around each request. They may raise `ArmError`."""
        self.refill()

    def refill(self):
        self.buckets = {quota: (size, time.monotonic()) for quota, (size, _) in QUOTAS.items()}

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        self.certificates = Certificates(Path(self._folder.name))
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()
        self._folder.cleanup()

    def serve_sql(self, client):
        with suppress(OSError):  # The client hung up, or refused our certificate.
            SqlConnection(client, self.databases, self.certificates.context, self.journal).serve()

    def show_certificate(self, client):
        """HTTPS goes no further than this: it is there to be distrusted."""
        with suppress(OSError):
            self.certificates.context.wrap_socket(client, server_side=True).close()

    def answer(self, method, url, body, authorization):
        request, headers = Request(method, unquote(url.partition("?")[0]), body), {}
        self.requests.append(request)
        try:
            if not authorization.startswith("Bearer "):
                raise ArmError(401, "AuthenticationFailed", "The 'Authorization' header is missing.")
            if "api-version=2025-01-01" not in url:
                raise unsupported("this api-version")
            headers = self._charge({"GET": "reads", "DELETE": "deletes"}.get(method, "writes"))
            self.before(request)
            status, reply, more = self.service.handle(method, url, body)
            self.after(request)
        except ArmError as error:
            status, reply, more = error.status, error.body, error.headers
        content = b"" if reply is None else json.dumps(reply).encode()
        self.service.tick()
        return status, content, headers | more | {"Date": format_datetime(self.service.now, usegmt=True)}

    def _charge_by_the_hour(self):
        now = self.service.now
        if now >= self.next_hour:
            self.hourly_writes, self.next_hour = HOURLY_WRITES, now + timedelta(hours=1)
        if not self.hourly_writes:
            wait = {"Retry-After": str(math.ceil((self.next_hour - now).total_seconds()))}
            raise ArmError(429, "SubscriptionRequestsThrottled", "Too many requests.", wait)
        self.hourly_writes -= 1
        return {"x-ms-ratelimit-remaining-subscription-writes": str(self.hourly_writes)}

    def _charge(self, quota):
        if quota == "writes" and self.next_hour:
            return self._charge_by_the_hour()
        (size, rate), (left, since), now = QUOTAS[quota], self.buckets[quota], time.monotonic()
        left = min(size, left + (now - since) * rate)
        if left < 1:
            self.throttled += 1
            raise ArmError(429, "SubscriptionRequestsThrottled", "Too many requests.", {"Retry-After": "1"})
        self.buckets[quota] = left - 1, now
        return {f"x-ms-ratelimit-remaining-subscription-{quota}": str(int(left - 1))}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # A provider exits without closing its connections.
            first = self.request.recv(1, socket.MSG_PEEK)
            if first == bytes([PacketType.PRELOGIN]):
                self.server.simulator.serve_sql(self.request)
            elif first == _TLS_HANDSHAKE:
                self.server.simulator.show_certificate(self.request)
            else:
                super().handle()

    def serve(self):
        simulator, sent = self.server.simulator, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with simulator.lock:
            body, authorization = json.loads(sent) if sent else None, self.headers.get("Authorization", "")
            status, content, headers = simulator.answer(self.command, self.path, body, authorization)
        self.send_response_only(status)
        for name, value in (headers | {"Content-Type": "application/json", "Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = serve
