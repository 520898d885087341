"""The commands and their JSON. Most run in this process, which spares starting PyTorch each time."""

import subprocess
import sys

import pandas as pd
import pytest
from support import command, command_json

from kgexplain import import_dataset, list_datasets, list_runs, train


@pytest.fixture
def run(small_tables):
    import_dataset("small", **small_tables)
    return train("small", name="run", settings={"epochs": 2, "dim": 8})


def test_from_files_to_an_explanation_in_separate_processes(small_tables, tmp_path):
    for table in "interactions", "triples":
        small_tables[table].to_csv(tmp_path / f"{table}.csv", index=False)
    assert command_json("import", "mine", tmp_path)["users"] == 150
    trained = command_json(
        "train", "mine", "--model", "kgin", "--name", "k", "--set", "epochs=2", "--seed", 1
    )
    assert (trained["run"], trained["epochs"]) == ("k", 2) and trained["seconds"] > 0
    assert command_json("evaluate", "k") == trained["metrics"]
    failed = command("recommend", "k", "--user", "nobody")
    assert failed.returncode == 2 and "no user 'nobody'" in failed.stderr and "Traceback" not in failed.stderr


def test_listing_and_help_load_no_heavy_library(run):
    script = (
        "import sys; from kgexplain.cli import app\n"
        "for line in ['--help'], ['list'], ['info', 'small']: app(line, standalone_mode=False)\n"
        "print({'torch', 'pandas', 'numba', 'streamlit', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1] == "set()"


def test_recommend_explain_and_the_counterfactual_agree(run, call):
    listed = call("recommend", "run", "--user", "u001", "-k", 10, "--json")
    assert [row["rank"] for row in listed] == list(range(1, 11))
    assert {"user", "item", "rank", "score"} <= set(listed[0]) and listed[0]["user"] == "u001"
    item = listed[2]["item"]
    explained = call("explain", "run", "--user", "u001", "--item", item, "--json")
    assert explained["score"] == pytest.approx(listed[2]["score"])
    assert sum(part["value"] for part in explained["parts"]) == pytest.approx(explained["score"], abs=1e-4)
    assert {tuple(step) for path in explained["paths"] for step in path["steps"]} == {
        ("head", "relation", "tail")
    }
    without = [word for removed in explained["counterfactual"] for word in ("--without", removed)]
    assert item not in [row["item"] for row in call("recommend", "run", "--user", "u001", *without, "--json")]
    assert "move" in call("recommend", "run", "--user", "u001", *without)
    assert "It leaves the top 10 without" in call("explain", "run", "--user", "u001", "--item", item)
    gap = call("why-not", "run", "--user", "u001", "--item", item, "--rival", listed[0]["item"], "--json")[
        "gap"
    ]
    assert gap == pytest.approx(listed[2]["score"] - listed[0]["score"])


def test_files_hold_what_is_printed(run, call, tmp_path):
    printed = pd.DataFrame(
        call("recommend", "run", "--all", "-k", 2, "--out", tmp_path / "all.csv", "--json")
    )
    assert len(printed) == 300
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "all.csv").drop(columns="note"), printed.drop(columns="note")
    )
    reasons = call("recommend", "run", "--user", "u001", "-k", 2, "--reasons", "--json")
    assert [row["item"] for row in reasons] == list(printed["item"][:2])
    call("explain", "run", "--user", "u001", "--item", printed["item"][0], "--out", tmp_path / "why.html")
    assert "ranks 1 for user u001" in (tmp_path / "why.html").read_text(encoding="utf-8")


def test_intents_are_distributions(run, call):
    found = call("intents", "run", "--json")
    assert len(found["beta"]) == 150 and set(found["beta"]["u001"]) == set(found["alpha"])
    for weights in *found["alpha"].values(), *found["beta"].values():
        assert sum(weights.values()) == pytest.approx(1, abs=1e-5)
    assert all(set(weights) == {"director", "genre", "colour"} for weights in found["alpha"].values())
    assert "The intents matter" in call("intents", "run")


def test_audit_gives_two_booleans(run, call):
    audit = call("audit", "run", "--workers", 1, "--json")
    assert audit["graph_helps"] is True and audit["intents_matter"] is True


def test_the_click_protocol_and_default_names(run, call):
    trained = [
        call("train", "small", "--model", "popular", "--set", "protocol=ctr", "--json") for _ in range(2)
    ]
    assert [result["run"] for result in trained] == ["small-popular", "small-popular-2"]
    assert set(trained[0]["metrics"]) == {"auc", "accuracy"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train nothing", "no dataset 'nothing'"),
        ("train small --model deep", "no model 'deep'"),
        ("train small --set dim", "KEY=VALUE"),
        ("train small --set dim=wide", "dim='wide' is not allowed"),
        ("train small --set learning_rate=nan", "not allowed"),
        ("train small --name run", "already"),
        ("evaluate nothing", "no run 'nothing'"),
        ("recommend run", "--user U or --all"),
        ("recommend run --all --user u001", "cannot be combined"),
        ("recommend run --user u001 --beta a,b", "takes numbers"),
        ("explain run --user u001 --item nothing", "no item 'nothing'"),
        ("delete nothing --yes", "no such run or dataset"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(run, call, line, message):
    assert message in call(*line.split(), code=2)


def test_deleting_asks_first_and_names_what_depends_on_it(run, call):
    assert "the dataset 'small' and the run 'run'" in call("delete", "small", code=2)
    assert [row["name"] for row in call("list", "--json")["runs"]] == ["run"]
    assert call("delete", "small", "--json", answer="y\n") == {"datasets": ["small"], "runs": ["run"]}
    assert not list_datasets() and not list_runs()


def test_a_name_given_for_an_id_is_answered_with_the_id(call, demo_copy):
    message = call("explain", "demo-mkr", "--user", "Viewer 001", "--item", "Vertigo (1958)", code=2)
    assert "its id is 'vertigo-1958'" in message
