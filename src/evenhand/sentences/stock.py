"""Write folders that `SentenceTransformer(path)` loads, with no custom code."""

import json
import shutil
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
lazy from transformers import AutoConfig

from evenhand.files.hub import MODULES, modules_of, sentence_model_files
from evenhand.subspace import Eraser

# The modules' old home, which versions 5 and 6 both know.
PACKAGE = "sentence_transformers.models"


def copy_model(source: Path, target: Path) -> None:
    """The copy computes in float32. A plain transformer gains the mean of its tokens."""
    for file in sentence_model_files(source):
        copy = target / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
        if copy.name == "config.json":
            config = json.loads(copy.read_bytes())
            _write(
                copy, config | dict.fromkeys(config.keys() & {"dtype", "torch_dtype"}, "float32")
            )
    if not modules_of(source):
        width = AutoConfig.from_pretrained(target, trust_remote_code=False).hidden_size
        _write(
            target / MODULES,
            [{"idx": 0, "name": "0", "path": "", "type": f"{PACKAGE}.Transformer"}],
        )
        pooling = {"word_embedding_dimension": width, "pooling_mode_mean_tokens": True}
        _write(_add_module(target, "Pooling") / "config.json", pooling)


def add_eraser(folder: Path, eraser: Eraser, strength: float) -> None:
    """Make the eraser a dense layer at the end of the model, with unit vectors on both sides."""
    width = eraser.width()
    bias = eraser(torch.zeros(1, width, dtype=torch.float64), strength)[0]
    weight = (eraser(torch.eye(width, dtype=torch.float64), strength) - bias).T
    if not modules_of(folder)[-1]["type"].endswith(".Normalize"):
        _add_module(folder, "Normalize")
    dense = _add_module(folder, "Dense")
    _add_module(folder, "Normalize")
    sizes = {"in_features": width, "out_features": width, "bias": True}
    _write(
        dense / "config.json", sizes | {"activation_function": "torch.nn.modules.linear.Identity"}
    )
    tensors = {"linear.weight": weight.float().contiguous(), "linear.bias": bias.float()}
    save_file(tensors, dense / "model.safetensors")


def _add_module(folder: Path, kind: str) -> Path:
    modules = modules_of(folder)
    place = len(modules)
    module = {
        "idx": place,
        "name": str(place),
        "path": f"{place}_{kind}",
        "type": f"{PACKAGE}.{kind}",
    }
    _write(folder / MODULES, [*modules, module])
    return folder / f"{place}_{kind}"


def _write(file: Path, content: Any) -> None:
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(content, indent=2))
