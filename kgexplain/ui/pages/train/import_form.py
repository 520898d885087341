"""Another system's lists or vectors, uploaded to become a run."""

import tempfile
from pathlib import Path

import streamlit as st

from kgexplain import workspace
from kgexplain.api import background
from kgexplain.errors import KgexplainError
from kgexplain.jobs import queue
from kgexplain.jobs.queue import Job
from kgexplain.runs import store as run_store
from kgexplain.ui.components import controls, job_panel, selection
from kgexplain.ui.components.text import md
from kgexplain.ui.pages.data.uploads import safe_name
from kgexplain.ui.runtime import frame, navigation, url

_FILES = {
    "Ranked lists": {"lists": "Lists: user, item, and rank or score"},
    "Vectors": {"user_vectors": "User vectors: an id, then numbers", "item_vectors": "Item vectors"},
}


def render() -> None:
    left, right = st.columns([2, 3], gap="large")
    with left, frame.guarded():
        _form()
    with right:
        jobs = {job.id: job for job in queue.list_jobs() if job.kind == "import-model"}
        if job := jobs.get(url.get("job") or "", next(iter(jobs.values()), None)):
            job_panel.watch(job, _job)
        else:
            st.info(
                "Explain a model that was trained elsewhere. Its lists stay as they are, and a stand-in that "
                "imitates it gives the reasons. Vectors give a truer stand-in than lists, and long lists a "
                "truer one than short: export 100 items a user if you can.",
                icon=":material/info:",
            )


def _form() -> None:
    first, second = st.columns(2)
    with first:
        dataset = selection.choose_dataset()
    with second:
        suggested = run_store.free_name(run_store.default_name(dataset, "imported"))
        name = controls.text("Run name", "name", placeholder=suggested).strip()
    wanted = _FILES[controls.select("What you have", "files", list(_FILES))]
    files = {role: st.file_uploader(label, key=f"train.{role}") for role, label in wanted.items()}
    if not st.button("Import", type="primary", icon=":material/upload:", disabled=not all(files.values())):
        return
    workspace.check_writable("checkpoints")
    checkpoints, paths = workspace.folder("checkpoints"), {}
    try:
        with tempfile.TemporaryDirectory(
            prefix=workspace.draft_in(checkpoints).name, dir=checkpoints
        ) as folder:
            for role, file in files.items():
                assert file is not None
                paths[role] = Path(tempfile.mkdtemp(dir=folder)) / safe_name(file.name)
                paths[role].write_bytes(file.getbuffer())
            url.put(job=background.start_importing_model(dataset, name or None, paths).id)
    except OSError as error:
        raise KgexplainError(f"Could not store the upload: {error.strerror}.") from error


def _job(job: Job) -> None:
    st.caption(md(f"{job.name}, on {job.arguments['dataset']}"))
    job_panel.status(job)
    if job.made and st.button("Explain this run", type="primary"):
        navigation.jump("explain", dataset=job.arguments["dataset"], run=job.name)
