import polars as pl
import pytest
import torch
from common import trainer
from pytorch_lightning import Callback
from sklearn.metrics import accuracy_score, f1_score
from stock_claims import StockCFFV
from torch.nn.functional import cross_entropy
from transformers import AutoTokenizer, pipeline

from evenhand.claims import metrics
from evenhand.claims.batches import length_batches
from evenhand.claims.calibration import calibrate
from evenhand.claims.cffv import CFFV
from evenhand.claims.direct_effect import choose_share
from evenhand.claims.encoders import Encoder
from evenhand.claims.fusion import Fusion, effects
from evenhand.claims.network import Network
from evenhand.claims.ngrams import ClaimNgrams
from evenhand.claims.optimizer import LazyAdamW
from evenhand.claims.packed import can_pack
from evenhand.claims.reweighting import example_weights, largest_shares
from evenhand.claims.tokens import Reader
from evenhand.claims.toy import ToyClaims
from evenhand.onednn import OneDnnLayers

TINY = "google/bert_uncased_L-2_H-128_A-2"
PARTS = ("pair", "claim", "evidence")
ROWS = pl.DataFrame(
    {
        "claim": ["the door is red", "a car", "the door is red"],
        "evidence": ["in rome the door is blue .", "red", "red"],
    }
)


def test_the_fusions_follow_their_formulas_and_stay_finite():
    z = torch.randn(3, 5, 2).double()
    product = z.sigmoid().prod(0)
    torch.testing.assert_close(Fusion("sum")(*z), z.sum(0).sigmoid().log())
    torch.testing.assert_close(Fusion("harmonic")(*z), (product / (1 + product)).log())
    assert Fusion("harmonic")(*1e4 * z.float()).isfinite().all()


@pytest.mark.parametrize("name", ["sum", "harmonic"])
def test_the_claim_alone_has_no_indirect_effect(name):
    blocked = torch.full((5, 3), 0.3)
    logits = {"claim": torch.randn(5, 3), "evidence": blocked, "pair": blocked}
    found = effects(Fusion(name), logits, torch.tensor(0.3))
    assert found["tie"].abs().max() == 0 and found["te"].abs().min() > 0


def test_the_fast_path_gives_the_logits_of_stock_encoders(small_encoder):
    network = Network(dict.fromkeys(PARTS, Encoder(str(small_encoder))), ["a", "b"], 128, Fusion())
    for branch in network.branches.values():
        branch.model.classifier.reset_parameters()
    stock, tokens = StockCFFV(network), network.tokenize(ROWS, "rows")
    expected = stock(stock.tokenize(ROWS))
    torch.testing.assert_close(network.all_logits(tokens), expected, atol=1e-4, rtol=1e-4)
    own = {part: of_part.inputs(torch.arange(3)) for part, of_part in tokens.items()}
    for mode in (True, False):
        for inputs in (own, stock.tokenize(ROWS)):
            torch.testing.assert_close(network.train(mode)(inputs), expected, atol=1e-4, rtol=1e-4)


def test_the_users_code_sees_every_token_of_an_encoder(small_encoder):
    network = Network({"pair": Encoder(str(small_encoder))}, ["a", "b"], 128)
    stock, encoder = StockCFFV(network), network.branches["pair"].transformer
    inputs, seen = stock.tokenize(ROWS), []
    expected = stock.models["pair"].base_model(**inputs["pair"]).last_hidden_state
    network(inputs)
    torch.testing.assert_close(encoder(**inputs["pair"]).last_hidden_state, expected)
    encoder.register_forward_hook(lambda _, __, output: seen.append(output.last_hidden_state))
    network(inputs)
    torch.testing.assert_close(seen, [expected])


