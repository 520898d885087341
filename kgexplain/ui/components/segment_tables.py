"""A run's segments and their users, as the Audiences and Intents pages both show them."""

import pandas as pd

from kgexplain.analysis.segments import Segments
from kgexplain.api.run import Run
from kgexplain.ui.components import tables
from kgexplain.ui.runtime import cache

BY_INTENT, BY_ACTIVITY = "By intent", "By activity"
LEADING = "A user's leading intent is the one whose β stands out most against the average user's."


@cache.derived(entries=8, spinner="Finding the segments")
def segments_of(run: Run) -> Segments:
    return run.segments()


def users(run: Run, rows: pd.DataFrame, segment: str | None, **more: tables.Column) -> None:
    """Rows of `Segments.users`, with any `more` columns."""
    columns = {"user": "User", **more, "history": "History", "held_out": "Held out", "ndcg": "NDCG@20"}
    caption = "NDCG@20 is from the backtest. Click a heading to sort, and a user to explain their list."
    file = f"users {segment or 'of all segments'}"
    tables.show(rows, columns, "users", caption, opens=tables.to_explanation(run.name), file=file)
