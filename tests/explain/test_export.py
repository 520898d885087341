import csv
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from kgexplain import Executor, KgexplainError, import_dataset, train
from kgexplain.analysis import export
from kgexplain.analysis.export import recommendations_with_reasons
from kgexplain.analysis.table_files import write_table
from kgexplain.data.store import dataset_info
from kgexplain.models import MODELS, attribution

TINY = {"epochs": 2, "dim": 8}


def explained_reasons(run, user, item):
    """Every positive reason by label, from the explanation of this one pair."""
    return {part.label: part.value for part in run.explain(user, item).parts if part.value > 1e-9}


def assert_matches_explanations(run, users):
    table = recommendations_with_reasons(run, 4, users)
    assert len(table) == 4 * len(users)
    for row in table.to_dict("records"):
        expected = explained_reasons(run, row["user"], row["item"])
        listed = [(row[f"reason_{n}"], row[f"value_{n}"]) for n in (1, 2, 3) if pd.notna(row[f"reason_{n}"])]
        values = [value for _, value in listed]
        assert values == pytest.approx(sorted(expected.values(), reverse=True)[:3], abs=1e-5)
        assert values == pytest.approx([expected[label] for label, _ in listed], abs=1e-5)
        assert sum(values) + row["rest"] == pytest.approx(row["score"], abs=1e-9)


@pytest.mark.parametrize("model", MODELS)
def test_reasons_equal_those_of_single_explanations(runs, model, monkeypatch):
    monkeypatch.setattr(attribution, "_PAIRS_AT_ONCE", 7)  # blocks that cut through a user's list
    assert_matches_explanations(runs[model], runs[model].data.users.ids[[149, 0, 33, 70]])


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("mkr", {"head": "mlp", "layers": 2}),
        ("kgin", {"hops": 3, "normalise": False}),
        ("kgin-grounded", {"hops": 1}),
    ],
)
def test_reasons_hold_under_other_settings_and_with_facts_between_items(small, model, settings):
    entities = small.links[:, 1]
    sequels = np.column_stack([entities[:-1], np.zeros(len(entities) - 1), entities[1:]])
    loops = np.column_stack([entities[:40], np.ones(40), entities[:40]])
    data = replace(small, triples=np.concatenate([small.triples, sequels, loops]).astype(np.int32))
    assert_matches_explanations(train(data, model, settings=TINY | settings), small.users.ids[:5])


def test_liked_together_weights_may_be_sparse(small):
    run = train(small, "ease", settings={"l2": 10})
    together = run.model.together
    kept = csr_array(together.matrix.toarray() * (together.matrix.toarray() > 0.01))
    for name, values in ("starts", kept.indptr), ("columns", kept.indices), ("values", kept.data):
        setattr(together, name, getattr(together, name).new_tensor(values))
    assert_matches_explanations(run, small.users.ids[:3])


def test_all_users_get_their_own_recommendations(runs, monkeypatch):
    monkeypatch.setattr(export, "_USERS_A_TASK", 40)
    run, steps = runs["kgin-grounded"], []
    table = recommendations_with_reasons(run, progress=lambda fraction, message: steps.append(fraction))
    pd.testing.assert_frame_equal(table.iloc[:, :5], run.recommend_all(10).drop(columns=["hit", "note"]))
    assert table["reason_1"].notna().all()
    assert steps == sorted(steps) and len(steps) > 2
    assert list(recommendations_with_reasons(run, users=[]).columns) == list(table.columns)


def test_workers_give_the_same_table(runs, monkeypatch):
    monkeypatch.setattr(export, "_USERS_A_TASK", 80)
    shared_out = recommendations_with_reasons(runs["kgin-grounded"], executor=Executor(2))
    pd.testing.assert_frame_equal(shared_out, recommendations_with_reasons(runs["kgin-grounded"]), atol=1e-5)


FRAME = pd.DataFrame(
    {"user": ["007", "=1+1", "-5"], "name": ['a,"b"\r=c', "@x", None], "score": [0.1, -2.0, 1e-9]}
)


def test_parquet_and_duckdb_hold_the_table_as_it_is(tmp_path):
    write_table(FRAME, tmp_path / "new" / "it's.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "new" / "it's.parquet"), FRAME)
    write_table(FRAME, tmp_path / "out.DuckDB")
    with duckdb.connect(tmp_path / "out.DuckDB") as con:
        pd.testing.assert_frame_equal(con.sql("FROM recommendations").df(), FRAME)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new", "out.DuckDB", "workspace"]


def test_csv_text_never_starts_a_formula(tmp_path):
    frame = FRAME.assign(**{"=head": ["+1", " -2+3", "\tx"]})
    with write_table(frame, tmp_path / "out.csv").open(newline="", encoding="utf-8-sig") as file:
        assert list(csv.reader(file)) == [
            ["user", "name", "score", "'=head"],
            ["007", 'a,"b"\r=c', "0.1", "'+1"],
            ["'=1+1", "'@x", "-2.0", "' -2+3"],
            ["-5", "", "1e-09", "'\tx"],
        ]


def test_other_tables_of_a_duckdb_file_stay(tmp_path):
    with duckdb.connect(path := tmp_path / "mine.duckdb") as con:
        con.execute("CREATE TABLE sales AS SELECT 42 AS amount")
    write_table(FRAME, path)
    write_table(FRAME[:1], path)
    with duckdb.connect(path) as con:
        assert con.sql("FROM sales").fetchall() == [(42,)]
        assert con.sql("SELECT user FROM recommendations").fetchall() == [("007",)]


def test_a_stored_dataset_or_a_foreign_file_is_never_changed(tmp_path, small_tables):
    import_dataset("small", **small_tables)
    stored = dataset_info("small").path
    (copy := tmp_path / "copy.duckdb").write_bytes(stored.read_bytes())
    (notes := tmp_path / "notes.db").write_text("not a database")
    for path, message in (stored, "stored datasets"), (copy, "stored dataset"), (notes, "Could not write"):
        before = path.read_bytes()
        with pytest.raises(KgexplainError, match=message):
            write_table(FRAME, path)
        assert path.read_bytes() == before


def test_a_failed_write_leaves_nothing(tmp_path):
    (tmp_path / "taken.csv").mkdir()
    for name, message in ("out.xlsx", "must end in"), ("taken.csv", "Could not write"):
        with pytest.raises(KgexplainError, match=message):
            write_table(FRAME, tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["taken.csv"]
