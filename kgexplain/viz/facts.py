"""An item's own facts, in a line or two."""

import pandas as pd

from kgexplain.viz.markup import as_text

_MOST_RELATIONS, _MOST_VALUES = 10, 4


def facts_line(facts: pd.DataFrame) -> str:
    """HTML for `Explanation.facts`. What does not fit is counted, and unfolds on a click."""
    groups = [
        (f"{relation}" + " (inverse)" * (not forward), list(dict.fromkeys(rows["name"])))
        for (relation, forward), rows in facts.groupby(["relation", "forward"], sort=False)
    ]
    brief = [(relation, names[:_MOST_VALUES]) for relation, names in groups[:_MOST_RELATIONS]]
    rest = [
        (relation, names[_MOST_VALUES * (n < _MOST_RELATIONS) :])
        for n, (relation, names) in enumerate(groups)
    ]
    more = sum(len(names) for _, names in rest)
    folded = f"<details><summary>{more:,} more</summary>{_spans(rest)}</details>" if more else ""
    return f'<div class="kg-facts">{_spans(brief)}{folded}</div>'


def _spans(groups: list[tuple[str, list[str]]]) -> str:
    return " ".join(
        f"<span><i>{as_text(relation)}</i> {', '.join(map(as_text, names))}</span>"
        for relation, names in groups
        if names
    )
