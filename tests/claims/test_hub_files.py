"""hf:// paths, through the hub's own client and a stand-in for the hub on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import polars as pl
import pytest

from evenhand.result import Result

ROWS = [
    {"claim": f"a door{' red' * n}", "evidence": "red", "label": ("SUPPORTS", "REFUTES")[n % 2]}
    for n in range(20)
]
CONTENT = "".join(json.dumps(row) + "\n" for row in ROWS).encode()
ADDRESS = "hf://datasets/lab/claims@v1/data/rows.jsonl"


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        is_known = self.path == "/datasets/lab/claims/resolve/v1/data/rows.jsonl"
        self.send_response(200 if is_known else 404)
        if is_known:
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", hashlib.sha1(CONTENT).hexdigest())
        else:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("Content-Length", str(len(CONTENT) * is_known))
        self.end_headers()
        return is_known

    def do_GET(self):
        if self.do_HEAD():
            self.wfile.write(CONTENT)

    def log_message(self, *_):
        pass


@pytest.fixture
def command(start, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hub = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "hub"),
            "HF_HUB_CACHE": str(tmp_path / "hub/cache"),
            "HF_HUB_DISABLE_TELEMETRY": "1",
        }
        yield lambda *words, **more: start(*words, **hub, **more).communicate()[0]
        server.shutdown()


def test_a_hub_file_is_trained_on_and_then_read_from_the_cache(command, small_encoder):
    job = ["model=verifier", f"encoder.name={small_encoder}", "data=claims", "logger=none"]
    output = command(*job, f"data.train={ADDRESS}", f"data.val={ADDRESS}", "hydra.run.dir=run")
    facts = Result.read(Path("run")).data["train"]
    assert (facts["rows"], facts["sha256"]) == (20, hashlib.sha256(CONTENT).hexdigest()), output
    output = command("predict", "run", ADDRESS, HF_HUB_OFFLINE="1")
    assert len(pl.read_csv("rows.predictions.csv")) == 20, output


def test_a_file_that_the_hub_lacks_is_named(command):
    missing = "hf://datasets/lab/claims/other.csv"
    output = command("model=ngrams", "data=claims", f"data.train={missing}", "logger=none")
    assert f"error: {missing} could not be downloaded" in output and "404" in output
