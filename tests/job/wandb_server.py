"""Enough of W&B's server, on loopback, to take runs and artifacts and to drive an agent."""

import gzip
import json
import re
import sys
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PROJECT = {"id": "p", "name": "evenhand", "entity": {"id": "e", "name": "team"}}


class Run:
    def __init__(self):
        self.fields, self.lines, self.exit_code = {}, defaultdict(dict), None

    def history(self):
        return [json.loads(line) for _, line in sorted(self.lines["wandb-history.jsonl"].items())]

    def summary(self):
        return json.loads(self.lines["wandb-summary.json"].get(0, "{}"))

    def config(self):
        return {key: node["value"] for key, node in json.loads(self.fields["config"]).items()}


class Server(ThreadingHTTPServer):
    """`faults` gives a kind of request (graphql, files, upload) a status, or None for silence.

    A GraphQL operation is answered by the method of its name.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.runs, self.uploads, self.artifacts = defaultdict(Run), {}, []
        self.faults, self.requests, self.sweep_config, self.commands = {}, [], {}, []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *request):
        if not isinstance(sys.exception(), ConnectionError):  # A client may give up.
            super().handle_error(*request)

    def stream(self, name, body):
        run = self.runs[name]
        for file, chunk in body.get("files", {}).items():
            run.lines[file].update(enumerate(chunk["content"], chunk["offset"]))
        run.exit_code = body.get("exitcode", run.exit_code)
        return {"exitcode": None, "limits": {}}

    def answer(self, operation, variables):
        method = getattr(self, operation[0].lower() + operation[1:], None)
        return {"data": method(variables) if method else {}}

    def viewer(self, _):
        return {"viewer": {"id": "u", "entity": "team", "username": "me", "teams": {"edges": []}}}

    def serverFeaturesQuery(self, _):
        return {"serverInfo": {"features": []}}

    def sweepWithRuns(self, _):
        sweep = {"config": json.dumps(self.sweep_config), "runs": {"edges": []}}
        return {"project": {"sweep": sweep}}

    def createAgent(self, _):
        return {"createAgent": {"agent": {"id": "agent"}}}

    def heartbeat(self, _):
        commands, self.commands = self.commands, []
        return {"agentHeartbeat": {"agent": {"id": "agent"}, "commands": json.dumps(commands)}}

    def upsertBucket(self, variables):
        name = variables.get("name") or variables["id"]
        fields = self.runs[name].fields
        fields |= {key: value for key, value in variables.items() if value is not None}
        project = PROJECT | {"name": fields["project"]}
        bucket = {"id": name, "name": name, "displayName": fields.get("displayName")}
        return {"upsertBucket": {"bucket": bucket | {"project": project}, "inserted": True}}

    def runResumeStatus(self, variables):
        name = variables["name"]
        if name not in self.runs:
            return {"model": PROJECT | {"bucket": None}}
        run = self.runs[name]
        history = run.history()
        bucket = {
            "id": name,
            "name": name,
            "config": run.fields["config"],
            "summaryMetrics": json.dumps(run.summary()),
            "historyLineCount": len(history),
            "historyTail": json.dumps([json.dumps(row) for row in history[-1:]]),
            "eventsLineCount": 0,
            "eventsTail": "[]",
            "logLineCount": 0,
            "wandbConfig": '{"t": 1}',
        }
        return {"model": PROJECT | {"bucket": bucket}}

    def createRunFiles(self, variables):
        files = [{"name": name, "uploadUrl": self._upload_url(name)} for name in variables["files"]]
        return {"createRunFiles": {"runID": "r", "uploadHeaders": [], "files": files}}

    def artifactType(self, _):
        return {"project": None}

    def createArtifact(self, variables):
        self.artifacts.append(variables["input"])
        artifact = {"id": "a", "state": "PENDING", "artifactSequence": {"latestArtifact": None}}
        return {"createArtifact": {"artifact": artifact}}

    def createArtifactManifest(self, variables):
        file = {"id": "f", "uploadUrl": self._upload_url("manifest"), "uploadHeaders": []}
        return {"createArtifactManifest": {"artifactManifest": {"id": "m", "file": file}}}

    def createArtifactFiles(self, variables):
        names = [file["name"] for file in variables["input"]["artifactFiles"]]
        nodes = [
            {"uploadUrl": self._upload_url(f"artifact/{name}"), "artifact": {"id": "a"}}
            for name in names
        ]
        return {"createArtifactFiles": {"files": {"edges": [{"node": node} for node in nodes]}}}

    def artifactByID(self, _):
        unknown = "description metadata historyStep commitHash updatedAt"
        numbers = "versionIndex ttlDurationSeconds size fileCount"
        artifact = dict.fromkeys(unknown.split()) | dict.fromkeys(numbers.split(), 1)
        artifact |= {"id": "a", "state": "COMMITTED", "digest": "d", "createdAt": "2020-01-01"}
        artifact |= {"artifactType": {"name": "model"}, "tags": [], "ttlIsInherited": False}
        return {"artifact": artifact | {"artifactSequence": {"name": "model", "project": None}}}

    def _upload_url(self, name):
        return f"{self.url}/upload/{name}"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, (kind, _, rest) = self.server, self.path[1:].partition("/")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "gzip":
            body = gzip.decompress(body)
        server.requests.append(kind)
        status, reply = server.faults.get(kind, 200), {}
        if status is None:
            server.closing.wait()
            return
        if status != 200:
            reply = {"errors": [{"message": "planted fault"}]}
        elif kind == "graphql":
            request = json.loads(body)
            operation = re.search(r"(?:query|mutation) (\w+)", request["query"])[1]
            reply = server.answer(operation, request.get("variables"))
        elif kind == "files":
            reply = server.stream(rest.split("/")[2], json.loads(body))
        else:
            server.uploads[rest] = body
        content = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_PUT = do_POST

    def log_message(self, *_):
        """Quiet."""
