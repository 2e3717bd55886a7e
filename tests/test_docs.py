import re
import shlex
import sys
from pathlib import Path

import pytest

from evenhand.cli import main
from evenhand.job import launch
from evenhand.result import Result

ROOT = Path(__file__).parents[1]
EXTENDING = (ROOT / "docs/extending.md").read_text()
FILES = dict(re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)```", EXTENDING, re.M | re.S))
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TUTORIALS = sorted(ROOT.glob("docs/tutorials/*.md"))
COMMANDS = sorted(
    {
        line
        for page in PAGES
        for line in re.findall(
            r"^evenhand (?!compare|predict|recommend|fetch|evaluate|repeat|--)(.+)",
            page.read_text().replace("\\\n", ""),
            re.M,
        )
    }
)


@pytest.fixture
def example(monkeypatch, tmp_path):
    """Run the command of docs/extending.md that holds these words, and give its jobs' folders."""
    for name, content in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)
    monkeypatch.syspath_prepend(tmp_path)

    def run_example(words, *overrides):
        (command,) = re.findall(
            rf"^(?:PYTHONPATH=\. )?evenhand (.*{re.escape(words)}.*)", EXTENDING, re.M
        )
        before = set(Path().rglob("result.json"))
        main([*command.split(), *overrides, "logger=none"])
        return sorted(file.parent for file in set(Path().rglob("result.json")) - before)

    yield run_example
    for name in FILES:
        sys.modules.pop(name.removesuffix(".py"), None)


def test_each_example_is_short_and_uses_no_private_name():
    for content in FILES.values():
        assert len(content.splitlines()) <= 15 and not re.search(r"\._[a-z]\w*[^_]\b", content)


def test_a_backbone_from_outside(example, small_graph):
    gin, sage = map(Result.read, example("backbone=gin", *small_graph))
    assert 0.5 < gin.metrics["test/auc"] != sage.metrics["test/auc"]


def test_a_decoder_from_outside_is_trained_and_recommends(example, small_graph):
    import evenhand

    dot, own = example("decoder=dot,weighted_dot", *small_graph)
    assert Result.read(dot).metrics["test/auc"] != Result.read(own).metrics["test/auc"] > 0.5
    top = (predictor := evenhand.load(own)).recommend(3)
    assert len(top) == 600 and (predictor._scorer.decoder.weights != 1).all()


def test_a_regularizer_from_outside(example, small_graph):
    plain, own = example("close_means", *small_graph)
    assert "train/close_means" in (own / "history.csv").read_text()
    assert Result.read(own).metrics != Result.read(plain).metrics
    (added,) = example("+regularizer.mine", *small_graph)
    assert "train/mine" in (added / "history.csv").read_text()


def test_a_fusion_from_outside_is_trained_and_exported(example, small_claims):
    import polars as pl

    import evenhand

    _, folder = example("fusion=", *small_claims)
    predictor, stored = evenhand.load(folder), pl.read_csv(folder / "predictions.csv")
    assert (predictor.network.fusion.shares != 0.5).all()
    again = predictor.predict(stored["claim"], stored["evidence"])
    assert again["tie_refutes"].to_list() == pytest.approx(
        stored["tie_refutes"].to_list(), abs=1e-5
    )


def test_a_metric_from_outside(example, small_graph):
    (result,) = map(Result.read, example("+metrics=across", *small_graph))
    assert 0 < result.metrics["val/across_share"] < 1 and "test/across_share" in result.headline
    (result,) = map(Result.read, example("+metrics.ap", *small_graph))
    assert 0.5 < result.metrics["test/ap"] <= 1


def test_a_model_and_a_data_set_from_outside_share_a_sweep_with_ours(example):
    gcn, own = map(Result.read, example("shared_neighbours", "trainer.max_epochs=10"))
    assert own.metrics["test/auc"] > 0.9
    assert own.config["model"] == {"_target_": "my_model.SharedNeighbours", "size": 128}
    assert gcn.config["model"]["lr"] == 0.01 and "size" not in gcn.config["model"]
    with pytest.raises(SystemExit):
        example("shared_neighbours", "model.sise=3")


@pytest.mark.filterwarnings("ignore")
def test_the_python_examples(capsys):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    printed = []
    for code in examples:
        exec(code, {"print": lambda value: printed.append(float(value))})
    notebook, own_loader, gap = printed
    assert notebook > 0.7 and 0 < own_loader <= 1 and 0 < gap < 1


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md", *TUTORIALS], ids=lambda page: page.name
)
def test_every_link_within_the_manual_leads_somewhere(page):
    for file, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


class Composed(BaseException):
    """Hydra lets it pass. Before its first job, a sweep has composed one for each option."""


@pytest.mark.parametrize("command", COMMANDS)
def test_every_documented_job_composes(command, monkeypatch):
    def stop(config):
        raise Composed(config.model._target_)

    monkeypatch.setattr(launch, "run_job", stop)
    words = shlex.split(command, comments=True)
    with pytest.raises(Composed):
        main([word for word in words if not word.startswith(("hydra/launcher", "hydra.launcher"))])
