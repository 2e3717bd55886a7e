import numpy as np
import polars as pl
import pytest
import torch

from evenhand.sentences.toy import ToyTexts


@pytest.fixture(scope="session")
def biographies():
    return ToyTexts(num_texts=600).read()


@pytest.fixture(scope="session")
def plain_encoder(tmp_path_factory, biographies):
    """An untrained BERT that knows the words of toy_texts, with no sentence-transformers files."""
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("plain")
    known = (
        biographies["text"].str.to_lowercase().str.extract_all(r"\w+|\.").explode().unique().sort()
    )
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *known]
    BertTokenizer(vocab={word: row for row, word in enumerate(words)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 48, "intermediate_size": 16, "num_attention_heads": 2}
    config = BertConfig(
        vocab_size=len(words), num_hidden_layers=1, max_position_embeddings=64, **sizes
    )
    BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def toy(plain_encoder):
    return ["model=sentence_debias", f"encoder.name={plain_encoder}"]


@pytest.fixture
def own_texts(toy, biographies):
    biographies.write_csv("bios.csv")
    return [*toy, "data=texts", "data.path=bios.csv", "data.stsb=false"]


@pytest.fixture
def planted():
    """Rows whose label is on axis 0 and whose group, which mostly follows it, is on axis 1."""
    random = np.random.default_rng(0)
    labels = random.integers(2, size=4000)
    groups = np.where(random.random(4000) < 0.9, labels, 1 - labels)
    vectors = random.normal(size=(4000, 16)).astype("float32")
    vectors[:, 0] += 3 * labels - 1.5
    vectors[:, 1] += 6 * groups - 3
    vectors[:, 2] += 10
    return pl.DataFrame({"job": labels, "sex": np.array(["f", "m"])[groups], "vec": vectors})


@pytest.fixture
def ready(planted):
    planted.write_parquet("rows.parquet")
    columns = ["data.vectors=vec", "data.label=job", "data.attribute=sex"]
    return ["model=sentence_debias", "data=texts", "data.path=rows.parquet", *columns]
