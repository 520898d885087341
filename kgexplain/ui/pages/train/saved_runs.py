"""The saved runs on the Train page: open one, delete one, or upload one from another machine."""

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
from kgexplain.runs.store import RunInfo
from kgexplain.ui.components import confirm, widgets
from kgexplain.ui.components.settings_form import settings_of
from kgexplain.ui.components.text import md
from kgexplain.ui.runtime import cache, frame, navigation, url
from kgexplain.viz.training_curves import training_curves

_CHOSEN = "train.run"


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
        if not frame.read_only():
            with st.expander("Upload a run from another machine"), frame.guarded():
                _upload()
    if runs:
        with right:
            if st.session_state.get(_CHOSEN) not in runs:
                newest = max(runs.values(), key=lambda info: info.created).name
                st.session_state[_CHOSEN] = url.get("run") if url.get("run") in runs else newest
            _details(runs[st.selectbox("Run", list(runs), key=_CHOSEN)])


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
    rows = pd.DataFrame([vars(info) | info.metrics for info in runs])
    measures = [protocol.measure for protocol in PROTOCOLS.values() if protocol.measure in rows]
    columns = {"name": "Run", "dataset": "Dataset", "model": "Model"} | {
        measure: st.column_config.NumberColumn(measure, format="%.4f") for measure in measures
    }
    # Keyed by its rows, so that a click never comes to mean another run.
    picked = widgets.pick_row(rows, columns, f"train.runs.{hash(tuple(rows['name']))}")
    name = None if picked is None else picked["name"]
    if name not in (None, st.session_state.get("train.clicked")):
        st.session_state[_CHOSEN] = name
    st.session_state["train.clicked"] = name
    st.caption("Click a run to see it. Figures are comparable only within one dataset.")


def _details(info: RunInfo) -> None:
    defaults = {key: field["default"] for key, field in settings_of(info.model).items()}
    changed = ", ".join(f"{key}={value}" for key, value in info.config.items() if value != defaults.get(key))
    st.markdown(
        md(
            f"{info.model} on {info.dataset}, seed {info.seed}, with {changed or 'the default settings'}. "
            f"Trained in {info.seconds:.2f} s on {info.created[:10]}."
        )
    )
    with st.container(horizontal=True):
        if st.button("Explain this run", type="primary"):
            navigation.jump("explain", dataset=info.dataset, run=info.name)
        confirm.delete_button(deleting.delete_run, info.name)
    curves(info.history, info.config, "train.saved_curves")


def _upload() -> None:
    file = st.file_uploader(
        f"A {bundle.SUFFIX} file, which holds a run with its dataset", type=bundle.SUFFIX, key="train.bundle"
    )
    name = st.text_input("Save as", placeholder="The name that it has", key="train.bundle_name").strip()
    if not st.button("Add the run", disabled=file is None) or file is None:
        return
    workspace.check_writable("checkpoints")
    checkpoints = workspace.folder("checkpoints")
    try:
        with tempfile.TemporaryDirectory(
            prefix=workspace.draft_in(checkpoints).name, dir=checkpoints
        ) as folder:
            path = Path(folder) / f"upload{bundle.SUFFIX}"
            path.write_bytes(file.getbuffer())
            st.session_state[_CHOSEN] = bundle.import_run(path, name or None).name
    except OSError as error:
        raise KgexplainError(f"Could not store the upload: {error.strerror}.") from error
    except KgexplainError as error:  # the visitor knows the file by its own name
        raise KgexplainError(error.message.replace(str(path), file.name), *error.hints) from error
    st.rerun()
