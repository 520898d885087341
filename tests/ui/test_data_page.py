"""From uploaded files to an explanation, and looking into what is stored."""

import hashlib
import io
import zipfile

import pandas as pd
from driving import CHECKOUT
from samples import serving, write_shop
from waiting import until

import kgexplain

MARKUP = "<img src=x onerror=window.hit=1> [link](/trap)"


def drop(view, *files):
    """Each file is a path, or a name and its content."""
    named = [file if isinstance(file, tuple) else (file.name, file.read_bytes()) for file in files]
    view.page.locator("input[type=file]").set_input_files(
        [{"name": name, "mimeType": "application/octet-stream", "buffer": content} for name, content in named]
    )


def upload(view, *files):
    with view.rerun():
        drop(view, *files)


def uploader(dashboard):
    view = dashboard.open("data")
    view.tab("Import your files")
    return view


def submit(view, expected):
    view.page.get_by_role("button", name="Import").click()
    view.until(expected)


def test_two_exports_lead_to_an_explanation(start_dashboard, demo_copy, tmp_path):
    orders, products = write_shop(tmp_path)
    view = uploader(start_dashboard())
    upload(view, products, orders)
    submit(view, "is imported")
    direct = kgexplain.import_dataset("direct", interactions=orders, items=products)
    assert kgexplain.dataset_info("orders").fingerprint == direct.fingerprint
    assert "Where every row went" in view.text and "left out:" in view.text
    assert not list(demo_copy.rglob(orders.name))
    view.click("Train and explain")
    view.until("What the score is made of")
    assert view.query["run"] == "orders-kgin-grounded"


def test_unusual_columns_are_chosen_and_an_ambiguous_date_is_asked_about(start_dashboard, demo_copy):
    rows = "".join(f"p{n % 4};x{n % 7};0{n % 9 + 1}/02/2024\n" for n in range(28))
    view = uploader(start_dashboard())
    upload(view, ("../../odd.csv", f"wer;was;date\n{rows}".encode()))
    assert "choose the column for “User (who)”" in view.text
    view.choose("User (who)", "wer")
    view.choose("Item id (what)", "was")
    submit(view, "One question before the import")
    assert "--date-order" not in view.text
    view.page.get_by_role("button", name="Day first").click()
    view.until("is imported")
    times = pd.to_datetime(kgexplain.load_dataset("odd").timestamp, unit="s")
    assert set(times.month) == {2}
    assert not list(demo_copy.parent.glob("odd.csv"))


def test_guesses_are_shown_choices_stay_and_no_file_or_row_is_lost(start_dashboard, demo_copy, tmp_path):
    def month(users):
        return "customer_id,product_id\n" + "".join(f"{u},{u % 5 + n}\n" for u in users for n in range(3))

    sheet = "stock,product_id,name,brand\n" + "".join(
        f"{8 - n},{n},Tea {n},{'ab'[n % 2] * (n < 8)}\n" for n in range(9)
    )
    view = uploader(start_dashboard())
    months = [month(range(4)), month([*range(4, 8)]) + "NULL,1\n"]
    upload(view, *(("sales.csv", text.encode()) for text in months), ("products.csv", sheet.encode()))
    assert "The rows of sales.csv, sales (2).csv are combined" in view.text
    keys = view.page.get_by_role("combobox", name="Item id (what)")
    assert [key.input_value() for key in keys.all()] == ["product_id"] * 3
    view.choose("Name to show", "(none)")
    held = []
    view.page.route("**/upload_file/**", lambda route: held.append(route), times=1)
    with view.page.expect_request("**/upload_file/**"):
        drop(view, ("people.csv", b"customer_id,tier\n1,gold\n"))
    view.page.get_by_test_id("stFileChip").first.wait_for()
    button = view.page.get_by_role("button", name="Import")
    assert button.evaluate("button => getComputedStyle(button).pointerEvents") == "none"
    until(lambda: view.text and held)  # Playwright hands over a route during any of its calls
    with view.reported_twice():
        held[0].continue_()
    submit(view, "is imported")
    report = kgexplain.dataset_info("sales").report
    assert report.counts["users"] == 8 and report.attributes == {"tier": 1}
    assert report.files[2].columns == {"item": "product_id"}
    bad = pd.read_csv(view.download("Download every line with a problem", tmp_path))
    assert bad[["file", "line", "reason"]].to_numpy().tolist() == [["sales (2).csv", 14, "has no user"]]