@pytest.mark.parametrize(("decay", "last"), [("linear", 1 / 8), ("exponential", 0.05 ** (7 / 8))])
def test_the_rates_warm_up_and_then_decay(decay, last, small_encoder):
    class Rates(Callback):
        def on_train_batch_start(self, trainer, *_):
            rates.append({group["lr"] for group in trainer.optimizers[0].param_groups})

    rates, encoder = [], Encoder(str(small_encoder), lr=0.01)
    module = CFFV(encoder=encoder, batch_size=64, head_lr=0.1, warmup=0.2, decay=decay)
    runner = trainer(max_epochs=5, limit_val_batches=0, callbacks=[Rates()])
    runner.fit(module, datamodule=ToyClaims(num_claims=128))
    factors = [max(groups) / 0.1 for groups in rates]
    assert factors[:3] == pytest.approx([0.5, 1, 1]) and factors[-1] == pytest.approx(last)
    assert factors[2:] == sorted(factors[2:], reverse=True) and rates[2] == {0.01, 0.1}


@pytest.mark.parametrize("name", ["distilbert/distilbert-base-uncased", "FacebookAI/roberta-base"])
def test_other_kinds_of_encoder(name, hub):
    hub(name)
    network = Network({"pair": Encoder(name)}, ["a", "b"], 128)
    stock = StockCFFV(network)
    logits = network.all_logits(network.tokenize(ROWS, "rows"))
    torch.testing.assert_close(logits, stock(stock.tokenize(ROWS)), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("evidence_first", [False, True])
def test_truncation_cuts_the_evidence_and_is_counted(small_encoder, evidence_first):
    tokenizer = AutoTokenizer.from_pretrained(small_encoder)
    tokens = Reader(tokenizer, 9, evidence_first).read(ROWS, "pair")
    texts = ["the door is red", "in rome"][:: -1 if evidence_first else 1]
    assert {k: v[0].tolist() for k, v in tokens.batch(tokens.of_row[:1]).items()} == dict(
        tokenizer(*texts)
    )
    assert tokens.truncated_rows == 1


def test_the_tokens_do_not_depend_on_how_much_text_is_read_at_once(small_encoder, monkeypatch):
    def ids():
        tokens = Reader(AutoTokenizer.from_pretrained(small_encoder), 32, False).read(ROWS, "pair")
        return tokens.batch(tokens.of_row)["input_ids"]

    whole = ids()
    monkeypatch.setattr("evenhand.claims.tokens.BYTES_AT_ONCE", 4)
    assert ids().equal(whole)


def test_length_batches_hold_each_row_once_with_little_padding():
    lengths = torch.randint(5, 100, (3000,))
    batches = length_batches(lengths, 32, seed=0)
    assert sorted(torch.cat(batches).tolist()) == list(range(3000))
    assert sum(len(rows) * lengths[rows].max() for rows in batches) < 1.1 * lengths.sum()


@pytest.fixture(scope="module")
def distilled(run, hub):
    hub(TINY)
    return run("model=cffv", "fusion=sum", "model.distill=true")


@pytest.mark.parametrize("fusion", ["sum", "harmonic"])
def test_counterfactual_inference_removes_the_planted_shortcut(run, distilled, fusion):
    result = distilled if fusion == "sum" else run("model=cffv", f"fusion={fusion}")
    assert result.metrics["test/accuracy"] > 0.9 > 0.8 > result.metrics["test/accuracy_te"]
    assert (
        result.metrics["test/accuracy_claim_branch"]
        == 0.5
        < 0.85
        < result.metrics["val/accuracy_claim_branch"]
    )
    assert {row["ngram"] for row in result.details["giveaways"]} >= {"often", "only"}
    changed = pl.read_csv(result.folder / "changed_verdicts.csv")
    assert len(changed) > 50 and (changed["verdict"] != changed["verdict_te"]).all()


def test_the_baselines_beat_the_plain_verifier_on_the_planted_shortcut(run, hub):
    hub(TINY)
    models = ("verifier", "poe", "mocad", "reweighting")
    plain, *others = (
        run(f"model={model}", "export=false").metrics["test/accuracy"] for model in models
    )
    assert min(others) > plain + 0.1


def test_the_blocked_logit_is_trained_by_its_own_loss_alone(small_encoder):
    module = CFFV(
        encoder=Encoder(str(small_encoder)), learn_blocked_logit=True, shared_encoder=True
    )
    trainer(max_steps=3, limit_val_batches=0).fit(module, datamodule=ToyClaims(num_claims=256))
    network, batch = module.network, {**ROWS.to_dict(as_series=False)}
    assert (
        network.blocked != 0
        and network.branches["claim"].transformer is network.branches["pair"].transformer
    )
    module.zero_grad()
    module.losses(module.logits(batch), torch.tensor([0, 1, 0]), batch)["blocked"].backward()
    assert [
        name for name, parameter in network.named_parameters() if parameter.grad is not None
    ] == ["blocked"]


@pytest.mark.parametrize("kind", ["temperature", "dirichlet"])
def test_calibration_undoes_overconfidence(kind):
    true = torch.randn(5000, 3)
    targets = torch.multinomial(true.softmax(1), 1)[:, 0]
    calibrated = calibrate(kind, 4 * true, targets)(4 * true)
    assert (calibrated.softmax(1) - true.softmax(1)).abs().mean() < 0.02
    assert cross_entropy(calibrated, targets) < cross_entropy(4 * true, targets) - 0.3


def test_reweighting_evens_out_a_giveaway():
    has_bigram, targets = (
        (torch.arange(1000) < 100).float()[:, None],
        (torch.arange(1000) % 5 == 0).long(),
    )
    weights = example_weights(has_bigram, targets, penalty=0.1)
    assert largest_shares(has_bigram, targets, torch.ones(1000)) == 0.8
    assert largest_shares(has_bigram, targets, weights) < 0.55 and weights.min() == 1


def test_lmi_by_hand():
    ngrams = ClaimNgrams(pl.Series(["a", "a", "a", "b"]), torch.tensor([0, 0, 1, 1]).numpy())
    first = ngrams.giveaways(top=1).row(0, named=True)
    assert first["ngram"] == "a" and first["lmi"] == pytest.approx(0.5 * torch.tensor(4 / 3).log())


def test_the_interval_widens_when_rows_share_evidence():
    rows = torch.arange(1000)
    verdicts, targets = (rows >= 800).long(), torch.zeros_like(rows)
    low, high = metrics.accuracy_interval(verdicts, targets, rows).tolist()
    assert (low, high) == pytest.approx((0.8 - 0.0248, 0.8 + 0.0248), abs=0.004)
    assert metrics.accuracy_interval(verdicts, targets, rows // 20)[0] < 0.72


def test_the_metrics_add_up_their_batches_and_equal_scikit_learns():
    scores, (targets, guesses) = torch.randn(300, 3), torch.randint(3, (2, 300))
    collection = metrics.verdict_metrics()
    for rows in torch.arange(300).split(70):
        collection.update(scores[rows], targets[rows], guesses=guesses[rows], clusters=rows)
    found, verdicts, is_guessed = collection.compute(), scores.argmax(1), guesses == targets
    assert found["macro_f1"] == pytest.approx(f1_score(targets, verdicts, average="macro"))
    halves = [accuracy_score(targets[rows], verdicts[rows]) for rows in (is_guessed, ~is_guessed)]
    assert found["robust_accuracy"] == pytest.approx(sum(halves) / 2)


@pytest.mark.parametrize("has_avx512", [False, True])  # With it, the packed rows are padded.
def test_the_fast_path_gives_the_gradients_of_the_stock_model(
    has_avx512, small_encoder, monkeypatch
):
    monkeypatch.setattr("evenhand.onednn.HAS_AVX512", has_avx512)
    branch = Encoder(str(small_encoder)).branch("pair", ["a", "b"], 128)
    rows = pl.concat([ROWS] * 40).with_row_index()
    rows = rows.with_columns(pl.col("claim") + pl.lit(" red").repeat_by("index").list.join(""))
    tokens = branch.reader.read(rows, "pair")
    inputs, weights = tokens.batch(torch.arange(100)), list(branch.parameters())
    assert can_pack(branch.model, inputs)
    ours, stock = (
        torch.autograd.grad(logits.square().mean(), weights)
        for logits in (branch(inputs), branch.model(**inputs).logits)
    )
    torch.testing.assert_close(ours, stock, atol=1e-4, rtol=1e-3)


@pytest.mark.skipif(not torch.backends.mkl.is_available(), reason="only MKL is replaced")
@pytest.mark.parametrize(("inputs", "outputs"), [(8, 24), (24, 8)])
def test_onednn_takes_over_a_dense_layer_and_equals_it(inputs, outputs, monkeypatch):
    monkeypatch.setattr("evenhand.onednn.HAS_AVX512", True)
    layer, x = torch.nn.Linear(inputs, outputs), torch.randn(2, 64, inputs, requires_grad=True)
    with OneDnnLayers():
        ours = layer(x)
    assert "_Linear" in ours.grad_fn.name()
    found, expected = (
        (y, *torch.autograd.grad(y.square().sum(), [x, *layer.parameters()]))
        for y in (ours, layer(x))
    )
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("sparse", [False, True])
def test_lazy_rows_move_as_under_adamw_and_the_others_stay(sparse):
    ours, stock = (torch.nn.Embedding(6, 4, sparse=is_sparse) for is_sparse in (sparse, False))
    stock.load_state_dict(ours.state_dict())
    start = ours.weight.detach().clone()
    lazy = LazyAdamW([{"params": ours.parameters(), "lazy": True}], lr=0.1, fused=True)
    for table, optimizer in ((ours, lazy), (stock, torch.optim.AdamW(stock.parameters(), 0.1))):
        for _ in range(5):
            table(torch.tensor([0, 1, 1])).square().sum().backward()
            optimizer.step()
            optimizer.zero_grad()
    torch.testing.assert_close(ours.weight[:2], stock.weight[:2])
    assert ours.weight[2:].equal(start[2:]) and not stock.weight[2:].equal(start[2:])


def test_rows_of_one_evidence_share_batches():
    lengths, groups = torch.randint(5, 100, (4000,)), torch.arange(4000) % 500

    def encodings(together):
        batches = length_batches(lengths, 64, 0, groups, together)
        assert sorted(torch.cat(batches).tolist()) == list(range(4000))
        return sum(len(groups[rows].unique()) for rows in batches)

    assert encodings(4) < 1100 and encodings(1) > 3500


def test_no_direct_effect_is_subtracted_if_that_only_contradicts_the_claim():
    targets = torch.arange(200) % 2
    guesses = targets.where(torch.arange(200) < 150, 1 - targets)
    assert choose_share({0.0: guesses, 1.0: 1 - guesses}, targets, guesses) == 0
    assert choose_share({0.0: guesses, 1.0: targets}, targets, guesses) == 1


def test_a_run_that_is_no_better_than_a_constant_says_so(run, small_claims, capsys):
    result = run("model=cffv", *small_claims, "trainer.max_steps=1", "data.shortcut=0.5")
    assert (
        "no better than a constant" in result.warnings[0] and result.details["direct_effect"] == 0
    )
    shown = capsys.readouterr()
    assert "no better than a constant" in shown.err
    assert f"{result.metrics['test/accuracy_low']:.4f} to " in shown.out


def test_one_stock_encoder_learns_the_counterfactual_verdicts(distilled):
    rows = pl.read_csv(distilled.folder / "predictions.csv").filter(set="test")
    pairs = rows.select(text="claim", text_pair="evidence").to_dicts()
    found = pl.DataFrame(
        pipeline("text-classification", str(distilled.folder / "transformers"))(pairs)
    )
    assert (found["label"] == rows["label"]).mean() == distilled.metrics["test/accuracy_distilled"]
    assert (found["label"] == rows["verdict"]).mean() > 0.95
    assert (found["label"] == rows["verdict_te"]).mean() < 0.8
