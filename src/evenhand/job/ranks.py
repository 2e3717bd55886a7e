"""The other processes of a DDP job. Lightning would start them by replaying the whole sweep."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from lightning_fabric.plugins.environments.lightning import find_free_network_port


@contextmanager
def other_ranks(count: int, folder: Path) -> Iterator[None]:
    if count == 1:
        yield
        return
    environment, threads = dict(os.environ), torch.get_num_threads()
    share = max(threads // count, 1)
    torch.set_num_threads(share)
    port = str(find_free_network_port())
    os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=port, LOCAL_RANK="0")
    processes = []
    for rank in range(1, count):
        theirs = os.environ | {"LOCAL_RANK": str(rank), "OMP_NUM_THREADS": str(share)}
        with (folder / f"rank{rank}.log").open("ab") as log:
            command = [sys.executable, "-m", "evenhand.job.other_rank", str(folder)]
            processes.append(subprocess.Popen(command, env=theirs, stdout=log, stderr=log))
    try:
        yield
    finally:
        # Rank 0 has all the results by now, or has failed.
        for process in processes:
            process.kill()
            process.wait()
        if torch.distributed.is_initialized():
            torch.distributed.destroy_process_group()
        os.environ.clear()
        os.environ.update(environment)
        torch.set_num_threads(threads)
