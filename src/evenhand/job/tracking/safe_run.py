"""A W&B run whose faults cost a few seconds and one line, and never reach the job."""

import functools
import json
import math
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evenhand.console import say
from evenhand.job.tracking import service
from evenhand.job.tracking.outage import Outage
from evenhand.job.tracking.service import Fault, Lost, within

STEP = "trainer/global_step"
CALL_SECONDS = 10
DEFAULTS = {
    "project": "evenhand",
    "init_timeout": 8,
    "finish_timeout": 15,
    "x_transaction_log_flush_interval": 1,  # All that a killed wandb-core can lose.
}
# The console can show rows of the user's data.
FIXED = {"console": "off", "reinit": "create_new", "finish_timeout_raises": True}
OFFLINE = {
    "mode": "offline",
    # An offline run contacts nobody, and these probes ask a cloud's metadata address.
    "x_disable_stats": True,
    "x_disable_meta": True,
    "x_disable_machine_info": True,
}
# Each takes longer than a small job's logging, and result.json has the versions.
OFFLINE_DEFAULTS = {"disable_git": True, "x_save_requirements": False}


@dataclass
class SafeRun:
    """W&B's own variables and files rank above `defaults`, and below `chosen`.

    `top` is the sweep's folder, or that of a job which is in none.
    """

    defaults: dict[str, Any]
    chosen: dict[str, Any]
    config: dict[str, Any]
    top: Path
    run: Any = None
    is_open: bool = False
    was_lost: bool = False
    has_reported: bool = False
    curves: set[str] = field(default_factory=set)

    def open(self) -> None:
        try:
            own = service.start()
            if own.mode != "disabled":
                self.run = self._start_online(own) or self._start_offline(own)
                self.is_open, self.curves = True, set()
        except Fault as fault:
            service.stop()
            self._report(f"W&B is off for this job ({fault}).")

    def send(self, action: Callable[[Any], object], extra_seconds: float = 0) -> None:
        """Apply `action` to W&B's run. If wandb-core is lost, the run goes on in a new one."""
        if not self.is_open:
            return
        try:
            within(CALL_SECONDS + extra_seconds, lambda: action(self.run))
        except Lost as fault:
            self._report_gap(fault)
            service.stop()
            self.is_open = False
            if not self.was_lost:
                self.was_lost, self.chosen["resume"] = True, "allow"
                self.open()
                self.send(action, extra_seconds)
        except Fault as fault:
            self._report_gap(fault)

    def log_step(self, metrics: dict[str, float], step: int | None) -> None:
        def log(run: Any) -> None:
            # No two patterns overlap, since W&B would apply either.
            patterns = {name.split("/")[0] + "/*" if "/" in name else name for name in metrics}
            for pattern in patterns - self.curves:
                summary = "min" if pattern == "train/*" else None
                run.define_metric(pattern, step_metric=STEP, summary=summary)
            self.curves |= patterns
            run.log(metrics if step is None else metrics | {STEP: step})

        self.send(log)

    def close(self, exit_code: int) -> None:
        if not self.is_open:
            return
        self.is_open = False
        seconds = (self.run.settings.finish_timeout or math.inf) + CALL_SECONDS
        try:
            within(seconds, lambda: self._finish(exit_code))
        except Fault as fault:
            service.stop()
            if not isinstance(fault, Lost):
                Outage(self.top).note(str(fault))
            self._report_gap(fault)

    def _start_online(self, own: Any) -> Any:
        """None if the user is not logged in or the server fails. It never prompts."""
        import wandb

        if own.mode in ("offline", "dryrun") or Outage(self.top).cause():
            return None
        try:
            if within(CALL_SECONDS, lambda: wandb.login(prompt=False, verify=False)):
                return self._start(own, DEFAULTS, FIXED)
        except Fault as fault:
            Outage(self.top).note(str(fault))
            service.stop()  # It would go on trying, and holds the run's id.
            service.start()
        return None

    def _start_offline(self, own: Any) -> Any:
        run = self._start(own, DEFAULTS | OFFLINE_DEFAULTS, FIXED | OFFLINE)
        runs = shlex.quote(own.root_dir if "root_dir" in own.model_fields_set else str(self.top))
        command = f"find {runs} -name 'offline-run-*' -exec wandb sync {{}} +"
        if cause := Outage(self.top).cause():
            _say_once(f"W&B is offline ({cause}). To upload: {command}", "yellow")
        else:
            _say_once(f"W&B is offline. To upload: {command}", "dim")
        return run

    def _start(self, own: Any, defaults: dict[str, Any], fixed: dict[str, Any]) -> Any:
        import wandb

        settings = defaults | self.defaults
        settings |= {key: getattr(own, key) for key in own.model_fields_set & settings.keys()}
        settings |= self.chosen | fixed
        settings["run_tags"] = list(dict.fromkeys([*(own.run_tags or ()), *settings["run_tags"]]))
        seconds = settings["init_timeout"] + CALL_SECONDS
        return within(seconds, lambda: wandb.init(config=self.config, settings=settings))

    def _finish(self, exit_code: int) -> None:
        self.run.finish(exit_code)
        if not self.run.offline and (status := _refusal(Path(self.run.settings.log_internal))):
            raise PermissionError(f"the server refused an upload with HTTP {status}")

    def _report_gap(self, fault: Fault) -> None:
        option = [] if self.run.offline else ["--include-online"]
        command = shlex.join(["wandb", "sync", *option, self.run.settings.sync_dir])
        self._report(f"W&B lacks part of this run ({fault}). To upload what is on disk: {command}")

    def _report(self, message: str) -> None:
        if not self.has_reported:
            self.has_reported = True
            _say_once(message, "yellow")


def _refusal(log: Path) -> int | None:
    """The status of an upload that wandb-core has given up. It reports that only in its log."""
    lines = log.read_bytes().splitlines() if log.exists() else []
    errors = [json.loads(line) for line in lines if b'"api: HTTP error"' in line]
    return next((each["status"] for each in errors if not each["url"].endswith("/graphql")), None)


_say_once = functools.cache(say)
