"""Augmenters that have a language model rewrite the claims."""

import random
from dataclasses import dataclass
from pathlib import Path

import torch
lazy from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from evenhand.claims.augment import Augmenter, Row
from evenhand.claims.augment.contrast import contrast_rows, words_of
from evenhand.claims.labels import SUPPORTS
from evenhand.console import track
from evenhand.errors import InputError
from evenhand.files.hub import NO_REMOTE_CODE, model_files, model_folder, quiet_transformers

BATCH_SIZE = 64


@dataclass(kw_only=True)
class Generated(Augmenter):
    generator: str  # A sequence-to-sequence or causal model: a hub name or a folder.
    prompt: str = "{claim}"

    def __post_init__(self) -> None:
        if "{claim}" not in self.prompt:
            raise InputError("augment.prompt should contain {claim}")

    def inputs(self) -> dict[str, list[Path]]:
        return {"augment generator": model_files(self.generator)}

    def rewrite(self, claims: list[str]) -> dict[str, str]:
        """The generator's greedy answer to each claim, where it is a different text."""
        quiet_transformers()
        folder = model_folder(self.generator)
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        is_causal = not config.is_encoder_decoder
        kind = AutoModelForCausalLM if is_causal else AutoModelForSeq2SeqLM
        model = kind.from_pretrained(folder, **NO_REMOTE_CODE).to(
            "cuda" if torch.cuda.is_available() else "cpu"
        )
        tokenizer = AutoTokenizer.from_pretrained(
            folder, padding_side="left" if is_causal else "right", trust_remote_code=False
        )
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        ordered = sorted(set(claims), key=lambda claim: (len(claim), claim))
        starts, answers = range(0, len(ordered), BATCH_SIZE), []
        for start in track(starts, "Generating", len(starts)):
            batch = ordered[start : start + BATCH_SIZE]
            prompts = [self.prompt.replace("{claim}", claim) for claim in batch]
            inputs = tokenizer(prompts, padding=True, truncation=True, return_tensors="pt").to(
                model.device
            )
            limit = max(map(len, tokenizer(batch)["input_ids"])) + 8
            ids = model.generate(**inputs, max_new_tokens=limit, do_sample=False)
            skipped = inputs["input_ids"].shape[1] if is_causal else 0
            answers += tokenizer.batch_decode(ids[:, skipped:], skip_special_tokens=True)
        lines = (answer.strip().partition("\n")[0] for answer in answers)
        return {
            claim: line
            for claim, line in zip(ordered, lines, strict=True)
            if line and words_of(line.lower()) != words_of(claim.lower())
        }


class Paraphrase(Generated):
    """Each claim once more in other words, with its evidence and label."""

    def generate(self, rows: list[Row], chance: random.Random) -> list[Row]:
        rewritten = self.rewrite([claim for claim, _, _ in rows])
        return [
            (rewritten[claim], evidence, label)
            for claim, evidence, label in rows
            if claim in rewritten
        ]


class CrossAug(Generated):
    """A false version of each supported claim, and evidence to match (Lee et al. 2021)."""

    def generate(self, rows: list[Row], chance: random.Random) -> list[Row]:
        supported = [(claim, evidence) for claim, evidence, label in rows if label == SUPPORTS]
        false = self.rewrite([claim for claim, _ in supported])
        return [
            row
            for claim, evidence in supported
            if claim in false
            for row in contrast_rows(claim, evidence, false[claim])
        ]
