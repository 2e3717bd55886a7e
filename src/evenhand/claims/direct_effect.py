"""How much of the claim's direct effect to subtract, by what the validation rows show."""

import torch
from torch import Tensor

from evenhand.claims.scores import Scores

SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)
STANDARD_ERRORS = 2.0
TOLERANCE = 0.01  # Validation shares the training's bias, so it undervalues subtracting.


def with_share(effects: Scores, share: float, prior: Tensor) -> Scores:
    """Take only `share` of the claim's own direct effect. For the rest, take what every claim
    suggests: the classes' log frequencies in training, `prior`."""
    direct = share * effects["nde"] + (1 - share) * (prior - prior.mean()).to(effects["nde"])
    return {"te": effects["te"], "nde": direct, "tie": effects["te"] - direct}


def choose_share(verdicts: dict[float, Tensor], targets: Tensor, guesses: Tensor) -> float:
    """The largest share whose verdicts, [rows], are about the best in the mean of balanced and
    robust accuracy.

    Where the pair's branch has learned little, subtracting leaves only the opposite of the claim
    branch's verdict. So a share has to be clearly better than chance, or else none is subtracted.
    """
    by_class, by_guess = _equal_groups(targets), _equal_groups(guesses == targets)
    chance = 1 / len(targets.unique())
    noise = STANDARD_ERRORS * by_class.norm() * (chance * (1 - chance)) ** 0.5
    merits = {}
    for share, of_share in verdicts.items():
        is_right = (of_share == targets).double()
        if share == 0 or by_class @ is_right > chance + noise:
            merits[share] = float((by_class + by_guess) @ is_right) / 2
    return max(share for share in merits if merits[share] >= max(merits.values()) - TOLERANCE)


def _equal_groups(groups: Tensor) -> Tensor:
    """Weights that sum to 1, of which each group has an equal part."""
    _, group, sizes = groups.unique(return_inverse=True, return_counts=True)
    return 1 / (sizes[group] * len(sizes)).to(torch.float64)
