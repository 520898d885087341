"""The report's sections, each from the result that the dashboard shows too."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from kgexplain.analysis.comparison import NDCG, beside_baselines
from kgexplain.analysis.drivers import drivers, with_reasons
from kgexplain.analysis.influence import leading_entities
from kgexplain.analysis.segments import Segments, segments
from kgexplain.audit import last_audit
from kgexplain.audit.finding import FEWEST_USERS
from kgexplain.explain.explaining import explain
from kgexplain.explain.result import Explanation
from kgexplain.runs.record import TrainedRun
from kgexplain.runs.store import UNVERIFIED
from kgexplain.viz import palette
from kgexplain.viz.comparison import intervals_figure
from kgexplain.viz.markup import Bar, bar_rows, text_table
from kgexplain.viz.report import TEMPLATES
from kgexplain.viz.segments import accuracy_figure
from kgexplain.viz.waterfall import waterfall

_ROWS = 8
_EXAMPLES = {"A light user": 0.2, "A typical user": 0.5, "A heavy user": 0.8}  # quantiles of history length


def report_html(run: TrainedRun, progress: Callable[[float, str], Any] | None = None) -> str:
    run = with_reasons(run)
    groups = segments(run)
    return TEMPLATES.get_template("report/page.html").render(
        run=run,
        unverified=UNVERIFIED,
        accuracy=_accuracy(run, progress),
        drivers=_drivers(run),
        intents=_intents(groups),
        served=_served(groups),
        audit=last_audit(run),
        examples={title: (one, waterfall(one.parts, one.score)) for title, one in _examples(run).items()},
    )


def _accuracy(run: TrainedRun, progress: Callable[[float, str], Any] | None) -> dict[str, Any] | None:
    found = beside_baselines([run.measured], progress=progress)
    if not len(found.held_out.users):
        return None
    hit = found.intervals("hit@20").set_index("run")["mean"][run.name]
    return {
        "users": len(found.held_out.users),
        "hit": hit,
        "verdicts": found.verdicts(),
        "bars": intervals_figure(found, NDCG),
    }


def _drivers(run: TrainedRun) -> dict[str, Any]:
    found = drivers(run)
    entities = leading_entities(run, n=_ROWS)["name"] if run.can("facts") and found.sampled else []
    return {
        "sampled": found.sampled,
        "kinds": _shares(found.kinds, [palette.kind_colour(kind) for kind in found.kinds["kind"]]),
        "relations": _shares(found.relations[:_ROWS], [palette.kind_colour("graph")] * _ROWS),
        "entities": list(entities),
    }


def _shares(table: pd.DataFrame, colours: list[str]) -> str:
    rows = zip(table["name"], table["share"], colours, strict=False)
    bars = [Bar(name, 0.0, share, colour, f"{share:.0%}") for name, share, colour in rows if share >= 0.005]
    return bar_rows(bars) if bars else ""


def _intents(groups: Segments) -> dict[str, str] | None:
    if groups.beta.shape[1] == 0:
        return None
    table = groups.by_intent.nlargest(_ROWS, "users")
    table = table.assign(
        share=table["share"].map("{:.0%}".format), typical=table["typical_items"].map(" · ".join)
    )
    columns = {"segment": "Leading intent", "share": "Users", "typical": "Typical items"}
    return {"verdict": groups.verdict, "table": text_table(table, columns, ["share"])}


def _served(groups: Segments) -> dict[str, Any] | None:
    judged = groups.users["ndcg"].dropna()
    if len(judged) < FEWEST_USERS:
        return None
    tables = {"History": groups.by_activity, "Intent": groups.by_intent} | groups.by_attribute
    table = pd.concat(
        rows.assign(segment=f"{name}: " + rows["segment"].astype(str)) for name, rows in tables.items()
    )
    table = table.dropna(subset="high")
    worst = table[table["high"] < judged.mean()].sort_values("ndcg")[:_ROWS]
    return {
        "missed": (judged == 0).mean(),
        "mean": judged.mean(),
        "bars": accuracy_figure(worst) if len(worst) else "",
    }


def _examples(run: TrainedRun) -> dict[str, Explanation]:
    """First recommendations, of users who are chosen by the length of their history alone."""
    lengths = np.diff(run.data.train.indptr)
    users = np.flatnonzero((lengths > 0) & (run.lists[:, 0] >= 0))
    users = users[np.argsort(lengths[users], kind="stable")]
    chosen = {users[int(share * len(users))]: title for title, share in _EXAMPLES.items() if len(users)}
    return {
        title: explain(run, run.histories(np.array([user])), run.data.items.ids[run.lists[user, 0]], 0)
        for user, title in chosen.items()
    }