def test_a_dataset_is_added_to_searched_and_weighed_anew(start_dashboard, demo_copy):
    log = pd.DataFrame({"user": list("aabb"), "item": list("xyxz"), "event": ["view", "buy"] * 2})
    sheet = pd.DataFrame({"item": list("xyz"), "name": ["Tea", "Jam", "Plum"], "brand": ["A", "A", None]})
    kgexplain.import_dataset("log", interactions=log, items=sheet)
    view = uploader(start_dashboard())
    upload(view, ("log.csv", b"user,item,event\nc,x,buy\n"))
    view.click_text("Add these files to")
    submit(view, "is imported")
    assert kgexplain.dataset_info("log").counts["users"] == 3
    view.tab("Search the facts")
    view.fill("Search items and values", "plum")
    view.until("In the dataset, but without facts: Plum")
    view.tab("Import report")
    view.page.get_by_role("button", name="Change the weights").click()
    view.page.get_by_role("spinbutton", name="view").fill("0.75")
    view.page.get_by_role("button", name="Store as a new version").click()
    until(
        lambda: (
            ("view", 0.75) in [(k.name, k.weight) for k in kgexplain.dataset_info("log").report.event_types]
        )
    )
    view.page.get_by_role("cell", name="0.75", exact=True).first.wait_for()


def test_a_zipped_layout_is_recognised_and_its_names_stay_text(start_dashboard, demo_copy):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("books/train.txt", "0 0 1\n1 1 2\n2 0 2\n")
        archive.writestr("books/test.txt", "0 2\n")
        archive.writestr("books/kg_final.txt", "0 0 3\n1 0 3\n2 0 3\n")
        archive.writestr("books/entity_list.txt", f"org_id remap_id\na 0\nb 1\nc 2\n{MARKUP} 3\n")
    view = uploader(start_dashboard())
    upload(view, ("books.zip", packed.getvalue()))
    submit(view, "is imported")
    assert MARKUP in view.text
    view.tab("Search the facts")
    assert MARKUP in view.graph_names
    assert view.page.evaluate("window.hit") is None and view.page.locator("a[href*=trap]").count() == 0


def test_a_dataset_is_browsed_and_deleted_only_after_its_runs_are_named(start_dashboard, demo_copy):
    info = kgexplain.dataset_info("demo")
    view = start_dashboard().open("data")
    assert f"{info.counts['interactions']:,}" in view.text and "Users per item" in view.text
    view.tab("Facts")
    assert "directed by" in view.text
    view.tab("Search the facts")
    view.fill("Search items and values", "kurosawa")
    assert {"Akira Kurosawa", "Seven Samurai (1954)"} <= set(view.reload().graph_names)
    view.click("Delete")
    assert "demo-mkr" in view.page.get_by_role("dialog").inner_text().replace("\u2060", "")
    assert kgexplain.list_datasets()
    view.click("Yes, delete it")
    assert "There is no dataset yet" in view.text and not kgexplain.list_datasets()
    assert not kgexplain.list_runs()


def test_a_public_dataset_is_fetched_or_the_failure_is_explained(start_dashboard, demo_copy, tmp_path):
    (site := tmp_path / "site").mkdir()
    content = b"user,item\na,x\na,y\nb,x\n"
    with serving(site) as address:
        files = {f"{address}/rows.csv": hashlib.sha256(content).hexdigest()}
        script = f"""from dataclasses import replace
from kgexplain.data.sources.fetch import SOURCES
tables = lambda folder: dict(interactions=folder / "rows.csv")
SOURCES["lastfm"] = replace(SOURCES["lastfm"], files={files}, tables=tables)"""
        (tmp_path / "sitecustomize.py").write_text(script)  # for the job's process too
        dashboard = start_dashboard(env={"no_proxy": "127.0.0.1", "PYTHONPATH": f"{tmp_path}:{CHECKOUT}"})
        view = dashboard.open("data")
        view.tab("Public datasets")
        assert "HetRec" in view.text and "Terms:" in view.text
        view.page.get_by_role("button", name="Download lastfm").click()
        view.until("answered 404")
        (site / "rows.csv").write_bytes(content)
        view.page.get_by_role("button", name="Download lastfm").click()
        view.until("is imported")
    assert kgexplain.dataset_info("lastfm").counts["interactions"] == 3


def test_read_only_browses_but_offers_no_change(start_dashboard, demo_copy):
    view = start_dashboard(read_only=True).open("data")
    assert "Users per item" in view.text
    assert "Import your files" not in view.text and "Delete" not in view.text
