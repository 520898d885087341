import hashlib
import json
import zipfile

import pandas as pd
import pytest
import safetensors.torch
from typer.testing import CliRunner

import kgexplain
from kgexplain import KgexplainError, import_run, load_run
from kgexplain.cli import app
from kgexplain.data import limits
from kgexplain.data.store import dataset_info


@pytest.fixture(scope="module")
def bundles(tmp_path_factory, small_tables, runs):
    """A folder with a bundle of each run, made in a workspace of its own, and another dataset's file."""
    folder = tmp_path_factory.mktemp("bundles")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KGEXPLAIN_HOME", str(folder / "home"))
        kgexplain.import_dataset("small", **small_tables)
        for model, run in runs.items():
            run.save().export(folder / f"{model}.kgrun")
        kgexplain.import_dataset("other", interactions=small_tables["interactions"][:900])
        (folder / "other.duckdb").write_bytes(dataset_info("other").path.read_bytes())
    return folder


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path: path.read_bytes() for path in found}


def edit_json(members, member, **changes):
    members[member] = json.dumps(json.loads(members[member]) | changes).encode()


def edit_tensor(members, key, change):
    """Change the weights, and make the description agree with them."""
    tensors = safetensors.torch.load(members["weights.safetensors"])
    members["weights.safetensors"] = weights = safetensors.torch.save(tensors | {key: change(tensors[key])})
    edit_json(members, "run.json", digest=hashlib.sha256(weights).hexdigest())


def altered(source, target, change):
    with zipfile.ZipFile(source) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return target


@pytest.mark.parametrize("model", ["kgin-grounded", "kgin", "mkr", "ease", "popular"])
def test_a_run_is_the_same_in_an_empty_workspace(bundles, runs, model):
    assert import_run(bundles / f"{model}.kgrun").name == model
    pd.testing.assert_frame_equal(load_run(model).recommend_all(), runs[model].today.recommend_all())
    assert [info.name for info in kgexplain.list_runs()] == [model]
    assert kgexplain.load_dataset("small").counts == runs[model].data.counts


def test_kept_rules_travel_with_the_run(bundles, small, tmp_path):
    import_run(bundles / "ease.kgrun")
    ruled = load_run("ease").with_rules(exclude=small.items.ids[:3], where={"colour": "colour 1"})
    ruled.save_rules("spring")
    import_run(file := ruled.export(tmp_path / "ruled.kgrun"), "copy")
    assert load_run("copy").saved_rules() == {"spring": ruled.rules}
    bad = altered(file, tmp_path / "bad.kgrun", lambda m: edit_json(m, "bundle.json", rules={"a": {"b": 1}}))
    with pytest.raises(KgexplainError, match="rules are damaged"):
        import_run(bad, "bad")


def test_a_dataset_of_the_same_name_stays_current(bundles, small_tables, small):
    own = kgexplain.import_dataset("small", interactions=small_tables["interactions"][:900])
    import_run(bundles / "ease.kgrun")
    assert dataset_info("small").fingerprint == own.fingerprint
    assert load_run("ease").data.fingerprint == small.fingerprint


def test_a_taken_name_is_kept_unless_replaced(bundles):
    import_run(bundles / "ease.kgrun", "mine")
    with pytest.raises(KgexplainError, match="already"):
        import_run(bundles / "mkr.kgrun", "mine")
    assert load_run("mine").info.model == "ease"
    assert import_run(bundles / "mkr.kgrun", "mine", replace=True).model == "mkr"


