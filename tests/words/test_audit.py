"""Which words are spared, and that every method is measured alike."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from torch.nn.functional import normalize

import evenhand
from evenhand.erasure import Eraser, transport
from evenhand.erasure.probes import probe_accuracy
from evenhand.words.data import UserVectors
from evenhand.words.lexicon import LexiconFile
from evenhand.words.pools import thirds
from evenhand.words.utility import neighbours_kept


def paths(small_vectors):
    return [Path(word.partition("=")[2]) for word in small_vectors[1:]]


def test_no_setting_of_a_method_moves_the_yardstick(run, small_vectors):
    settings = [
        "model.specific=none",
        "model.subspace=mean",
        "model.specific=svm",
        "model=transport",
    ]
    first, *others = (
        {name: value for name, value in result.metrics.items() if name.startswith("before/")}
        for each in settings
        if (result := run("model=hard_debias", *small_vectors, *each.split(), "export=false"))
    )
    assert first["before/strong_probe"] > 0.95 and all(other == first for other in others)


@pytest.mark.parametrize("model", ["leace", "transport"])
def test_no_measured_word_is_fitted_on(run, small_vectors, model):
    vectors, lexicon = paths(small_vectors)
    data = UserVectors(path=str(vectors), lexicon=LexiconFile(path=str(lexicon)))
    data.setup()
    pools = thirds(data.vocabulary, data.known, seed=0)

    def fitted_without(rows):
        lines = vectors.read_text().splitlines()
        for row in rows:
            word, *numbers = lines[row].split()
            lines[row] = " ".join([word, *reversed(numbers)])
        Path("changed.txt").write_text("\n".join(lines))
        folder = run(f"model={model}", *small_vectors, "data.path=changed.txt").folder
        return (folder / "model/debiaser.safetensors").read_bytes()

    measured = [*pools["val"].rows, *pools["test"].rows, *data.known.neutral]
    assert fitted_without([]) == fitted_without(measured) != fitted_without(pools["fit"].rows)


def test_a_relative_is_spared_and_still_counts_as_bias(run, small_vectors):
    vectors, lexicon = paths(small_vectors)
    rows = {
        line.split()[0]: np.array(line.split()[1:], float)
        for line in vectors.read_text().splitlines()
    }
    meaning, axis = 9 * np.eye(12)[5], 2 * np.eye(12)[0]
    added = {
        "queens": rows["queen"],
        "ex-king": rows["king"],
        "seaqueen": meaning + axis,
        "seaking": meaning - axis,
        "royalty": rows["queen"],  # Near, but not made of it.
        "thinking": rows["king"],  # It has no counterpart.
        "kings": -rows["king"],
    }
    lines = [" ".join([word, *map(str, vector)]) + "\n" for word, vector in added.items()]
    Path("more.txt").write_text(vectors.read_text() + "".join(lines))
    Path("royal.yaml").write_text(lexicon.read_text().replace("{", "{plural_endings: [s], "))
    result = run(
        "model=hard_debias", *small_vectors, "data.path=more.txt", "lexicon.path=royal.yaml"
    )
    protected = pl.read_csv(result.folder / "protected.csv")
    found = protected.filter(reason="found")
    assert dict(found.select("word", "like").rows()) == {
        "queens": "queen",
        "ex-king": "king",
        "seaqueen": "seaking",
        "seaking": "seaqueen",
    }
    assert set(protected.filter(reason="equalized")["word"]) == {
        "she",
        "he",
        "no",
        "on",
        "queen",
        "king",
    }
    expected = found["leaning"].abs().sum() / (6000 + len(added))
    assert result.metrics["after/direct_bias_all"] == pytest.approx(expected, rel=1e-2)
    assert result.choices["lexicon"] == result.config["lexicon"]["name"] == "royal"
    kept = evenhand.load(result.folder).predict(
        ["queens", "royalty"], np.stack([rows["queen"]] * 2)
    )
    assert abs(kept[0, 0]) > 0.2 > 1e-2 > abs(kept[1, 0])


def test_the_placebo_shows_what_an_innocent_direction_scores(run, small_vectors):
    erased, untouched = (
        run("model=leace", *small_vectors, f"model.strength={strength}", "export=false").metrics
        for strength in (1, 0)
    )
    assert erased["after/placebo_probe"] < untouched["after/placebo_probe"] - 0.1
    assert untouched["after/neighbours_kept"] == 1 > erased["after/neighbours_kept"] > 0.3


def test_neighbours_kept_equals_scikit_learns():
    from sklearn.neighbors import NearestNeighbors

    before = normalize(torch.randn(300, 8))
    after = normalize(before + 0.2 * torch.randn(300, 8))
    old, new = (NearestNeighbors(n_neighbors=10).fit(x).kneighbors()[1] for x in (before, after))
    shares = [len({*a} & {*b}) / 10 for a, b in zip(old, new, strict=True)]
    assert neighbours_kept(before, after, torch.arange(300)) == pytest.approx(np.mean(shares))


@pytest.mark.parametrize(("width", "directions"), [(8, 1), (8, 2), (300, 1)])
def test_transport_hides_a_score_that_shows_in_the_spread(width, directions):
    x, axes = torch.randn(12_000, width), torch.eye(width)[:directions]
    scores = x[:, directions - 1].clone()
    x[:, width // 2 :] *= (1.2 / width**0.5 * scores[:, None]).exp()  # As telling at any width.
    taught, tested = x.chunk(2)
    ends = scores[6000:].abs() > 1.5
    moved, projected = (
        probe_accuracy(erase(tested[ends]), (scores[6000:][ends] > 0).long(), "rbf")
        for erase in (transport(taught, axes), Eraser.orthogonal(axes))
    )
    assert moved < 0.7 < 0.8 < projected


def test_transport_leaves_independent_vectors_nearly_alone():
    x, axis = torch.randn(2000, 200), torch.eye(200)[:1]
    assert torch.cosine_similarity(transport(x[:1500], axis)(x[1500:]), x[1500:]).mean() > 0.95


def test_transport_refuses_maps_that_would_take_hours():
    with pytest.raises(evenhand.InputError, match="4 directions takes vectors of up to 1,024"):
        transport(torch.randn(10, 1025), torch.eye(1025)[:4])
