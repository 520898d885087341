"""α, β and the independence of intents."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from kgexplain.explain.intents import Intents
from kgexplain.viz import palette
from kgexplain.viz.figure import figure, label
from kgexplain.viz.heatmap import heatmap
from kgexplain.viz.markup import Bar, bar_rows

MOST_RELATIONS = 20
MOST_USERS = 400


def beta_bars(beta: pd.Series) -> str:
    """One user's β as HTML, in the intents' own order."""
    bars = [
        Bar(name, 0.0, share, palette.intent_colour(name), f"{share:.0%}") for name, share in beta.items()
    ]
    return bar_rows(bars, reach=1.0)


def alpha_heatmap(intents: Intents) -> go.Figure:
    """The relations that get most attention, grouped under the intent that gives it."""
    alpha = intents.alpha.to_numpy()
    kept = np.argsort(-alpha.max(0), kind="stable")[:MOST_RELATIONS]
    kept = kept[np.argsort(alpha[:, kept].argmax(0), kind="stable")]
    # The scale reaches at least twice an even share, so that a flat α looks flat.
    most = min(max(float(alpha.max()), 2 / alpha.shape[1]), 1.0)
    return heatmap(alpha[:, kept], intents.names, [intents.relation_names[r] for r in kept], most=most)


def independence_heatmap(intents: Intents) -> go.Figure:
    numbers = [name.partition(" ")[0] for name in intents.names]
    return heatmap(intents.independence.to_numpy(), intents.names, numbers, most=1.0)


def beta_across_users(intents: Intents) -> go.Figure:
    """A stacked column for each user, or for an even sample, sorted by leading intent and its weight."""
    beta = intents.beta.to_numpy()
    order = np.lexsort((-beta.max(1), beta.argmax(1)))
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
    """intent, mean (β), leads (the share of users whose largest β it is), and its strongest user."""
    beta = intents.beta.to_numpy()
    return pd.DataFrame(
        {
            "intent": intents.names,
            "mean": beta.mean(0),
            "leads": np.bincount(beta.argmax(1), minlength=beta.shape[1]) / len(beta),
            "user": intents.beta.index[beta.argmax(0)],
        }
    )
