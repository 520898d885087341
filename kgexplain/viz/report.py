"""An explanation as one HTML file that needs no network."""

import html

from jinja2 import Environment, PackageLoader, StrictUndefined

from kgexplain.explain.result import Explanation
from kgexplain.explain.wording import user_label
from kgexplain.viz import facts, library, network, paths, waterfall
from kgexplain.viz.figure import isolated

_NOTEBOOK_HEIGHT = 760
TEMPLATES = Environment(loader=PackageLoader("kgexplain", "."), autoescape=True, undefined=StrictUndefined)
TEMPLATES.filters["isolated"] = isolated


def explanation_html(
    explanation: Explanation,
    intents_verdict: str | None = None,
    view: str = "",
    split: str = "",
    caption: str = "",
) -> str:
    """The sentence, graph, paths and every split of the score. Write it as UTF-8.

    `intents_verdict` is the audit's, and stands beside the split by intent. `view` is the title of the
    paths to draw, and `split` that of the split to put first. `caption` is the run's.
    """
    views, splits = paths.views(explanation), waterfall.splits(explanation)
    view = view or next(iter(views), "")
    shown = views.get(view, [])
    return TEMPLATES.get_template("viz/report.html").render(
        explanation=explanation,
        who="a new visitor" if explanation.user is None else user_label(explanation.user),
        waterfalls={
            title: waterfall.waterfall(splits[title], explanation.score)
            for title in sorted(splits, key=lambda title: title != split)
        },
        facts=facts.facts_line(explanation.facts) if len(explanation.facts) else "",
        view=view,
        caption=caption or f"View: {explanation.view}.",
        adds_up=waterfall.ADDS_UP,
        intents_verdict=intents_verdict,
        caveat=paths.caveat([explanation]),
        how_to_read=paths.how_to_read(explanation, shown),
        path_table=paths.path_table(shown),
        drawing=network.path_network(explanation.user, shown, totals=explanation.totals) if shown else None,
        library=library.path().read_text("utf-8") if shown else "",
        script=network.asset("network.js"),
    )


def notebook_html(explanation: Explanation) -> str:
    """The same file in a sandboxed frame, so that its styles and scripts stay out of the notebook."""
    return (
        f'<iframe srcdoc="{html.escape(explanation_html(explanation))}" sandbox="allow-scripts" '
        f'title="Explanation" style="width: 100%; height: {_NOTEBOOK_HEIGHT}px; border: 0"></iframe>'
    )
