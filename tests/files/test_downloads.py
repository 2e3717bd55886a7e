import hashlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from evenhand.errors import InputError
from evenhand.files import downloads
from evenhand.files.cache import cached

CONTENT = b"a,b\n" * 1000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        body = {"/page": b"<html>Sign in</html>", "/cut": CONTENT[:100]}.get(self.path, CONTENT)
        self.send_response(404 if self.path == "/gone" else 200)
        self.send_header("Content-Length", str(len(CONTENT if self.path == "/cut" else body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch, tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests = 0
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("EVENHAND_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("EVENHAND_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def mirrors(*paths):
        urls = [f"http://127.0.0.1:{server.server_port}/{path}" for path in paths]
        table = {"set/file.csv": dict.fromkeys(urls, hashlib.sha256(CONTENT).hexdigest())}
        monkeypatch.setattr(downloads, "sources", lambda: table)
        return server

    yield mirrors
    server.shutdown()
    server.server_close()


def test_parallel_jobs_download_once(serve):
    server = serve("good")
    with ThreadPoolExecutor(4) as pool:
        files = list(pool.map(downloads.fetch, ["set/file.csv"] * 4))
    assert {file.read_bytes() for file in files} == {CONTENT}
    assert server.requests == 1


@pytest.mark.parametrize("fault", ["page", "cut", "gone"])
def test_a_bad_transfer_is_not_kept_and_the_next_mirror_is_tried(serve, fault):
    serve(fault)
    with pytest.raises(InputError, match=r"save that file as .*set/file\.csv"):
        downloads.fetch("set/file.csv")
    assert not list(Path("cache").rglob("file.csv"))
    serve(fault, "good")
    assert downloads.fetch("set/file.csv").read_bytes() == CONTENT


def test_with_no_server_the_error_says_which_file_to_put_where(serve):
    server = serve("good")
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match=r"/good \(ConnectionError\).*EVENHAND_DATA"):
        downloads.fetch("set/file.csv")


def test_the_data_folder_comes_first_and_is_verified(serve):
    server, file = serve("good"), Path("data/set/file.csv")
    file.parent.mkdir(parents=True)
    file.write_bytes(CONTENT)
    assert downloads.fetch("set/file.csv").samefile(file) and server.requests == 0
    file.write_bytes(b"other")
    with pytest.raises(InputError, match="wrong sha256"):
        downloads.fetch("set/file.csv")


def test_a_cache_entry_is_built_once_for_each_key():
    built = []

    def build(file):
        built.append(file)
        time.sleep(0.05)
        file.write_text("whole")

    with ThreadPoolExecutor(4) as pool:
        texts = list(pool.map(lambda key: cached("test", key, build).read_text(), [1, 1, 1, 2]))
    assert texts == ["whole"] * 4 and len(built) == 2
