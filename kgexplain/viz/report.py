"""An explanation as one HTML file that needs no network."""

import html
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, StrictUndefined

from kgexplain.explain.result import Explanation, Part
from kgexplain.explain.sentence import user_label
from kgexplain.viz import network, palette, paths, waterfall
from kgexplain.viz.figure import signed

_NOTEBOOK_HEIGHT = 760


def explanation_html(explanation: Explanation, intents_verdict: str | None = None) -> str:
    """The sentence, graph, paths and every split of the score. Write it as UTF-8.

    `intents_verdict` is the audit's, and stands beside the split by intent.
    """
    shown = explanation.paths
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(
        network.asset("report.html")
    )
    return template.render(
        explanation=explanation,
        who="a new visitor" if explanation.user is None else user_label(explanation.user),
        splits={
            title: _bars(parts, explanation.score) for title, parts in waterfall.splits(explanation).items()
        },
        intents_verdict=intents_verdict,
        caveat=paths.caveat([explanation]),
        how_to_read=paths.how_to_read(explanation, shown),
        amount_heading=paths.amount_heading(shown),
        paths=[(kind, text, signed(amount)) for kind, text, amount in paths.path_table(shown).to_numpy()],
        drawing=network.path_network(explanation.user, shown) if shown else None,
        library=(network.library_folder() / network.LIBRARY).read_text("utf-8") if shown else "",
        script=network.asset("network.js"),
        style=network.asset("network.css"),
    )


def notebook_html(explanation: Explanation) -> str:
    """The same file in a sandboxed frame, so that its styles and scripts stay out of the notebook."""
    return (
        f'<iframe srcdoc="{html.escape(explanation_html(explanation))}" sandbox="allow-scripts" '
        f'title="Explanation" style="width: 100%; height: {_NOTEBOOK_HEIGHT}px; border: 0"></iframe>'
    )


def _bars(parts: Sequence[Part], score: float) -> list[dict[str, Any]]:
    """A waterfall for CSS to draw, with places in percent. Plotly would add 5 MB to the file."""
    edges = waterfall.starts(parts)
    low, span = min(edges), (max(edges) - min(edges)) or 1.0
    rows = [
        (p.label, start, p.value, waterfall.part_colour(p)) for p, start in zip(parts, edges, strict=False)
    ]
    rows.append(("Score", 0.0, score, palette.PINK))
    largest = max(abs(value) for _, _, value, _ in rows)
    return [
        {
            "label": name,
            "amount": signed(value, largest),
            "left": round(100 * (min(start, start + value) - low) / span, 2),
            "width": round(100 * abs(value) / span, 2),
            "colour": colour,
            "lowers": value < 0,
        }
        for name, start, value, colour in rows
    ]
