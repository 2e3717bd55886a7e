"""What a regularizer is: any term of the loss that sees the layers' outputs and the batch."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from torch import Tensor, nn
from torch_geometric.data import Data

from evenhand.errors import InputError
from evenhand.graphs.sparse import pair_scores


class Outputs(list[Tensor]):
    """Each layer's output, [nodes, width]. The last is the embeddings.

    `layers` holds the modules that made them, for a term on their weights. `score` gives the
    model's logit for each of some pairs, [2, pairs]; by default it is the dot product.
    """

    def __init__(
        self,
        outputs: Iterable[Tensor],
        layers: Iterable[nn.Module] = (),
        score: Callable[[Tensor], Tensor] | None = None,
    ) -> None:
        super().__init__(outputs)
        self.layers, self.score = list(layers), score or functools.partial(pair_scores, self[-1])


Term = Callable[[Outputs, Data], Tensor]


class Regularizers(dict[str, Term]):
    """Terms by name. Each is called as `term(outputs, batch)`, and returns its weighted loss.

    The batch is the step's graph: `x`, `groups`, `edge_index` after FairDrop and `training_index`
    before it, and the step's edges and non-edges as `edge_label_index` and `edge_label`.

    A term that is a module is trained with the model. If it has a method
    `build(width, num_groups)`, that is called first.
    """

    def __init__(self, **terms: Term) -> None:
        super().__init__(terms)

    @classmethod
    def of(cls, terms: Mapping[str, Term | None] | Term | None) -> Regularizers:
        named: Mapping[str, Any] = terms if isinstance(terms, Mapping) else {"regularizer": terms}
        for name, term in named.items():
            if term is not None and not callable(term):
                raise InputError(f"regularizer.{name} is not a term; give it a _target_")
        return cls(**{name: term for name, term in named.items() if term is not None})

    def build(self, width: int, num_groups: int) -> nn.ModuleDict:
        """The terms that have weights of their own."""
        for term in self.values():
            if hasattr(term, "build"):
                term.build(width, num_groups)
        return nn.ModuleDict({k: term for k, term in self.items() if isinstance(term, nn.Module)})

    def losses(self, outputs: Outputs, batch: Data) -> dict[str, Tensor]:
        return {
            getattr(term, "log_name", name): term(outputs, batch)
            for name, term in self.items()
            if not _is_switched_off(term)
        }


def _is_switched_off(term: Term) -> bool:
    weight = getattr(term, "weight", None)
    return isinstance(weight, int | float) and weight == 0
