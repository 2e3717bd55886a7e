"""On a GPU, a model that uses kernels fetches their code from the hub, and fails without one."""

import pytest
from transformers import PreTrainedModel

from evenhand.claims.augment.generated import Generated
from evenhand.claims.encoders import Encoder
from evenhand.sentences.encoder import SentenceEncoder
from evenhand.words.data import EmbeddingTable

USES = {
    "claims": lambda name: Encoder(name)._load(name, is_bare=True),
    "generator": lambda name: Generated(generator=name).rewrite([]),
    "sentences": lambda name: SentenceEncoder(name).encode(["the door is red"]),
    "words": lambda name: next(EmbeddingTable(name=name)._blocks()),
}


@pytest.mark.parametrize("use", USES)
def test_no_model_is_loaded_with_kernels_from_the_hub(use, small_encoder, monkeypatch):
    asked = []
    monkeypatch.delenv("USE_HUB_KERNELS", raising=False)
    monkeypatch.setattr(
        PreTrainedModel, "set_use_kernels", lambda _, wanted, *rest, **named: asked.append(wanted)
    )
    USES[use](str(small_encoder))
    assert asked and not any(asked)
