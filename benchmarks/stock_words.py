"""python benchmarks/stock_words.py SOURCE OUTPUT DIRECTION

The baseline of words.py: gensim's reader and writer around a projection. It prints the seconds to
read and write, and those to project. It runs in an older Python, without Evenhand.
"""

import json
import sys
import time

import numpy as np
from gensim.models import KeyedVectors

if __name__ == "__main__":
    source, output, numbers = sys.argv[1:]
    direction = np.array(json.loads(numbers), np.float32)

    start = time.perf_counter()
    vectors = KeyedVectors.load_word2vec_format(source, no_header=True)
    read = time.perf_counter()
    vectors.unit_normalize_all()
    vectors.vectors -= np.outer(vectors.vectors @ direction, direction)
    vectors.unit_normalize_all()
    projecting = time.perf_counter() - read
    vectors.save_word2vec_format(output, write_header=False)
    print(json.dumps([time.perf_counter() - start - projecting, projecting]))
