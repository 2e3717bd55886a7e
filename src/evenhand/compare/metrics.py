"""What a reader needs to know of a metric. A result holds only its name, so the name must tell."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from evenhand.result import Result

# The name after the slash: its title, which values are better, and whether it is a rate.
KNOWN = {
    r"accuracy": ("accuracy", "max", True),
    r"auc": ("AUC", "max", True),
    r"fair_accuracy": ("fair accuracy", "max", True),
    r"dp_(mixed|group|subgroup)": (r"DP \1", "min", True),
    r"eo_(mixed|group|subgroup)": (r"EO \1", "min", True),
    r"dp_mixed_perfect": ("DP mixed if perfect", None, True),
    r"hits_at_(\d+)": (r"Hits@\1", "max", True),
    r"mrr": ("MRR", "max", False),
    r"precision_at_(\d+)": (r"P@\1", "max", True),
    r"ndkl_at_(\d+)": (r"NDKL@\1", "min", False),
    r"(precision|recall)": (r"\1", "max", True),
    r"same_group_share": ("same-group share", None, True),
    r"exposure_gap": ("exposure gap", "min", True),
    r"(robust|analogy)_accuracy": (r"\1 accuracy", "max", True),
    r"macro_f1": ("macro F1", "max", True),
    r"accuracy_two_way": ("two-way accuracy", "max", True),
    r"accuracy_te": ("TE accuracy", "max", True),
    r"accuracy_distilled": ("distilled accuracy", "max", True),
    r"accuracy_no_prior": ("no-prior accuracy", "max", True),
    r"accuracy_(low|high)": (r"accuracy, \1 end", None, True),
    r"accuracy_majority": ("majority accuracy", None, True),
    r"accuracy_ngrams": ("n-gram accuracy", None, True),
    r"accuracy_claim_branch": ("claim-branch accuracy", None, True),
    r"direct_bias": ("DirectBias", "min", False),
    r"direct_bias_all": ("DirectBias, all words", "min", False),
    r"weat_?(.*)_effect_size": (r"WEAT \1 effect size", "zero", False),
    r"weat_?(.*)_statistic": (r"WEAT \1 statistic", "zero", False),
    r"weat_?(.*)_p_value": (r"WEAT \1 p-value", None, False),
    r"cluster_accuracy": ("cluster accuracy", "min", True),
    r"(linear|strong|attribute)_probe": (r"\1 probe", "min", True),
    r"rbf_probe": ("RBF probe", "min", True),
    r"placebo_probe": ("placebo probe", None, True),
    r"wordsim353": ("WordSim-353", "max", False),
    r"simlex999": ("SimLex-999", "max", False),
    r"similarity_kept": ("similarity kept", "max", False),
    r"neighbours_kept": ("neighbours kept", "max", True),
    r"tradeoff": ("trade-off", "max", False),
    r"tpr_gap": ("TPR gap", "min", True),
    r"swap_distance": ("swap distance", "min", False),
    r"seat": ("SEAT", "zero", False),
    r"stsb": ("STS-B", "max", False),
}
# The name before the slash. A paper's figures are of the test set, after debiasing, unless it says.
SETS = {
    **{"test": "", "after": "", "before": "Original", "val": "Val.", "classifier": "Classifier"},
    **{"top10": "Top-10", "all_pairs": "All-pairs", "in_domain": "In-domain"},
    **{"symmetric_v1": "Symmetric v1", "symmetric_v2": "Symmetric v2"},
}
ARROWS = {"max": "↑", "min": "↓", "zero": "→0"}


class Metric(NamedTuple):
    name: str
    title: str
    better: str | None  # A key of ARROWS, if it is known.
    is_rate: bool

    @classmethod
    def of(cls, name: str, runs: Iterable[Result]) -> Metric:
        prefix, _, measure = name.rpartition("/")
        where = SETS.get(prefix, prefix)
        for pattern in KNOWN:
            if match := re.fullmatch(pattern, measure):
                template, better, is_rate = KNOWN[pattern]
                title = match.expand(template)
                title = title if where else title[0].upper() + title[1:]
                break
        else:
            title, better, is_rate = measure, _stated_direction(measure, runs), False
        # No method earns what was measured before it ran.
        return cls(
            name, f"{where} {title}".strip(), None if prefix == "before" else better, is_rate
        )

    @property
    def scale(self) -> int:
        return 100 if self.is_rate else 1

    def marks(self) -> str:
        """Its unit and its direction."""
        marks = ["(%)" * self.is_rate, ARROWS.get(self.better or "", "")]
        return "\N{NO-BREAK SPACE}".join(filter(None, marks))

    def heading(self) -> str:
        return f"{self.title} {self.marks()}".strip()

    def merit(self, value: float) -> float:
        """Higher for a better value."""
        if self.better == "zero":
            return -abs(value)
        return value if self.better == "max" else -value


def _stated_direction(measure: str, runs: Iterable[Result]) -> str | None:
    """That of a user's metric, if the runs rank or plot by it and all agree."""
    stated = {
        direction
        for run in runs
        for name, direction in (
            (run.objective["name"], run.objective["direction"]),
            (run.tradeoff.get("fairness", ""), run.tradeoff.get("direction")),
            (run.tradeoff.get("utility", ""), "max"),
        )
        if name.rpartition("/")[2] == measure
    }
    return stated.pop() if len(stated) == 1 else None
