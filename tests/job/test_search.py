import json
import os
import sys
from pathlib import Path
from statistics import fmean

import pytest
import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser

from evenhand.cli import main
from evenhand.job import launch, provenance
from evenhand.result import Result
from evenhand.search.sampling import propose
from evenhand.search.space import Space
from evenhand.search.trials import Record

RATES = "model.lr=tag(log,interval(0.001,0.1))"


def record(folder="sweep"):
    return json.loads(Path(folder, "search.json").read_text())


def figures(trial, name):
    return [Result.read(Path("sweep", job)).metrics[name] for job in trial["jobs"]]


def space_of(*words):
    return Space(OverridesParser.create().parse_overrides(list(words)))


@pytest.fixture
def search(small_graph):
    def command(trials, *words, folder="sweep"):
        own = ["hydra/sweeper=search", f"hydra.sweeper.n_trials={trials}", "logger=none"]
        return ["-m", *own, *small_graph, "export=false", f"hydra.sweep.dir={folder}", *words]

    return command


def test_groups_and_intervals_are_searched_and_a_trial_is_its_mean_over_seeds(search, capsys):
    main(search(4, "model=gcn,gfame", RATES, "hydra.sweeper.seeds=[0,1]"))
    trials, (best,) = record()["trials"], record()["best"]
    assert {trial["overrides"][0] for trial in trials} == {"model=gcn", "model=gfame"}
    scores = [figures(trial, "val/fair_accuracy") for trial in trials]
    assert all(len(set(each)) == 2 for each in scores)
    assert best["scores"] == {"val/fair_accuracy": max(map(fmean, scores))}
    assert best["overrides"][1] in capsys.readouterr().out.partition("The best of 4 trials")[2]


def test_the_direction_is_the_objectives_and_a_small_space_ends_the_search(search):
    objective = ["objective.name=val/auc", "objective.direction=min"]
    main(search(9, "model=gcn", "model.lr=0.0001,0.03", *objective))
    scores = [trial["scores"]["val/auc"] for trial in record()["trials"]]
    assert len(scores) == 2 and record()["best"][0]["scores"]["val/auc"] == min(scores)


def test_two_objectives_give_the_unbeaten_trials(search):
    main(search(5, "model=gcn", RATES, "hydra.sweeper.objectives=[val/accuracy,val/dp_mixed]"))
    assert record()["objectives"] == {"val/accuracy": "max", "val/dp_mixed": "min"}
    points = {tuple(trial["scores"].values()) for trial in record()["trials"]}
    front = {a for a in points if not any(b != a and b[0] >= a[0] and b[1] <= a[1] for b in points)}
    assert {tuple(trial["scores"].values()) for trial in record()["best"]} == front


def test_a_config_file_can_hold_the_space_and_the_directions(search):
    space = {"params": {"model.lr": "interval(0.001,0.1)"}, "objectives": {"val/auc": "min"}}
    Path("my_conf/hydra/sweeper").mkdir(parents=True)
    Path("my_conf/hydra/sweeper/mine.yaml").write_text(json.dumps({"defaults": ["search"]} | space))
    command = [word.replace("sweeper=search", "sweeper=mine") for word in search(1, "model=gcn")]
    main(["--config-dir", "my_conf", *command])
    assert record()["objectives"] == {"val/auc": "min"} and record()["best"]
    main(search(1, RATES, "hydra.sweeper.objectives={val/auc:min,val/mrr:max}", folder="typed"))
    assert record("typed")["objectives"] == {"val/auc": "min", "val/mrr": "max"}


def test_a_search_outlives_failed_trials_but_not_a_wrong_command(search, error_of):
    main(search(3, "model=gcn", "model.lr=0.01,0.02,1e30"))
    (failed,) = [trial for trial in record()["trials"] if trial["error"]]
    assert "the loss is" in failed["error"] and not failed["scores"]
    with pytest.raises(SystemExit, match="1"):
        main(search(30, RATES, "model.width=0", folder="wrong"))
    assert len(record("wrong")["trials"]) == 8


def test_an_interrupted_search_ends_like_an_unbroken_one(search, monkeypatch):
    words = ["model=gcn", RATES, "hydra.sweeper.sampler=tpe"]
    main(search(4, *words, folder="unbroken"))
    run_job, calls = launch.run_job, []

    def interrupted(config):
        calls.append(config.model.lr)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return run_job(config)

    monkeypatch.setattr(launch, "run_job", interrupted)
    with pytest.raises(KeyboardInterrupt):
        main(search(3, *words))
    written = {file: file.stat().st_mtime_ns for file in Path("sweep").glob("*/result.json")}
    main(search(4, *words))
    assert record() == record("unbroken")
    assert len(written) == 2 and all(file.stat().st_mtime_ns == written[file] for file in written)


