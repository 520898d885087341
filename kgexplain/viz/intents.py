"""α, β and the independence of intents."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from kgexplain.analysis.segments import leading_intent, standing_out
from kgexplain.explain.intents import Intents
from kgexplain.viz import palette
from kgexplain.viz.figure import figure, label, rows_axis
from kgexplain.viz.markup import Bar, bar_rows, heatmap

MOST_RELATIONS = 14
MOST_USERS = 400
MOST_BARS = 5
_LEADERS = 4
_SHARES = {"range": [0, 1], "tickformat": ".0%", "fixedrange": True}
_USERS_AXIS = _SHARES | {"title": {"text": "Users, by their leading intent"}}
_STACKED = (
    "Each thin column is one user's β, which sums to 100%. Solid blocks of colour are users who follow one "
    "intent; level stripes mean that everyone has much the same mixture."
)
_AGAINST_THE_MEAN = (
    "Each thin column is one user. It is coloured where their β is above the average user's, and fully so at "
    "three times that. A row without colour is an intent that everybody weighs alike."
)


def beta_bars(beta: pd.Series) -> str:
    """One user's largest weights as HTML, and the sum of the others."""
    shown = beta.nlargest(MOST_BARS + (len(beta) == MOST_BARS + 1))
    bars = [
        Bar(name, 0.0, share, palette.kind_colour("intent"), f"{share:.0%}") for name, share in shown.items()
    ]
    if len(rest := beta.drop(shown.index)):
        bars.append(Bar(f"{len(rest)} other intents", 0.0, rest.sum(), palette.GREY, f"{rest.sum():.0%}"))
    return bar_rows(bars)


def alpha_heatmap(intents: Intents) -> str:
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


def independence_heatmap(intents: Intents) -> str:
    numbers = [name.partition(" ")[0] for name in intents.names]
    return heatmap(intents.independence.to_numpy(), intents.names, numbers, most=1.0)


def beta_across_users(intents: Intents) -> tuple[go.Figure, str]:
    """A column for each user, or for an even sample, grouped by leading intent; and how to read it."""
    order = np.lexsort((-standing_out(intents.beta).max(1), leading_intent(intents.beta).codes))
    shown = order[np.linspace(0, len(order) - 1, min(len(order), MOST_USERS)).round().astype(int)]
    sampled = f" An even sample of {MOST_USERS} of the {len(order):,} users is shown." * (
        len(order) > MOST_USERS
    )
    if len(intents.names) <= len(palette.SERIES):
        return _stacked(intents.beta.iloc[shown]), _STACKED + sampled
    return _against_the_mean((intents.beta / intents.beta.mean()).iloc[shown]), _AGAINST_THE_MEAN + sampled


def _against_the_mean(ratios: pd.DataFrame) -> go.Figure:
    """For more intents than there are colours."""
    cells = {
        "type": "heatmap",
        "x": np.linspace(0, 1, len(ratios)).round(4).tolist(),
        "z": ratios.fillna(0).round(2).to_numpy().T.tolist(),
        "zmin": 1,
        "zmax": 3,
        "colorscale": [(0.0, palette.translucent(palette.BLUE, 0.05)), (1.0, palette.BLUE)],
        "showscale": False,
        "ygap": 2,
        "hovertemplate": "%{z:.1f} times the mean β<extra></extra>",
    }
    rows = rows_axis([label(name, 22) for name in ratios])
    return figure([cells], 22 * ratios.shape[1] + 70, xaxis=_USERS_AXIS, yaxis=rows)


def _stacked(beta: pd.DataFrame) -> go.Figure:
    areas = [
        {
            "type": "scatter",
            "name": label(name, 36),
            "x": np.linspace(0, 1, len(beta)).round(4).tolist(),
            "y": beta[name].round(4).tolist(),
            "stackgroup": "users",
            "mode": "lines",
            "line": {"width": 0, "shape": "hvh", "color": colour},
            "fillcolor": colour,
            "hovertemplate": "%{y:.0%}",
        }
        for name, colour in zip(map(str, beta), palette.SERIES, strict=False)
    ]
    chart = figure(
        areas,
        height=360,
        hovermode="x unified",
        xaxis=_USERS_AXIS,
        yaxis=_SHARES | {"title": {"text": "β"}},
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
