"""α, β and the independence of intents."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from kgexplain.analysis.segments import leading_intent, standing_out
from kgexplain.explain.intents import Intents
from kgexplain.viz import palette
from kgexplain.viz.figure import figure, label
from kgexplain.viz.heatmap import heatmap
from kgexplain.viz.markup import Bar, bar_rows

MOST_RELATIONS = 14
MOST_USERS = 400
MOST_BARS = 5
_LEADERS = 4


def beta_bars(beta: pd.Series) -> str:
    """One user's largest weights as HTML, and the sum of the others."""
    shown = beta.nlargest(MOST_BARS + (len(beta) == MOST_BARS + 1))
    bars = [
        Bar(name, 0.0, share, palette.intent_colour(name), f"{share:.0%}") for name, share in shown.items()
    ]
    if len(rest := beta.drop(shown.index)):
        bars.append(Bar(f"{len(rest)} other intents", 0.0, rest.sum(), palette.GREY, f"{rest.sum():.0%}"))
    return bar_rows(bars)


def alpha_heatmap(intents: Intents) -> go.Figure:
    """The relations that get most attention, grouped under the intent that gives it, and the rest as one."""
    attending = intents.alpha[np.array(intents.kinds) != "habit"]  # a habit's α plays no part
    alpha = attending.to_numpy()
    kept = np.argsort(-alpha.max(0), kind="stable")[: MOST_RELATIONS + (alpha.shape[1] == MOST_RELATIONS + 1)]
    kept = kept[np.argsort(alpha[:, kept].argmax(0), kind="stable")]
    values, names = alpha[:, kept], [intents.relation_names[r] for r in kept]
    if others := alpha.shape[1] - len(kept):
        values, names = (
            np.column_stack([values, alpha.sum(1) - values.sum(1)]),
            [*names, f"{others:,} others"],
        )
    # The scale reaches at least twice an even share, so that a flat α looks flat.
    most = min(max(float(alpha.max()), 2 / alpha.shape[1]), 1.0)
    return heatmap(values, list(attending.index), names, most=most)


def independence_heatmap(intents: Intents) -> go.Figure:
    numbers = [name.partition(" ")[0] for name in intents.names]
    return heatmap(intents.independence.to_numpy(), intents.names, numbers, most=1.0)


def beta_across_users(intents: Intents) -> go.Figure:
    """A stacked column for each user, or for an even sample, sorted by leading intent and its weight."""
    beta = intents.beta.to_numpy()
    order = np.lexsort((-standing_out(intents.beta).max(1), leading_intent(intents.beta).codes))
    order = order[np.linspace(0, len(order) - 1, min(len(order), MOST_USERS)).round().astype(int)]
    areas = [
        {
            "type": "scatter",
            "name": label(name, 36),
            "x": np.linspace(0, 1, len(order)).round(4).tolist(),
            "y": beta[order, place].round(4).tolist(),
            "stackgroup": "users",
            "mode": "lines",
            "line": {"width": 0, "shape": "hvh", "color": palette.intent_colour(name)},
            "fillcolor": palette.intent_colour(name),
            "hovertemplate": "%{y:.0%}",
        }
        for place, name in enumerate(intents.names)
    ]
    share = {"range": [0, 1], "tickformat": ".0%", "fixedrange": True}
    chart = figure(
        areas,
        height=360,
        hovermode="x unified",
        xaxis=share | {"title": {"text": "Users, grouped by their leading intent"}},
        yaxis=share | {"title": {"text": "β"}},
    )
    return chart.update_layout(legend_traceorder="normal")


def intent_table(intents: Intents) -> pd.DataFrame:
    """intent, kind, mean (β), leading facts and items, and users (for whom it leads, or none does)."""
    users = leading_intent(intents.beta).value_counts()
    table = pd.DataFrame({"kind": intents.kinds, "mean": intents.beta.mean()}, intents.names)
    for column, leaders in ("facts", intents.leading_facts), ("items", intents.leading_items):
        table[column] = leaders.groupby("intent")["name"].agg(lambda names: " · ".join(names[:_LEADERS]))
    table = table.reindex(users.index.astype(str)).assign(users=users.to_numpy())
    return table[table["mean"].notna() | (table["users"] > 0)].reset_index(names="intent")
