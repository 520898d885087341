from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import kgexplain
from kgexplain.analysis.attributes import choices, groups, users_among
from kgexplain.errors import KgexplainError


@pytest.fixture(scope="module")
def people(small):
    """150 users: ages 0 to 99 and then unknown, 20 towns of which the first is the largest, and 3 bands."""
    columns = {
        "age": [*map(str, range(100)), *[None] * 50],
        "town": [f"Town {max(number - 130, 0)}" for number in range(150)],
        "income": ["100-124K", "15-24K", "Under 15K"] * 50,
    }
    return replace(small, attributes=pd.DataFrame(columns))


def test_numbers_fall_into_ranges_and_rare_values_into_one_group(people):
    found = choices(people)
    assert found["age"] == ["0 to 19", "20 to 39", "40 to 59", "60 to 79", "80 to 99", "Not known"]
    assert found["income"] == ["Under 15K", "15-24K", "100-124K"]
    assert groups(people, "town").value_counts().tolist() == [131, *[1] * 10, 9]


def test_a_filter_takes_values_or_groups_of_every_attribute(people):
    def kept(among):
        return np.flatnonzero(users_among(people, among)).tolist()

    assert kept({"age": [7, "80 to 99"], "income": "15-24K"}) == [7, 82, 85, 88, 91, 94, 97]
    assert kept(["town=Town 19", "town=Town 1"]) == [131, 149]
    assert len(kept(None)) == len(kept({"age": []})) == 150
    for among, message in {
        "size=1": "They have age, town",
        "age=old": "0 to 19",
        "age": "ATTRIBUTE=VALUE",
    }.items():
        with pytest.raises(KgexplainError, match=message):
            kept(among)


def test_the_commands_keep_to_the_users_with_an_attribute(small_tables, small, call):
    plans = pd.DataFrame({"user": small.users.ids, "plan": ["paid"] * 30 + ["free"] * 120})
    kgexplain.import_dataset("shop", **small_tables, users=plans)
    kgexplain.train("shop", "ease", "run")
    run = kgexplain.load_run("run")
    found = run.segments()
    ndcg = found.users["ndcg"]
    table = found.by_attribute["plan"].set_index("segment")
    assert table["users"].to_dict() == {"free": 120, "paid": 30}
    assert table["ndcg"].tolist() == pytest.approx([ndcg[30:].mean(), ndcg[:30].mean()])
    assert set(found.worst_served(5, "paid", "plan")["user"]) < set(run.users({"plan": "paid"}))
    paid = call("segments", "run", "--among", "plan=paid", "--json")
    assert sum(row["users"] for row in paid["by_activity"]) == paid["by_attribute"]["plan"][0]["users"] == 30
    for more in ([], ["--reasons"]):
        rows = call("recommend", "run", "--among", "plan=paid", "-k", 1, "--json", *more)
        assert [row["user"] for row in rows] == list(small.users.ids[:30])
