"""A real SLURM of two nodes on loopback, with a controller, keys and ports of its own."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch")
CONFIG = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser={user}
AuthInfo=socket={root}/munge.socket,cred_expire=5
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={root}/state
SlurmdSpoolDir={root}/spool-%n
SlurmctldPidFile={root}/slurmctld.pid
SlurmdPidFile={root}/%n.pid
SlurmctldLogFile={root}/slurmctld.log
SlurmdLogFile={root}/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SelectType=select/linear
MpiDefault=none
MailProg=/bin/true
KillWait=2
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]} CPUs=4 RealMemory=64000
NodeName=n2 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]} CPUs=4 RealMemory=64000
PartitionName=low Nodes=n1,n2 Default=YES PriorityTier=1 GraceTime=3
PartitionName=high Nodes=n1,n2 PriorityTier=2
"""


def can_start():
    return all(map(shutil.which, PROGRAMS)) and os.geteuid() == 0


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def cluster():
    # Not under pytest's folder: a socket's path must be short.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name, ExitStack() as stack:
        root = Path(name)

        def serve(*command):
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            stack.callback(stack.enter_context(subprocess.Popen(command, **quiet)).terminate)

        host, ports = socket.gethostname().partition(".")[0], [free_port() for _ in range(3)]
        text = CONFIG.format(root=root, host=host, ports=ports, user=getpass.getuser())
        (root / "slurm.conf").write_text(text)
        (root / "munge.key-file").write_bytes(os.urandom(128))
        os.environ["SLURM_CONF"] = str(root / "slurm.conf")
        stack.callback(os.environ.pop, "SLURM_CONF")
        files = ("socket", "key-file", "pid-file", "log-file", "seed-file")
        serve("munged", "--foreground", "--force", *(f"--{f}={root}/munge.{f}" for f in files))
        wait_for((root / "munge.socket").exists)
        serve("slurmctld", "-D")
        serve("slurmd", "-D", "-N", "n1")
        serve("slurmd", "-D", "-N", "n2")
        wait_for(lambda: set(ask("sinfo", "-hN", "-o%T").split()) == {"idle"}, 60)
        try:
            yield
        finally:
            ask("scancel", "--signal=KILL", "--full", "--me")
            ask("scancel", "--me")
            wait_for(lambda: not ask("squeue", "-h"))
