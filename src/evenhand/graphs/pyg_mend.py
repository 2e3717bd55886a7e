"""Importing this lets PyG 2.8 build its convolutions on Python 3.15.

PyG reads their annotations with a private function of `typing`, whose arguments have changed.
"""

from types import SimpleNamespace
from typing import Any, get_type_hints

from torch_geometric import inspector


def _eval_type(annotation: Any, namespace: dict[str, Any]) -> Any:
    holder = SimpleNamespace(__annotations__={"value": annotation})
    return get_type_hints(holder, namespace)["value"]


inspector.eval_type = _eval_type
