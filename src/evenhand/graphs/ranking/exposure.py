"""Bonuses that give each group its share of the places in the nodes' lists.

Of all the ways to reach given exposures, adding one number for each group to the scores loses the
least score: the numbers are the multipliers of those constraints. No label is needed.
"""

import torch
from torch import Tensor

from evenhand.graphs.ranking.candidates import Block
from evenhand.graphs.ranking.metrics import exposure_gaps
from evenhand.graphs.ranking.ranker import LIST_LENGTH, Ranker, with_bonuses

STEPS, CLOSE_ENOUGH = 100, 5e-4


def fit_bonuses(ranker: Ranker, sources: Tensor, max_gap: float) -> list[float]:
    """The smallest bonuses that keep every group's exposure within `max_gap` of its share."""
    groups, candidates = ranker.groups, ranker.open_pairs.targets_of(sources)
    contenders = Block.joined([_contenders(block, groups) for block in ranker.blocks(sources)])

    def gaps_with(bonuses: Tensor) -> Tensor:
        scores = with_bonuses(contenders, groups, bonuses.tolist())
        return exposure_gaps(contenders.best(LIST_LENGTH, scores), groups, candidates).nan_to_num()

    bonuses = last_move = torch.zeros(int(groups.max()) + 1).double()
    rates = torch.full_like(bonuses, float(contenders.best(LIST_LENGTH).open_pairs()[1].std()))
    best, least_miss = bonuses, torch.inf
    for _ in range(STEPS):
        # A step of proximal descent on the dual problem, with a rate for each group.
        moved = bonuses - rates * gaps_with(bonuses)
        move = moved.sign() * (moved.abs() - rates * max_gap).clamp(min=0) - bonuses
        if (miss := float((move / rates).abs().max())) < least_miss:
            best, least_miss = bonuses, miss
        if not miss > CLOSE_ENOUGH:
            break
        turn = (move * last_move).sign()
        rates = rates * torch.where(turn < 0, 0.5, 1 + 0.3 * turn)
        bonuses, last_move = bonuses + move, move
    return best.tolist()


def _contenders(block: Block, groups: Tensor) -> Block:
    """The candidates that some bonuses would put into a list: the best few of each group."""
    if len(block.targets) > 1 or len(block.sources) == 1:
        return block._replace(targets=block.targets.expand_as(block.scores))
    of_targets = groups[block.targets[0]]
    parts = [
        Block(block.sources, block.targets[:, columns], block.scores[:, columns]).best(LIST_LENGTH)
        for columns in (of_targets == group for group in of_targets.unique())
    ]
    targets = torch.cat([part.targets for part in parts], 1)
    return Block(block.sources, targets, torch.cat([part.scores for part in parts], 1))
