"""A run's `transformers/` folder: a stock sequence classifier, with a card on how to call it."""

from pathlib import Path

from evenhand.claims.branch import Branch

CLASSIFIER = "transformers"
CARD = """\
---
library_name: transformers
pipeline_tag: text-classification
---

A fact verifier that was exported by Evenhand. Its labels are {labels}.

```python
from transformers import pipeline

verify = pipeline("text-classification", model=folder)
verify({texts}, truncation=True)
```
"""


def save_classifier(branch: Branch, folder: Path) -> None:
    branch.save(folder)
    texts = branch.part
    if branch.part == "pair":
        first, second = branch.reader.order
        texts = f'{{"text": {first}, "text_pair": {second}}}'
    (folder / "README.md").write_text(CARD.format(labels=", ".join(branch.classes), texts=texts))
