import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from concept_erasure import LeaceEraser
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.stats import permutation_test
from torch.nn.functional import normalize, one_hot

import evenhand
from evenhand.cli import main
from evenhand.erasure import leace
from evenhand.subspace import Eraser, centred_sets, span
from evenhand.words.debiaser import Debiaser, Protection
from evenhand.words.vocabulary import Vocabulary
from evenhand.words.weat import weat


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(seed=st.integers(0, 10**6), classes=st.integers(2, 4), spare=st.integers(0, 2))
def test_hard_debiasing_keeps_its_three_promises(seed, classes, spare):
    before = normalize(torch.randn(40, 16, generator=torch.Generator().manual_seed(seed)))
    words, sets = pl.Series(map(str, range(40))), torch.arange(3 * classes).view(3, classes)
    basis = span(centred_sets(list(before[sets])))[: classes - 1 + spare]
    equalized = [words.gather(rows).to_list() for rows in sets.tolist()]
    protection = Protection(
        [word for members in equalized for word in members], [], torch.zeros(16), 1.0
    )
    debiaser = Debiaser(Eraser.orthogonal(basis), basis, protection, equalized, 1.0)
    after = debiaser.on(Vocabulary(words, before, torch.zeros(40, dtype=torch.bool)))[:]

    def unevenness(vectors):
        return (vectors[sets] @ vectors[12:].T).diff(dim=1).abs().max()

    assert (after[12:] @ basis.T).abs().max() < 1e-5 < 0.1 < (before[12:] @ basis.T).abs().max()
    assert unevenness(after) < 1e-5 < 0.1 < unevenness(before)
    torch.testing.assert_close(after.norm(dim=1), torch.ones(40))


@pytest.mark.parametrize("classes", [2, 3])
def test_leace_equals_concept_erasure(classes):
    z = one_hot(torch.arange(600) % classes).float()
    x = torch.randn(600, 10) @ torch.randn(10, 10) + z @ torch.randn(classes, 10) + 1
    theirs = LeaceEraser.fit(
        x.double(), z.double(), shrinkage=False, constrain_cov_trace=False, svd_tol=1e-8
    )
    torch.testing.assert_close(
        leace(x, z.argmax(1))(x), theirs(x.double()).float(), atol=1e-3, rtol=1e-3
    )


def test_composed_erasers_equal_one_after_the_other():
    first, second = (Eraser(torch.randn(k, 5), torch.randn(k, 5), torch.randn(k)) for k in (1, 2))
    x = torch.randn(7, 5)
    torch.testing.assert_close(first.then(second)(x), second(first(x)), atol=1e-4, rtol=1e-4)


def test_weat_equals_scipys_test_and_is_undefined_on_noise():
    x, y, a, b = normalize(torch.randn(4, 6, 10), dim=2)
    sides = [((words @ a.T).mean(1) - (words @ b.T).mean(1)).double().numpy() for words in (x, y)]
    theirs = permutation_test(sides, lambda p, q: p.sum() - q.sum(), alternative="greater")
    ours = weat(x, y, a, b)
    assert [ours["statistic"], ours["p_value"]] == pytest.approx(
        [theirs.statistic, theirs.pvalue], abs=1e-6
    )
    assert weat(x, y, a, a + 1e-8)["effect_size"] is None


@pytest.mark.parametrize(
    ("model", "limit"),
    [("hard_debias", None), ("double_hard", 0.75), ("inlp", 0.65), ("leace", 0.65), ("deep", 0.65)],
)
def test_a_probe_finds_the_leak_that_only_hard_debiasing_leaves(run, small_vectors, model, limit):
    metrics = run(f"model={model}", *small_vectors, "export=false").metrics
    assert metrics["before/linear_probe"] > 0.95
    assert metrics["after/linear_probe"] < limit if limit else metrics["after/linear_probe"] > 0.9


def test_strength_removes_a_part_and_a_metric_without_words_is_null(run, small_vectors):
    none, half, full = (
        run("model=hard_debias", *small_vectors, f"model.strength={s}", "export=false")
        for s in (0, 0.5, 1)
    )
    bias = [
        result.metrics["after/direct_bias"] / none.metrics["before/direct_bias"]
        for result in (none, half, full)
    ]
    assert bias == pytest.approx([1, 0.5, 0], abs=0.05)
    assert (
        full.metrics["after/wordsim353"] is None and "lacks most" in full.notes["after/wordsim353"]
    )


def test_predict_repeats_the_export_and_spares_its_input(
    run, small_vectors, vector_file, vectors_of, error_of
):
    folder = run("model=leace", *small_vectors).folder
    source = shutil.copy(vector_file, "other.6B.txt")
    main(["predict", str(folder), source])
    _, after = vectors_of("other.6B.debiased.txt")
    np.testing.assert_allclose(after, vectors_of(folder / "vectors.txt")[1], atol=1e-6)
    np.testing.assert_allclose(evenhand.load(folder).predict(*vectors_of(source)), after, atol=1e-6)
    assert "is the input" in error_of("predict", folder, source, "--output", source)
    assert "use .txt, .vec or .bin" in error_of("predict", folder, source, "--output", "out.npy")
    Path("narrow.txt").write_text("a 1 2\n")
    assert "2 dimensions" in error_of("predict", folder, "narrow.txt")


def test_zero_vectors_and_repeats_are_kept_and_counted(run, small_vectors, vector_file):
    text = vector_file.read_text()
    Path("v.txt").write_text(text + "zero" + " 0" * 12 + "\n" + text.splitlines()[50] + "\n")
    result = run("model=leace", *small_vectors, "data.path=v.txt")
    assert (result.data["vectors"]["zero_vectors"], result.data["vectors"]["repeated_words"]) == (
        1,
        1,
    )
    lines = (result.folder / "vectors.txt").read_text().splitlines()
    assert lines[-1] == lines[50] and not any(map(float, lines[-2].split()[1:]))


@pytest.mark.parametrize(
    ("lexicon", "message"),
    [
        ("defining: [[she, he], [sie, er], [frau, mann]]", "it lacks sie, er, frau, mann"),
        ("defining: [[she, he]]\nnutral: [a]", "own.yaml: nutral"),
        ("defining: [[she, he], [a, b, c]]", "one word for each class"),
        ("defining: [[she, he]", "own.yaml is not YAML"),
        ("defining: [[she, he, no]]\nequalize: [[she, he, no]]\nk: 1", "k >= n - 1"),
    ],
)
def test_a_bad_lexicon_is_explained(error_of, small_vectors, lexicon, message):
    Path("own.yaml").write_text(lexicon)
    assert message in error_of(
        "model=hard_debias", *small_vectors, "lexicon.path=own.yaml", "logger=none"
    )
