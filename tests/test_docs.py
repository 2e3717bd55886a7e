import re
import shlex
from pathlib import Path

import pytest

from evenhand.cli import main
from evenhand.job import launch
from evenhand.result import Result

ROOT = Path(__file__).parents[1]
EXTENDING = (ROOT / "docs/extending.md").read_text()
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = sorted(
    {
        line
        for page in PAGES
        for line in re.findall(
            r"^evenhand (?!compare|predict|fetch|--)(.+)",
            page.read_text().replace("\\\n", ""),
            re.M,
        )
    }
)


def test_a_model_and_a_data_set_from_outside_the_package(monkeypatch, tmp_path):
    for name, content in re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)```", EXTENDING, re.M | re.S):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)
    monkeypatch.syspath_prepend(tmp_path)
    main([*re.findall(r"PYTHONPATH=\. evenhand (.+)", EXTENDING)[0].split(), "logger=none"])
    (folder,) = Path("multirun").glob("*/shared_neighbours-ring-*")
    assert Result.read(folder).metrics["test/auc"] > 0.9


@pytest.mark.filterwarnings("ignore")
def test_the_notebook_example():
    names = {}
    exec(re.findall(r"```python\n(.*?)```", EXTENDING, re.S)[-1], names)
    assert names["model"].metrics["test/auc"] > 0.7


@pytest.mark.parametrize("command", COMMANDS)
def test_every_documented_job_composes(command, monkeypatch):
    jobs = []
    monkeypatch.setattr(launch, "run_job", lambda config: jobs.append(config.model._target_))
    words = [re.sub(r"^(seed=\d),.*", r"\1", word) for word in shlex.split(command, comments=True)]
    main([word for word in words if not word.startswith(("hydra/launcher", "hydra.launcher"))])
    assert jobs
