"""Previews before an import, and statistics after it."""

import pytest

from kgexplain.data import stats
from kgexplain.data.importing.loading import Input
from kgexplain.data.importing.preview import guess_columns, preview
from kgexplain.errors import NotFoundError


@pytest.mark.parametrize(
    ("text", "kind", "columns"),
    [
        ("Export\n\nuserId;movieId\n007;1\n", "interactions", {"user": "userId", "item": "movieId"}),
        ("id,title,brand\n007,Tea,Acme\n", "items", {"item": "id", "name": "title"}),
        ("item,entity\n007,m1\n", "links", {"item": "item", "entity": "entity"}),
        ("S,P,O\n007,is,x\n", "triples", {"head": "S", "relation": "P", "tail": "O"}),
        ("007::Up (2009)::Comedy\n", "items", {"item": "column 1", "name": "column 2"}),
        ("who,what\n007,b\n", None, {}),
    ],
)
def test_a_preview_guesses_the_kind_and_the_columns(write, text, kind, columns):
    seen = preview(path := write("upload.txt", text))
    (guess,) = guess_columns([Input(kind or "interactions", path)])
    assert (seen.kind, {role: guess.names[n] for role, n in guess.roles.items()}) == (kind, columns)
    assert seen.rows.iloc[:, 0].tolist() == ["007"]


def test_statistics(imported):
    info = imported(
        interactions="user,item\na,x\na,y\na,z\nb,x\nc,\n",
        triples="head,relation,tail\nx,by,René\ny,by,René\nx,genre,O'Neill's\nx,like,x\n",
    ).info
    assert stats.degree_distribution(info, "users").to_numpy().tolist() == [[1, 1], [3, 1]]
    assert stats.degree_distribution(info, "items").to_numpy().tolist() == [[1, 2], [2, 1]]
    assert stats.degree_distribution(info, "entities").to_numpy().tolist() == [[1, 2], [2, 1], [3, 1]]
    assert stats.relation_counts(info).iloc[0].tolist() == ["by", "by", 2, 2, 1]
    coverage = stats.graph_coverage(info)
    assert (coverage["linked_items"], coverage["interaction_share"], coverage["median_facts"]) == (2, 0.75, 2)
    assert stats.search_entities(info, "RENE").to_numpy().tolist() == [["René", "René", 2, False]]
    assert stats.search_entities(info, "'")["entity"].tolist() == ["O'Neill's"]
    assert stats.search_entities(info, "%").empty
    assert stats.neighbourhood(info, "René")["head"].tolist() == ["x", "y"]
    assert stats.bad_rows(info)["line"].tolist() == [6]
    with pytest.raises(NotFoundError, match="no entity 'z'"):
        stats.neighbourhood(info, "z")
