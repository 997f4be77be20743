import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tdaflow.readers import passes


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a file of a few kilobytes count as large."""
    monkeypatch.setattr(passes, "PART_BYTES", 1500)
    monkeypatch.setattr(passes, "BLOCK_VALUES", 200)
    monkeypatch.setattr(passes, "KEPT_BYTES", 1600)


@pytest.fixture
def web(tmp_path):
    """The address of a server on loopback that serves ``tmp_path``, and only whole files."""
    pytest.importorskip("aiohttp")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()