def test_a_folder_is_not_shared_with_another_search_or_other_code(search, error_of, monkeypatch):
    main(search(1, RATES))
    before = record()
    assert "differs in model.dropout=0.1" in error_of(*search(2, RATES, "model.dropout=0.1"))
    monkeypatch.setattr(provenance, "package_hash", lambda: "other")
    assert "differs in the code" in error_of(*search(2, RATES))
    assert record() == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([RATES, "objective.name=test/auc", "objective.direction=max"], "choose on test/auc"),
        ([RATES, "hydra.sweeper.objectives=[val/auc,after/rbf_probe]"], "after/rbf_probe"),
        ([RATES, "hydra.sweeper.objectives=[val/mine]"], "a high or a low val/mine"),
        ([RATES, "hydra.sweeper.sampler=gpp"], "'gp', 'tpe' or 'random'"),
        ([RATES, "seed=1", "hydra.sweeper.seeds=[0]"], "not in both"),
        (["seed=0,1"], "nothing to search"),
        (["model.lr=tag(log,interval(0,1))"], "over 0 on a log scale"),
        (["model.lrr=interval(0,1)"], "did you mean lr?"),
    ],
)
def test_mistakes_and_test_figures_are_refused_before_any_job(search, error_of, words, cause):
    assert cause in error_of(*search(2, *words))
    assert not list(Path().rglob("result.json"))


def test_fetch_takes_a_searchs_overrides(search, capsys):
    main(["fetch", *search(30, "model=gcn,gfame", RATES)[1:]])
    assert capsys.readouterr().err.count(": ready") == 2


def test_a_finished_run_can_be_searched_with_no_training(run, small_graph):
    search = ["-m", "hydra/sweeper=search", "hydra.sweeper.n_trials=2", "hydra.sweep.dir=sweep"]
    limits = ["postprocess=thresholds", "postprocess.max_eo=interval(0.01,0.2)"]
    main(["evaluate", str(run(*small_graph).folder), *search, *limits])
    assert [bool(trial["scores"]) for trial in record()["trials"]] == [True, True]


def test_a_missing_optuna_is_named(search, error_of, monkeypatch):
    monkeypatch.setitem(sys.modules, "evenhand.search.sweeper", None)
    assert ".[search]" in error_of(*search(2, RATES))


def test_seeds_and_data_sets_are_averaged_and_values_are_short():
    space = space_of("data=nba,cora", "seed=range(2)", "a=interval(0.999,0.9999)", "b=8,2,4", "c=x")
    jobs = space.jobs({"a": 0.999123456, "b": 2})
    assert len(jobs) == 4 and jobs[0] == ["c=x", "a=0.999123", "b=8", "data=nba", "seed=0"]


def later_trials(sampler, optimum):
    """Trials 11 to 20 on a bowl, which fail to the right of 0.7."""
    space, found = space_of("x=interval(0,1)", "y=interval(0,1)"), Record([], {"val/loss": "min"})
    for _ in range(20):
        found.trials.append(trial := propose(space, found, sampler, seed=0))
        x, y = trial.point.values()
        if x > 0.7:
            trial.error = "diverged"
        else:
            trial.scores = {"val/loss": (x - optimum) ** 2 + (y - 0.7) ** 2}
    return [trial.scores.get("val/loss", 1) for trial in found.trials[10:]]


def test_the_sampler_beats_chance():
    assert min(later_trials("gp", 0.4)) < min(later_trials("random", 0.4)) / 10


def test_the_sampler_leaves_a_region_where_trials_fail():
    assert later_trials("gp", 0.9).count(1) <= 5


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_other_launchers_run_several_trials_at_once(search, start, launcher):
    process = start(*search(2, "model=gcn", "model.lr=0.01,1e30", f"hydra/launcher={launcher}"))
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
    assert [trial["overrides"] for trial in record()["best"]] == [["model.lr=0.01"]]


def test_hydras_own_optuna_plugin_maximises_and_tries_each_model(start, small_graph):
    if not (plugin := os.environ.get("EVENHAND_TEST_OPTUNA_PLUGIN")):
        pytest.skip("EVENHAND_TEST_OPTUNA_PLUGIN names no folder with hydra-optuna-sweeper")
    sweeper = ["hydra/sweeper=optuna", "hydra.sweeper.n_trials=5", "hydra.sweeper.sampler.seed=0"]
    job = ["model=gcn,gfame", RATES, *small_graph, "logger=none", "hydra.sweep.dir=sweep"]
    process = start("-m", *sweeper, *job, PYTHONPATH=plugin)
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
    results = [Result.read(file.parent) for file in Path("sweep").glob("*/result.json")]
    assert {result.choices["model"] for result in results} == {"gcn", "gfame"}
    best = yaml.safe_load(Path("sweep/optimization_results.yaml").read_text())["best_value"]
    assert best == max(result.objective_value() for result in results)
