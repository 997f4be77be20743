"""Real servers for tests, on loopback."""

import os
import random
import socket
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import ProxyHandler, build_opener
from uuid import uuid4

import fsspec


def free_port():
    """Below the range that the system hands out, so that it stays free until it is needed."""
    while True:
        port = random.SystemRandom().randrange(20_000, 30_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def s3_environment():
    """Variables that lead an S3 client to a port on loopback, and nowhere else."""
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}",
        "AWS_ACCESS_KEY_ID": "tdaflow",
        "AWS_SECRET_ACCESS_KEY": uuid4().hex,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


@contextmanager
def running(command, **options):
    """A process that is killed on the way out."""
    process = subprocess.Popen(command, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def minio(folder, s3):
    """Runs MinIO where the variables of `s3_environment` lead."""
    address = s3["AWS_ENDPOINT_URL"].removeprefix("http://")
    user, password = s3["AWS_ACCESS_KEY_ID"], s3["AWS_SECRET_ACCESS_KEY"]
    settings = {"ROOT_USER": user, "ROOT_PASSWORD": password, "UPDATE": "off", "BROWSER": "off"}
    environment = os.environ | {f"MINIO_{name}": value for name, value in settings.items()}
    command = ["minio", "server", "--quiet", "--address", address, "--certs-dir", folder / "certs"]
    with running([*command, folder / "data"], env=environment, stdout=subprocess.DEVNULL):
        _await(f"http://{address}/minio/health/cluster")
        yield


@contextmanager
def meddled_with(s3, meddle):
    """Storage options that lead to MinIO through ``meddle(method, path, send)``.

    That returns what ``send()`` does after passing the request on, or an `s3_error`.
    """

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def relay(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))

            def send():
                address = s3["AWS_ENDPOINT_URL"].removeprefix("http://")
                with closing(HTTPConnection(address)) as server:
                    server.request(self.command, self.path, sent, dict(self.headers))
                    answer = server.getresponse()
                    return answer.status, answer.getheaders(), answer.read()

            status, headers, body = meddle(self.command, self.path, send)
            self.send_response_only(status)
            for name, value in headers:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

    for method in ("GET", "HEAD", "PUT", "POST", "DELETE"):
        setattr(Handler, f"do_{method}", Handler.relay)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        try:
            yield {"endpoint_url": f"http://127.0.0.1:{proxy.server_port}"}
        finally:
            proxy.shutdown()


def s3_error(status, code):
    body = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()
    return status, [("Content-Length", str(len(body)))], body


def new_bucket():
    name = uuid4().hex
    fsspec.filesystem("s3").mkdir(name)
    return f"s3://{name}"


def _await(url):
    for _ in range(600):
        with suppress(OSError), build_opener(ProxyHandler({})).open(url, timeout=5):
            return
        time.sleep(0.1)
    raise TimeoutError(f"{url} did not answer")
