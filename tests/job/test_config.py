from pathlib import Path

import pytest
from hydra import compose, initialize_config_dir

from evenhand.cli import main
from evenhand.job.build import build_parts
from evenhand.job.settings import describe_job
from evenhand.result import Result
from evenhand.task import TaskData
from evenhand.usage import CONF, groups

REQUIRED = {
    "vectors": ["data.path=x"],
    "edges": ["data.edges=x", "data.nodes=x", "data.sensitive=x"],
    "claims": ["data.train=x"],
    "texts": ["data.path=x"],
}
HOSTS = {
    "hard_debias": ["lexicon", "bert_vocab", "glove", "vectors"],
    "cffv": ["fusion", "augment", "encoder", "ddp", "toy_claims", "fever", "claims"],
    "sentence_debias": ["eraser", "sentence_minilm", "toy_texts", "texts", "bios"],
}


@pytest.mark.parametrize(
    ("group", "option"), [(g, o) for g, options in groups().items() for o in options]
)
def test_every_shipped_config_builds(group, option):
    hosts = [f"model={model}" for model, own in HOSTS.items() if {group, option} & set(own)]
    hosts = hosts[-1:]
    with initialize_config_dir(str(CONF), version_base="1.3"):
        overrides = [*hosts, f"{group}={option}", *REQUIRED.get(option, [])]
        config = compose("config", overrides, return_hydra_config=True)
    job = describe_job(config, config.hydra)
    parts = build_parts(job)
    assert job.choices[group] == option and parts.model.task == parts.data.task


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("model=cffv fusion=harmonik", "did you mean harmonic?"),
        ("model.num_expert=3", "did you mean num_experts?"),
        ("+model.lrr=1", "no setting model.lrr; did you mean lr?"),
        ("+sed=1", "did you mean seed?"),
        ("+trainer.max_epoch=1", "did you mean max_epochs?"),
        ("model.lr=fast", "model.lr='fast' should be a valid number"),
        ("model.lr=nan", "model.lr="),
        ("model.delta=0.7", "model.delta=0.7 should be less than or equal to 0.5"),
        ("regularizer.layer.weight=-1", "regularizer.layer.weight=-1"),
        ("seed=-1", "seed=-1"),
        ("trainer.max_epochs=many", "trainer.max_epochs='many'"),
        ("trainer.max_epochs=-5", "max_epochs"),
        ("model=cffv data=cora", "model=cffv is for claims, but data=cora is for graphs"),
        ("model=gfame fusion=sum", "fusion belongs to another task"),
        ("data=edges", "is required"),
        ("trainer=ddp", "cannot use trainer=ddp"),
        ("seed=0,1", "add -m"),
        ("model=hard_debias data=vectors data.path=wörter.vec", "wörter.vec: no such file"),
    ],
)
def test_a_mistake_fails_in_one_line_before_data_is_loaded(
    overrides, message, error_of, monkeypatch
):
    monkeypatch.setattr(TaskData, "setup", lambda *_: pytest.fail("loaded data"))
    assert message in error_of(*overrides.split())


def sweep(*overrides):
    main([overrides[0], "-m", *overrides[1:], "logger=none", "hydra.sweep.dir=sweep"])
    return [Result.read(file.parent) for file in sorted(Path("sweep").glob("*/result.json"))]


def test_jobs_that_differ_only_in_an_unused_group_run_once(small_claims):
    results = sweep("model=verifier,cffv", "fusion=sum,harmonic", "augment=none", *small_claims)
    chosen = [(result.choices["model"], result.choices["fusion"]) for result in results]
    assert chosen == [("cffv", "harmonic"), ("cffv", "sum"), ("verifier", None)]
    assert results[-1].config["fusion"] is None


@pytest.mark.parametrize(
    "models", ["ngrams,verifier", "choice(ngrams,verifier)", "glob([ng*,ver*])"]
)
def test_swept_models_take_data_that_chooses_its_own_encoder(models, small_encoder):
    rows = [
        f"the door is {word},the door is red,{label}"
        for word, label in [("red", "SUPPORTS"), ("blue", "REFUTES")]
    ]
    Path("own.csv").write_text("\n".join(["claim,evidence,label", *rows * 8]))
    files = ["data=claims", "data.train=own.csv", "data.val=own.csv"]
    results = sweep(f"model={models}", *files, f"encoder.name={small_encoder}")
    assert [(each.status, each.choices["encoder"]) for each in results] == [
        ("finished", None),
        ("finished", "nli_minilm"),
    ]


def test_an_option_accepts_the_keys_of_its_siblings(small_graph):
    used, unused = sweep("regularizer=none,all", "regularizer.layer.weight=0.5", *small_graph)
    assert used.config["regularizer"]["layer"]["weight"] == 0.5
    assert "layer" not in unused.config["regularizer"]


def test_the_command_line_replaces_an_experiments_choice_whole(run, small_graph):
    result = run("experiment=fair_links", "data=communities", "postprocess=none", *small_graph)
    assert "name" not in result.config["data"] and "max_dp" not in result.config["postprocess"]
    assert result.config["decoder"]["encoder_folds"] == 3


def test_a_config_with_a_built_in_name_is_refused(error_of):
    Path("mine/model").mkdir(parents=True)
    Path("mine/model/gcn.yaml").touch()
    assert "name of a built-in" in error_of("--config-dir", "mine", "model=gcn")


def test_help_lists_every_option(capsys):
    main(["--help"])
    text = capsys.readouterr().out
    assert all(option in text for options in groups().values() for option in options)


def test_a_regularizer_applies_to_any_trained_model_but_the_diversity_terms_to_gfame_pp(
    small_graph,
):
    results = sweep("model=gcn", "regularizer=none,all,parity,[all,adversary]", *small_graph)
    assert sorted(list(each.config["regularizer"]) for each in results) == [
        [],
        ["adversary"],
        ["parity"],
    ]


def test_a_key_is_unused_only_if_a_built_in_config_shares_it(error_of):
    Path("mine/model").mkdir(parents=True)
    Path("mine/model/own.yaml").write_text(
        "# @package _global_\ndefaults: [/task/graphs]\n"
        "model: {_target_: evenhand.graphs.module.Smoothing, hopps: 2}"
    )
    assert "no setting model.hopps; did you mean hops?" in error_of(
        "--config-dir", "mine", "model=own"
    )
    assert "no setting data.edges" in error_of("-m", "model=gcn,gfame", "data.edges=e.csv")


def test_a_sentence_encoder_is_not_taken_for_a_claims_encoder(error_of):
    assert "sentence_minilm does not suit" in error_of("model=cffv", "encoder=sentence_minilm")
