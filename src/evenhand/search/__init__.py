"""hydra/sweeper=search: Optuna proposes settings, and the launcher runs them as ordinary jobs.

- space, objectives: what is searched, and for what
- trials: the record of a search
- sampling: the next trial
- sweeper: the loop
"""

from typing import Any

from evenhand.errors import InputError


def new_search(settings: dict[str, Any]) -> Any:
    try:
        from evenhand.search.sweeper import Search
    except ImportError as error:
        raise InputError(
            f"hydra/sweeper=search needs Optuna 5; install the extra .[search] ({error})"
        ) from None
    return Search(**settings)
