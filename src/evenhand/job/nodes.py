"""A job on several machines. Each runs the same command, and they share a file system.

The first machine runs the command as if alone, and owns the folders. The others only start
processes for whichever job it announces, until it ends.
"""

import atexit
import functools
import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from lightning_fabric.plugins.environments import SLURMEnvironment
from lightning_fabric.plugins.environments.lightning import find_free_network_port
from torch.distributed import DistError, TCPStore

from evenhand.console import say
from evenhand.errors import InputError
from evenhand.job.ranks import Rendezvous, as_first_rank, started_ranks

MEETING_TIME, PARTING_TIME = timedelta(minutes=10), timedelta(seconds=10)
POLL_SECONDS = 0.2
ANNOUNCED = "job"  # The key of the job that is being trained, which is empty between jobs.
FINISHED = b"finished"


@dataclass
class Cluster:
    count: int
    node: int
    address: str
    store: TCPStore

    def assist(self) -> None:
        """All that a machine other than the first does."""
        say(f"Node {self.node} of {self.count}. Node 0 shows the results.", "dim")
        try:
            while (announced := self._announced()) != FINISHED:
                if announced:
                    self._take_part(announced)
                time.sleep(POLL_SECONDS)
            self.store.set(f"left {self.node}", "")
        except DistError:
            raise InputError("node 0 has gone, so this node stops too") from None

    def dismiss(self) -> None:
        """The store ends with this process, so wait until the others have read its last word."""
        self.store.set(ANNOUNCED, FINISHED.decode())
        with suppress(DistError):
            self.store.wait([f"left {node}" for node in range(1, self.count)], PARTING_TIME)

    @contextmanager
    def announcing(self, meeting: Rendezvous) -> Iterator[None]:
        self.store.set(ANNOUNCED, json.dumps(asdict(meeting)))
        try:
            yield
        finally:
            self.store.set(ANNOUNCED, "")

    def await_others(self, meeting: Rendezvous) -> None:
        for node in range(1, self.count):
            while not self.store.check([key := _answer_key(meeting, node)]):
                time.sleep(POLL_SECONDS)
            if error := self.store.get(key).decode():
                raise InputError(f"on node {node}, {error}")

    def _take_part(self, announced: bytes) -> None:
        meeting = Rendezvous(**json.loads(announced))
        with ExitStack() as stack:
            try:
                stack.enter_context(started_ranks(meeting, self.node))
                self.store.set(_answer_key(meeting, self.node), "")
            except (InputError, OSError) as error:
                self.store.set(_answer_key(meeting, self.node), str(error))
            while self._announced() == announced:
                time.sleep(POLL_SECONDS)

    def _announced(self) -> bytes:
        return self.store.get(ANNOUNCED) if self.store.check([ANNOUNCED]) else b""


@functools.cache
def cluster_of(count: int) -> Cluster:
    """Meet the other machines, by Lightning's variables or else by SLURM's."""
    variables = _slurm_variables() | os.environ
    if not {"NODE_RANK", "MASTER_ADDR", "MASTER_PORT"} <= variables.keys():
        raise InputError(
            f"trainer.num_nodes={count} needs hydra/launcher=slurm, srun, or NODE_RANK, "
            "MASTER_ADDR and MASTER_PORT on each machine"
        )
    if (given := int(variables.get("SLURM_NTASKS", count))) != count:
        raise InputError(
            f"trainer.num_nodes={count} needs one task on each node, not {given} in all"
        )
    node, address = int(variables["NODE_RANK"]), variables["MASTER_ADDR"]
    if not 0 <= node < count:
        raise InputError(f"NODE_RANK={node} should be from 0 to {count - 1}")
    port = int(variables["MASTER_PORT"])
    try:
        store = TCPStore(address, port, count, node == 0, MEETING_TIME)
    except DistError as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"the nodes did not meet at {address}:{port}: {cause}") from None
    cluster = Cluster(count, node, address, store)
    if node == 0:
        atexit.register(cluster.dismiss)
    return cluster


@contextmanager
def other_ranks(trainer: dict[str, Any], folder: Path) -> Iterator[None]:
    """Start a job's other processes, here and on the other machines, and end them afterwards."""
    count = trainer.get("num_nodes", 1)
    cluster = cluster_of(count) if count > 1 else None
    with ExitStack() as stack:
        if cluster or trainer["devices"] > 1:
            address = cluster.address if cluster else "127.0.0.1"
            meeting = Rendezvous(str(folder), address, find_free_network_port(), trainer["devices"])
            if cluster:
                stack.enter_context(cluster.announcing(meeting))
            stack.enter_context(started_ranks(meeting, node=0))
            if cluster:
                cluster.await_others(meeting)
            stack.enter_context(as_first_rank(meeting))
        yield


def _answer_key(meeting: Rendezvous, node: int) -> str:
    return f"{meeting.folder} {meeting.port} {node}"


def _slurm_variables() -> dict[str, str]:
    if "SLURM_NODEID" not in os.environ:
        return {}
    slurm = SLURMEnvironment(auto_requeue=False)
    first = slurm.resolve_root_node_address(os.environ["SLURM_JOB_NODELIST"])
    # A node's name need not be a host name.
    ask = ["sinfo", "--noheader", "--Node", "--format=%o", f"--nodes={first}"]
    address, *_ = [*subprocess.run(ask, capture_output=True, text=True).stdout.split(), first]
    place = {"NODE_RANK": str(slurm.node_rank())}
    return place | {"MASTER_ADDR": address, "MASTER_PORT": str(slurm.main_port)}
