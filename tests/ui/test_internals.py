import re
import sys
from types import SimpleNamespace

from driving import CHECKOUT, PATIENCE

from kgexplain.ui.runtime import internals

INTERNAL = re.compile(
    r"from streamlit(?!\.column_config )|import streamlit\.|\bst\.(_|runtime|config\b|delta_)"
)


def test_one_module_knows_streamlits_internals():
    files = [CHECKOUT / "app.py", *(CHECKOUT / "kgexplain").rglob("*.py")]
    assert [file.name for file in files if INTERNAL.search(file.read_text())] == ["internals.py"]


def test_an_upload_is_released_and_a_change_in_streamlit_is_survived(monkeypatch):
    from streamlit.runtime import scriptrunner
    from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
    from streamlit.runtime.uploaded_file_manager import UploadedFileRec

    manager = MemoryUploadedFileManager("/upload")
    for name in "ab":
        manager.add_file("session", UploadedFileRec(name, name, "text/csv", b"1"))
    context = SimpleNamespace(uploaded_file_mgr=manager, session_id="session")
    monkeypatch.setattr(scriptrunner, "get_script_run_ctx", lambda: context)
    internals.release_upload("a")

    monkeypatch.setattr(manager, "remove_file", lambda only_one_argument: None)
    internals.release_upload("b")
    del context.uploaded_file_mgr
    internals.release_upload("b")
    monkeypatch.setitem(sys.modules, scriptrunner.__name__, None)
    internals.release_upload("b")
    assert [file.file_id for file in manager.get_files("session", ["a", "b"])] == ["b"]


def test_a_newer_click_waits_for_an_uninterrupted_block():
    from streamlit.testing.v1 import AppTest

    script = """import streamlit as st
from kgexplain.ui.runtime import internals
steps = st.session_state.steps = []
with internals.uninterrupted():
    internals._context().script_requests.request_stop()
    st.session_state.steps.append("within")
    st.text("drawn")
    steps.append("at its end")
st.session_state.steps.append("after")"""
    assert AppTest.from_string(script).run(timeout=PATIENCE).session_state.steps == ["within", "at its end"]


def test_back_works_without_the_internals(start_dashboard, demo_copy):
    script = """from kgexplain import cli
from kgexplain.ui.runtime import internals
internals._context = object
cli.main()"""
    view = start_dashboard(command=[sys.executable, "-c", script]).open("train")
    view.choose("Model", "mkr")
    view.choose("Model", "ease")
    view.back()
    assert view.picker("Model").input_value() == view.query["model"] == "mkr"
    view.go("Studies")
    view.go("Train")
    assert view.picker("Model").input_value() == "mkr"


def test_the_chart_code_loads_before_any_chart_is_shown(start_dashboard, demo_copy):
    page = start_dashboard().open("train").page
    loaded = "file => /PlotlyChart/.test(file.name) && file.responseStatus == 200"
    page.wait_for_function(f"performance.getEntriesByType('resource').some({loaded})")
    assert page.get_by_test_id("stPlotlyChart").count() == 0
