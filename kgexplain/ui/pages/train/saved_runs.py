"""The saved runs on the Train page: open one, delete one, or move one between machines."""

import io
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from kgexplain import workspace
from kgexplain.api import deleting
from kgexplain.errors import KgexplainError
from kgexplain.evaluation.protocols import PROTOCOLS
from kgexplain.runs import bundle
from kgexplain.runs.store import UNVERIFIED, RunInfo
from kgexplain.ui.components import confirm, controls, settings_form, tables, widgets
from kgexplain.ui.components.text import md
from kgexplain.ui.runtime import cache, frame, internals, navigation, url
from kgexplain.viz.training_curves import training_curves

_UPLOADS, _ADDED = "train.uploads", "train.added"


def render() -> None:
    runs = {info.name: info for info in sorted(cache.runs(), key=lambda info: (info.dataset, info.name))}
    left, right = st.columns(2, gap="large")
    with left:
        if runs:
            _table(list(runs.values()))
        else:
            st.info("No run has been saved yet.", icon=":material/info:")
        for name, why in cache.broken_runs().items():
            with st.container(horizontal=True, vertical_alignment="center"):
                st.warning(md(why), icon=":material/warning:")
                confirm.delete_button(deleting.delete_run, name)
    if runs:
        newest = max(runs.values(), key=lambda info: info.created).name
        with right:
            name = controls.select(
                "Run", "saved", list(runs), url.get("run") if url.get("run") in runs else newest
            )
            _details(runs[name])
    if workspace.may_download():
        with left, st.container(border=True), frame.guarded():
            widgets.heading("Between machines")
            if runs:
                _download(runs[name])
            if not workspace.read_only():
                _upload()


def curves(history: Sequence[Mapping[str, Any]], config: Mapping[str, Any], key: str) -> None:
    """The learning curves of a run or a job, once there is an epoch to show."""
    if any(point["loss"] is not None for point in history):
        figure = training_curves(history, PROTOCOLS[config["protocol"]].measure)
        how = "Training stops once the validation score has stopped rising, and keeps its best epoch."
        if any(trace.name == "finished model" for trace in figure.data):
            how += " The diamond is the finished model, with the terms that are added after the epochs."
        widgets.chart(figure, how, key)
    elif history:
        st.caption("This model is fitted in one step, so it has no curves.")


def _table(runs: list[RunInfo]) -> None:
    rows = pd.DataFrame([vars(info) | info.metrics | {"dataset": _data_of(info)} for info in runs])
    rows["model"] = [info.model if info.verified else "imported, unverified" for info in runs]
    measures = [protocol.measure for protocol in PROTOCOLS.values() if protocol.measure in rows]
    columns = {"name": "Run", "dataset": "Dataset", "model": "Model"} | {
        measure: tables.Column(measure.upper(), ".4f") for measure in measures
    }
    caption = "Click a run to see it. Figures are from the backtest, and compare only within one dataset."
    tables.show(rows, columns, "runs", caption, opens=tables.Opens(["name"], _open), page_size=15)


def _open(name: str) -> None:
    url.put(saved=name)
    st.rerun()


def _data_of(run: RunInfo) -> str:
    current = any(
        (data.name, data.fingerprint) == (run.dataset, run.fingerprint) for data in cache.datasets()
    )
    return run.dataset if current else f"{run.dataset} (earlier version)"


def _details(info: RunInfo) -> None:
    if info.verified:
        asked = settings_form.describe(info.model, _data_of(info), info.seed, info.config)
        st.markdown(md(f"{asked} Trained in {info.seconds:.2f} s on {info.created[:10]}."))
    else:
        st.markdown(md(f"Imported for {_data_of(info)} on {info.created[:10]}. {UNVERIFIED}"))
        st.caption(md(" ".join(info.checks.get("import", {}).get("evidence", {}).get("notes", []))))
    with st.container(horizontal=True):
        if st.button("Explain this run", type="primary"):
            navigation.jump("explain", dataset=info.dataset, run=info.name)
        confirm.delete_button(deleting.delete_run, info.name)
    curves(info.history, info.config, "train.saved_curves")


def _download(info: RunInfo) -> None:
    def content() -> bytes:
        bundle.write_bundle(info.name, file := io.BytesIO())
        return file.getvalue()

    terms = next((data.notes.get("terms") for data in cache.datasets() if data.name == info.dataset), None)
    st.caption(
        f"A {bundle.SUFFIX} file holds a run and its whole dataset, every user's history included."
        + (f" The data's terms: {md(terms)}" if terms else "")
    )
    name, kind = f"{info.name}{bundle.SUFFIX}", "application/octet-stream"
    st.download_button(
        f"Download {md(name)}", content, name, kind, on_click="ignore", icon=":material/download:"
    )


def _upload() -> None:
    key = f"train.bundle.{st.session_state.setdefault(_UPLOADS, 0)}"  # a new one empties the uploader
    file = st.file_uploader("Upload a run from another machine", type=bundle.SUFFIX, key=key)
    if file is None:
        if (added := st.session_state.get(_ADDED)) and added == url.get("saved"):
            st.success(f"Added the run **{md(added)}**, with its dataset.", icon=":material/check_circle:")
        return
    name = st.text_input("Save as", placeholder="The name that it has", key=f"{key}.name").strip()
    if not st.button("Add the run", type="primary"):
        return
    workspace.check_writable("checkpoints")
    checkpoints = workspace.folder("checkpoints")
    try:
        with tempfile.TemporaryDirectory(
            prefix=workspace.draft_in(checkpoints).name, dir=checkpoints
        ) as folder:
            path = Path(folder) / f"upload{bundle.SUFFIX}"
            path.write_bytes(file.getbuffer())
            added = bundle.import_run(path, name or None).name
    except OSError as error:
        raise KgexplainError(f"Could not store the upload: {error.strerror}.") from error
    except KgexplainError as error:  # the visitor knows the file by its own name
        raise KgexplainError(error.message.replace(str(path), file.name), *error.hints) from error
    with internals.uninterrupted():
        st.session_state.update({_ADDED: added, _UPLOADS: st.session_state[_UPLOADS] + 1})
        url.put(saved=added)
    st.rerun()
