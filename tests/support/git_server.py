"""A copy of the plugin served by git over HTTP on loopback, since hosts refuse to install from a `file://` URL."""

import contextlib
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.plugin_copy import copy_plugin
from support.sandbox import Sandbox


@contextlib.contextmanager
def served_plugin(folder):
    """Yields the URL, and the repository behind it."""
    source = Sandbox(copy_plugin(folder / "loopharness.git"))
    source.sh("git init -q && git add -A && git commit -qm release")
    with ThreadingHTTPServer(("127.0.0.1", 0), _SmartHttp) as server:
        server.project_root = folder
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/loopharness.git", source
        finally:
            server.shutdown()


class _SmartHttp(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        request = {
            "GIT_PROJECT_ROOT": str(self.server.project_root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = subprocess.run(
            ["git", "http-backend"], input=body, env=os.environ | request, capture_output=True, check=True
        )
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply.stdout)

    do_POST = do_GET

    def log_message(self, *_):
        pass
