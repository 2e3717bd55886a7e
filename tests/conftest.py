import functools
import gc
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from evenhand.cli import main
from evenhand.errors import InputError
from evenhand.files.hub import model_folder
from evenhand.result import Result

DOCS = Path(__file__).parents[1] / "docs"
# A fenced block, and the file that the line before it names, if there is one.
BLOCK = re.compile(r"^(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)^```", re.M | re.S)
TOY_WORDS = (
    "the is in often only a door car house boat chair coat roof table wall train paris lima oslo "
    "cairo tokyo delhi rome berlin sydney dublin red blue green . , ( ) london madrid vienna "
    "athens boston moscow lisbon prague dallas miami"
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "start" in item.fixturenames:
            item.add_marker(pytest.mark.processes)


def pytest_collection_finish():
    gc.freeze()  # As the command does, so that no collection walks through the libraries.


def pytest_unconfigure():
    gc.unfreeze()  # Or Triton reports leaks.


@pytest.fixture(scope="session", autouse=True)
def _private_environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    os.environ.pop("WANDB_API_KEY", None)
    os.environ.update(
        WANDB_MODE="offline", WANDB_ERROR_REPORTING="false", NETRC=str(folder / "netrc")
    )
    for name in ("EVENHAND_CACHE", "WANDB_DATA_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR"):
        os.environ[name] = str(folder / name.lower())


@pytest.fixture(autouse=True)
def _in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("EVENHAND_DATA"):
        pytest.skip("EVENHAND_DATA names no folder of real data")
    return Path(os.environ["EVENHAND_DATA"])


@pytest.fixture(scope="session")
def hub():
    def require(name):
        try:
            return model_folder(name)
        except InputError:
            pytest.skip(f"{name} cannot be downloaded")

    return require


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """One job through the real command, in this process. The result gains its `folder`."""

    def run_job(*overrides, folder=None):
        folder = folder or tmp_path_factory.mktemp("run")
        logger = [] if any(word.startswith("logger") for word in overrides) else ["logger=none"]
        main([*overrides, *logger, f"hydra.run.dir={folder}"])
        result = Result.read(Path(folder))
        result.folder = Path(folder)
        return result

    return run_job


@pytest.fixture
def error_of(capsys):
    """The one error line of a command that has to fail."""

    def fail(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        text = capsys.readouterr().err
        assert stop.value.code == 1 and "Traceback" not in text
        (line,) = [line for line in text.splitlines() if line.startswith("error: ")]
        return line

    return fail


@pytest.fixture
def follow(monkeypatch, tmp_path):
    """Do what a page says, in order, and give the variables of its Python blocks.

    `smaller` maps text of the page to what replaces it, to make the work small.
    """
    monkeypatch.syspath_prepend(tmp_path)

    def follow_page(page, smaller):
        text, variables = (DOCS / page).read_text().replace("\\\n", ""), {}
        for old, new in smaller.items():
            assert old in text
            text = text.replace(old, new)
        for file, language, code in BLOCK.findall(text):
            if file:
                Path(file).parent.mkdir(parents=True, exist_ok=True)
                Path(file).write_text(code)
            elif language == "python":
                exec(code, variables)
            elif language == "sh":
                for arguments in re.findall(r"^(?:PYTHONPATH=\. )?evenhand (.*)", code, re.M):
                    main(shlex.split(arguments, comments=True))
        return variables

    return follow_page


@pytest.fixture(scope="session")
def start():
    """The command in a process of its own."""

    def start_process(*arguments, **environment):
        command = [sys.executable, "-m", "evenhand", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        # A group of its own, to be signalled as a terminal does. A shell's background job, such
        # as these tests may be, hands down an ignored SIGINT.
        heed_sigint = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        group = {"start_new_session": True, "preexec_fn": heed_sigint}
        return subprocess.Popen(command, env=os.environ | environment, **pipes, **group)

    return start_process


@pytest.fixture(scope="session")
def small_graph():
    return ["data.num_nodes=200", "model.width=8", "trainer.max_epochs=10"]


@pytest.fixture(scope="session")
def small_encoder(tmp_path_factory):
    """An untrained BERT that knows the words of toy_claims."""
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("encoder")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *TOY_WORDS.split()]
    BertTokenizer(vocab={word: index for index, word in enumerate(words)}).save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(words),
        num_hidden_layers=2,
        max_position_embeddings=128,
        initializer_range=0.3,
        **sizes,
    )
    BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def small_claims(small_encoder):
    return [f"encoder.name={small_encoder}", "data.num_claims=256", "trainer.max_epochs=1"]


@pytest.fixture(scope="session")
def small_vectors(tmp_path_factory):
    """Overrides for 6,000 generated words. Axis 0 is gender; axis 1 leaks it for neutral words."""
    folder, random = tmp_path_factory.mktemp("vectors"), np.random.default_rng(0)
    pairs = [["she", "he"], ["no", "on"], ["queen", "king"]]
    words = ["".join(chr(97 + int(digit)) for digit in f"{number:04}") for number in range(6000)]
    vectors = random.normal(size=(len(words), 12))
    vectors[:, 1] += 2 * vectors[:, 0]
    for pair in pairs:
        meaning = random.normal(size=12) * (np.arange(12) > 1)
        vectors = np.vstack([meaning + np.outer([2, -2], np.eye(12)[0]), vectors])
        words = pair + words
    lines = (
        " ".join([word, *map("{:.5f}".format, row)])
        for word, row in zip(words, vectors, strict=True)
    )
    (folder / "vectors.txt").write_text("\n".join(lines) + "\n")
    lexicon = {"defining": pairs, "equalize": pairs, "neutral": words[10:40]}
    (folder / "lexicon.yaml").write_text(json.dumps(lexicon).replace('"', ""))
    return [
        "data=vectors",
        f"data.path={folder}/vectors.txt",
        f"lexicon.path={folder}/lexicon.yaml",
    ]
