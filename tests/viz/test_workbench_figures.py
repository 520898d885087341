import re
from dataclasses import replace
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest

from kgexplain import compare
from kgexplain.analysis.segments import leading_intent
from kgexplain.viz import comparison as figures
from kgexplain.viz import intents, segments
from kgexplain.viz.bars import largest, signed_bars
from kgexplain.viz.ranks import rank_lines

HOSTILE = "<a href='x'>y</a>"


def test_folded_bars_keep_the_sum_and_the_largest_by_size():
    table = pd.DataFrame({"name": [HOSTILE, *"bcde"], "value": [5, 1, 0.5, 0.25, -3]})
    folded, rest = largest(table, 2, "facts")
    assert folded.to_numpy().tolist() == [[HOSTILE, 5], ["e", -3]]
    assert rest == " The other 3 facts add +1.75 in all."
    drawn = signed_bars(folded, "Value")
    assert "width: 62.50%" in drawn and "width: 37.50%" in drawn
    assert "<a" not in drawn


def test_the_rank_chart_joins_each_items_two_ranks():
    ranks = pd.DataFrame(
        [("a", HOSTILE, 1, 2, True), ("b", "B", 2, 900, False), ("c", "C", 3, 1, False)],
        columns=["item", "name", "rank_first", "rank_second", "hit"],
    )
    drawn = rank_lines(ranks, (HOSTILE, "second"), ("#111111", "#222222"), k=2)
    lines = re.findall(r'<g stroke="(.*?)".*?d="M3 (.*?)L97 (.*?)"', unquote(drawn))
    assert [colour for colour, *_ in lines[1:]] == ["#111111", "#222222"]
    a, b, c = (list(map(float, ends)) for _, *ends in lines)
    assert a == [0.5, 1.5] and (b[0], c[1]) == (1.5, 0.5) and 2 < c[0] < b[1] < 4.5
    assert "2. B</span> <small>other: 900" in drawn and "1. C</span> <small>other: 3" in drawn
    assert "<a" not in drawn


def test_comparison_figures_draw_their_tables_in_one_colour_for_each_run(runs):
    found = compare(runs["mkr"], runs["kgin"])
    level = figures.intervals_figure(found, "recall@20")
    table = found.intervals("recall@20")
    colours, places = zip(
        *re.findall(r'kg-dot" style="background-color: (.*?); left: (.*?)%', level), strict=True
    )
    assert np.array(places, float) == pytest.approx(100 * table["mean"] / table["high"].max(), abs=0.01)
    assert all(f"{row.low:.3f} to {row.high:.3f}" in level for row in table.itertuples())
    groups = figures.grouped_figure(found, found.by_activity(), "NDCG@20")
    curve = figures.curves_figure(found).data[2]
    assert list(curve.y) == [point["validation"] for point in runs["kgin"].info.history[:-1]]
    by_popularity = found.by_popularity()
    bars = figures.grouped_bars(found, by_popularity, "share", "Share")
    widths = np.array(re.findall(r"; width: (.*?)%", bars), float).reshape(3, -1).T.ravel()
    assert widths == pytest.approx(100 * by_popularity["share"] / by_popularity["share"].max(), abs=0.01)
    assert colours[1] == groups.data[1].marker.color == curve.line.color


def test_the_map_pulls_a_user_towards_the_intents_that_stand_out(runs, monkeypatch):
    found = runs["kgin"].segments()  # four intents: up, right, down and left
    own = np.tile([[0.7, 0.1, 0.1, 0.1], [0.4, 0.4, 0.1, 0.1]], (4, 1))
    rolled = [np.roll(row, number // 2) for number, row in enumerate(own)]  # so each mean is a quarter
    beta = pd.DataFrame(rolled, columns=found.beta.columns)
    found = replace(found, beta=beta, users=found.users[:8].assign(intent=leading_intent(beta)))

    def dots():
        drawn = segments.beta_map(found).data[1:]
        return {
            row: (x, y) for part in drawn for row, x, y in zip(part.customdata, part.x, part.y, strict=True)
        }

    assert [*dots()[0], *dots()[1]] == pytest.approx([0, 1, 0.5, 0.5])
    monkeypatch.setattr(segments, "MOST_DOTS", 3)
    assert len(dots()) == 3


def test_the_alpha_heatmap_labels_every_column_and_shows_the_remainder(runs):
    found = runs["kgin"].intents()
    alpha = pd.DataFrame(np.random.default_rng(0).dirichlet(np.ones(40), 4), found.names)
    drawn = intents.alpha_heatmap(replace(found, alpha=alpha, relation_names=[f"r{n}" for n in range(40)]))
    headings, cells = re.findall("<span>(.*?)</span>", drawn), re.findall(r'">([\d.]+)</td>', drawn)
    assert headings[-1] == "26 others"
    assert np.array(cells, float).reshape(4, len(headings)).sum(1) == pytest.approx(1, abs=0.03)