FAULTS = {
    "foreign": (lambda m: m.pop("bundle.json"), "did not write it"),
    "newer": (lambda m: edit_json(m, "bundle.json", format=2), "newer kgexplain"),
    "member missing": (lambda m: m.pop("dataset.duckdb"), "exactly"),
    "member outside": (lambda m: m.update({"../../outside.txt": b"x"}), "exactly"),
    "run name outside": (lambda m: edit_json(m, "bundle.json", run="../outside"), "description"),
    "dataset name outside": (lambda m: edit_json(m, "run.json", dataset="../outside"), "description"),
    "metrics as text": (lambda m: edit_json(m, "run.json", metrics={"ndcg@20": "high"}), "description"),
    "no checks": (lambda m: edit_json(m, "run.json", checks={}), "description"),
    "weights changed": (lambda m: m.update({"weights.safetensors": b"x"}), "weights do not match"),
    "dataset cut": (
        lambda m: m.update({"dataset.duckdb": m["dataset.duckdb"][:20000]}),
        "dataset is damaged",
    ),
    "another model": (lambda m: edit_json(m, "run.json", model="mkr"), "do not fit"),
    "lists out of range": (lambda m: edit_tensor(m, "lists", lambda t: t + 500), "do not fit"),
    "columns out of range": (lambda m: edit_tensor(m, "together.columns", lambda t: t + 500), "do not fit"),
    "not numbers": (lambda m: edit_tensor(m, "together.values", lambda t: t / 0), "do not fit"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_bundle_is_refused_by_name_and_leaves_nothing(bundles, tmp_path, fault):
    change, message = FAULTS[fault]
    path = altered(bundles / "ease.kgrun", tmp_path / "bad.kgrun", change)
    with pytest.raises(KgexplainError, match=rf"bad\.kgrun cannot be imported: .*{message}"):
        import_run(path)
    assert list(files_in(tmp_path)) == [path]


def test_a_refused_bundle_leaves_the_run_that_it_would_replace(bundles, small_tables, tmp_path, workspace):
    kgexplain.import_dataset("small", interactions=small_tables["interactions"][:500])
    kgexplain.train("small", "popular", "ease")
    before, other = files_in(workspace), (bundles / "other.duckdb").read_bytes()
    for change in FAULTS["lists out of range"][0], lambda m: m.update({"dataset.duckdb": other}):
        with pytest.raises(KgexplainError, match="cannot be imported"):
            import_run(altered(bundles / "ease.kgrun", tmp_path / "bad.kgrun", change), replace=True)
        assert files_in(workspace) == before


def test_cut_flipped_and_oversized_files_are_refused(bundles, tmp_path, workspace, monkeypatch):
    whole, path = (bundles / "ease.kgrun").read_bytes(), tmp_path / "bad.kgrun"
    middle = len(whole) // 2
    for content in b"", b"user,item\n", whole[:middle], whole[:middle] + b"\0" * 9 + whole[middle + 9 :]:
        path.write_bytes(content)
        with pytest.raises(KgexplainError, match="is damaged"):
            import_run(path)
    monkeypatch.setattr(limits, "FILE_BYTES", 100_000)
    with pytest.raises(KgexplainError, match="limit of 100,000 bytes"):
        import_run(bundles / "ease.kgrun")
    assert files_in(workspace) == {}


def test_an_unsaved_run_is_not_exported(runs, tmp_path):
    with pytest.raises(KgexplainError, match="has not been saved"):
        runs["ease"].export(tmp_path / "ease.kgrun")
    assert files_in(tmp_path) == {}


def test_the_commands_print_json_and_text(bundles, runs, tmp_path, monkeypatch):
    def command(*arguments):
        text, plain = (CliRunner().invoke(app, [*map(str, arguments), *flag]) for flag in ([], ["--json"]))
        assert (text.exit_code, plain.exit_code) == (0, 0), (text.exception, plain.exception)
        return text.stdout, json.loads(plain.stdout)

    monkeypatch.chdir(tmp_path)
    for model in "mkr", "kgin":
        assert command("import-run", bundles / f"{model}.kgrun", "--replace")[1]["run"] == model
    assert command("export-run", "mkr")[1]["bytes"] == (tmp_path / "mkr.kgrun").stat().st_size
    user, item = runs["kgin"].recommend_all(1).loc[0, ["user", "item"]]

    text, found = command("compare", "mkr", "kgin", "--user", user)
    assert [row["model"] for row in found["metrics"]] == ["mkr", "kgin", "ease", "popular"]
    assert found["verdicts"][0] in text and 0 < found["entity_share"]["mkr"]["share"] < 1
    assert [row["item"] for row in found["ranks"] if row["rank_second"] == 1] == [item]
    text, found = command("audience", "kgin", "--item", item)
    assert found["users"][0]["user"] == user and user in text
    text, found = command("audience", "kgin", "--entity", found["by_fact"][0]["entity"])
    assert item in {row["item"] for row in found["items"]} and "is a fact of" in text
    text, found = command("segments", "kgin", "-n", 3)
    assert len(found["worst_served"]) == 3 and found["verdict"] in text
