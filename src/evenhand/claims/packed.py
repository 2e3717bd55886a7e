"""A BERT or RoBERTa classifier's logits, without the work that they do not depend on.

The dense layers see only real tokens, laid end to end, and the last layer finishes only the first
token of each text. The weights are those of the stock model, which is left as it is.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, scaled_dot_product_attention

from evenhand.onednn import rows_to_add

LAYOUTS = {
    "BertForSequenceClassification",
    "RobertaForSequenceClassification",
    "XLMRobertaForSequenceClassification",
}
INPUTS = {"input_ids", "attention_mask", "token_type_ids"}


def can_pack(model: Any, inputs: Mapping[str, Tensor]) -> bool:
    """Not where a hook or an adapter of the user's would be skipped, or would see other shapes."""
    if type(model).__name__ not in LAYOUTS or model.config.is_decoder:
        return False
    last = model.base_model.encoder.layer[-1].attention.self
    return (
        {"input_ids", "attention_mask"} <= inputs.keys() <= INPUTS
        and bool(inputs["attention_mask"][:, 0].all())
        and type(last.key) is type(last.value) is nn.Linear
        and not model.is_activation_checkpointing
        and not any(each._forward_hooks or each._forward_pre_hooks for each in model.modules())
    )


def packed_logits(model: Any, inputs: Mapping[str, Tensor]) -> Tensor:
    """[texts, classes], from a tokenizer's tensors, [texts, tokens]."""
    base, padding = model.base_model, Padding(inputs["attention_mask"].bool())
    hidden = _embed(base.embeddings, inputs, padding)
    *layers, last = base.encoder.layer
    for layer in layers:
        hidden = _finish(layer, _attend(layer.attention.self, hidden, padding), hidden)
    hidden = padding.add(hidden)
    attended = _attend_from_first(last.attention.self, hidden, padding.is_token)
    first = _finish(last, attended, hidden[:, 0])[:, None]
    return model.classifier(model.dropout(base.pooler(first)) if base.pooler else first)


class Padding:
    """Converts between [texts, tokens, ...] and the real tokens alone, [real tokens, ...].

    Wherever a form has a place with no token of its own, it repeats one, and nothing reads it.
    """

    def __init__(self, is_token: Tensor) -> None:
        self.is_token, places = is_token, is_token.flatten().nonzero()[:, 0]
        self.padded_places = pad(places, (0, rows_to_add(len(places))))
        self.packed_places = is_token.flatten().cumsum(0) - 1

    def remove(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.padded_places)

    def add(self, packed: Tensor) -> Tensor:
        return packed.index_select(0, self.packed_places).unflatten(0, self.is_token.shape)


def _embed(embeddings: Any, inputs: Mapping[str, Tensor], padding: Padding) -> Tensor:
    ids = inputs["input_ids"]
    if hasattr(embeddings, "create_position_ids_from_input_ids"):  # RoBERTa's do not start at 0.
        positions = embeddings.create_position_ids_from_input_ids(ids, embeddings.padding_idx)
    else:
        positions = torch.arange(ids.shape[1], device=ids.device).expand_as(ids)
    types = inputs.get("token_type_ids", torch.zeros_like(ids))
    padded = {"input_ids": ids, "position_ids": positions, "token_type_ids": types}
    return embeddings(**{name: padding.remove(each)[None] for name, each in padded.items()})[0]


def _attend(attention: Any, hidden: Tensor, padding: Padding) -> Tensor:
    projections = [project(hidden) for project in (attention.query, attention.key, attention.value)]
    # On a CPU, this kernel's backward pass is four times slower in bfloat16 than in float32.
    dtype = hidden.dtype if hidden.is_cpu else projections[0].dtype
    query, key, value = (
        padding.add(each.to(dtype))
        .unflatten(2, (attention.num_attention_heads, -1))
        .transpose(1, 2)
        for each in projections
    )
    mask, dropout = padding.is_token[:, None, None], attention.dropout.p * attention.training
    with torch.autocast("cpu", enabled=False):
        attended = scaled_dot_product_attention(query, key, value, mask, dropout)
    return padding.remove(attended.transpose(1, 2)).flatten(1)


def _attend_from_first(attention: Any, hidden: Tensor, is_token: Tensor) -> Tensor:
    """With one query no token needs a key or a value: q·Kx = (Kᵀq)·x, and Σ aVx = V Σ ax."""
    key, value, heads = attention.key, attention.value, (attention.num_attention_heads, -1)
    query = attention.query(hidden[:, 0]).unflatten(1, heads) * attention.attention_head_size**-0.5
    sought = torch.einsum("thk,hkw->thw", query, key.weight.unflatten(0, heads))
    scores = sought @ hidden.mT + (query * key.bias.unflatten(0, heads)).sum(2, keepdim=True)
    shares = attention.dropout(scores.masked_fill(~is_token[:, None], -torch.inf).softmax(2))
    attended = torch.einsum("thw,hkw->thk", shares @ hidden, value.weight.unflatten(0, heads))
    return (attended + shares.sum(2, keepdim=True) * value.bias.unflatten(0, heads)).flatten(1)


def _finish(layer: Any, attended: Tensor, hidden: Tensor) -> Tensor:
    return layer.feed_forward_chunk(layer.attention.output(attended, hidden))
