import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

GENSIM_PYTHON = "EVENHAND_TEST_GENSIM_PYTHON"


@pytest.fixture(scope="session")
def gensim_python():
    """Call an older Python that has gensim with these arguments, and give the JSON that it prints.

    gensim has no build for the project's own Python.
    """
    if not os.environ.get(GENSIM_PYTHON):
        pytest.skip(f"{GENSIM_PYTHON} names no Python that can import gensim")

    def call(*arguments):
        command = [os.environ[GENSIM_PYTHON], *arguments]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
        return json.loads(printed or "null")

    return call


@pytest.fixture(scope="session")
def vectors_of():
    """The words and the matrix of a text file with no header, read without Evenhand."""

    def read(path):
        rows = [line.decode().split(" ") for line in Path(path).read_bytes().splitlines()]
        return [row[0] for row in rows], np.array([row[1:] for row in rows], np.float32)

    return read


@pytest.fixture(scope="session")
def vector_file(small_vectors):
    return Path(small_vectors[1].partition("=")[2])
