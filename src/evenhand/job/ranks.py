"""The other processes of a DDP job. Lightning would start them by replaying the whole sweep."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch

from evenhand.errors import InputError

READY = "evenhand: ready"


@dataclass
class Rendezvous:
    """Where the processes of one job find its settings and each other."""

    folder: str
    address: str
    port: int
    devices: int  # On each machine.

    def variables(self, node: int, device: int) -> dict[str, str]:
        """What Lightning's DDP reads."""
        place = {"NODE_RANK": str(node), "LOCAL_RANK": str(device)}
        return place | {"MASTER_ADDR": self.address, "MASTER_PORT": str(self.port)}

    def threads(self) -> int:
        return max(torch.get_num_threads() // self.devices, 1)


@contextmanager
def started_ranks(meeting: Rendezvous, node: int) -> Iterator[None]:
    """This machine's processes but for rank 0, once each has loaded its data."""
    with ExitStack() as stack:
        processes = {}
        for device in range(node == 0, meeting.devices):
            log = Path(meeting.folder, f"rank{node * meeting.devices + device}.log")
            variables = meeting.variables(node, device) | {
                "OMP_NUM_THREADS": f"{meeting.threads()}"
            }
            with log.open("ab") as errors:
                command = [sys.executable, "-m", "evenhand.job.other_rank", meeting.folder]
                processes[log] = process = subprocess.Popen(
                    command, env=os.environ | variables, stdout=subprocess.PIPE, stderr=errors
                )
            stack.enter_context(process)
            stack.callback(process.kill)  # Rank 0 has all the results by then, or has failed.
        for log, process in processes.items():
            # DDP would wait half an hour for a process that has died.
            if not any(READY.encode() in line for line in process.stdout or []):
                cause = log.read_text(errors="replace").strip().rpartition("\n")[2]
                raise InputError(f"a process of this job did not start: {cause} (log in {log})")
        yield


@contextmanager
def as_first_rank(meeting: Rendezvous) -> Iterator[None]:
    environment, threads = dict(os.environ), torch.get_num_threads()
    torch.set_num_threads(meeting.threads())
    os.environ.update(meeting.variables(0, 0))
    try:
        yield
    finally:
        if torch.distributed.is_initialized():
            torch.distributed.destroy_process_group()
        os.environ.clear()
        os.environ.update(environment)
        torch.set_num_threads(threads)
