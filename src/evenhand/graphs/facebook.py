"""SNAP's Facebook graphs, which come in one archive."""

import tarfile
from dataclasses import field
from pathlib import Path
from typing import Any, Literal

from evenhand.files.cache import cached
from evenhand.files.downloads import fetch
from evenhand.files.hashes import content_hash
from evenhand.graphs.edges import EdgeTables
from evenhand.graphs.graph import Graph
from evenhand.task import configurable


@configurable
class Facebook(EdgeTables):
    """The friends of one user, `ego`, by gender."""

    ego: Literal[0, 107, 348, 414, 686, 698, 1684, 1912, 3437, 3980] = 107
    edges: str = field(default="", init=False)
    nodes: str = field(default="", init=False)
    sensitive: Any = field(default=0, init=False)

    def inputs(self) -> dict[str, list[Path]]:
        return {"edges": [self._file("edges")], "nodes": [self._file("feat")]}

    def read(self) -> Graph:
        names = (line.split(" ", 1) for line in self._file("featnames").read_text().splitlines())
        # Column 0 is the id.
        self.sensitive = [int(number) + 1 for number, name in names if name.startswith("gender")]
        return super().read()

    def _file(self, kind: str) -> Path:
        archive = fetch("facebook/facebook.tar.gz")

        def unpack(folder: Path) -> None:
            with tarfile.open(archive) as members:
                members.extractall(folder, filter="data")

        return cached("unpacked", content_hash([archive]), unpack) / f"facebook/{self.ego}.{kind}"
