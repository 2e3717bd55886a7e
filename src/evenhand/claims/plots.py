"""Accuracy on each set, beside what the claim alone achieves."""

import numpy as np
from matplotlib.figure import Figure

VARIANTS = {
    "accuracy": "verdict",
    "accuracy_te": "before counterfactual inference",
    "accuracy_claim_branch": "claim branch",
    "accuracy_ngrams": "claim n-grams",
}


def accuracy_by_set(metrics: dict[str, float | None], sets: list[str]) -> Figure:
    def values(name: str) -> np.ndarray:
        return np.array([metrics[f"{set_name}/{name}"] for set_name in sets], dtype=float)

    figure = Figure((max(6, 1.3 * len(sets)), 4), layout="constrained")
    axes = figure.subplots()
    shown = [name for name in VARIANTS if f"{sets[0]}/{name}" in metrics]
    width, places = 0.8 / len(shown), np.arange(len(sets))
    for index, name in enumerate(shown):
        axes.bar(places + index * width, values(name), width, label=VARIANTS[name])
    axes.vlines(places, values("accuracy_low"), values("accuracy_high"), color="black")
    axes.set_xticks(places + 0.4 - width / 2, sets)
    axes.set(ylabel="accuracy (line: 95% interval)", ylim=(0, 1))
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure
