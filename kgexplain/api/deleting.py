"""Deleting a dataset, a run or a study, with all that depends on it. Nothing here loads a model."""

from contextlib import ExitStack
from dataclasses import dataclass, field

from kgexplain.api.checking import checked
from kgexplain.data import store
from kgexplain.jobs import queue
from kgexplain.jobs.queue import Job
from kgexplain.runs import store as run_store
from kgexplain.training.studies import store as study_store


@dataclass(frozen=True)
class Deletion:
    """What a deletion removed, or would remove."""

    datasets: list[str] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)
    studies: list[str] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)  # stopped if they run, and forgotten

    def __str__(self) -> str:
        """Such as "the dataset 'shop', the runs 'a', 'b' and the running job on the run 'c'"."""
        kinds = ("dataset", "datasets", self.datasets), ("run", "runs", self.runs)
        parts = [
            f"the {many if names[1:] else one} {', '.join(map(repr, names))}"
            for one, many, names in [*kinds, ("study", "studies", self.studies)]
            if names
        ] + [f"the running job on {job.subject}" for job in self.jobs if job.state == "running"]
        return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


@checked
def delete_dataset(name: str, *, dry_run: bool = False) -> Deletion:
    """Delete every version of a dataset, with its runs, studies and jobs. `dry_run` only lists them."""
    if name not in store.dataset_names():
        store.dataset_info(name)  # says which there are
    studies = [found.study.name for found in study_store.list_studies() if found.study.dataset == name]
    jobs = [job for job in queue.list_jobs() if job.arguments.get("dataset") == name]
    return _carry_out(Deletion([name], run_store.runs_of(name), studies, jobs), dry_run)


@checked
def delete_run(name: str, *, dry_run: bool = False) -> Deletion:
    """Delete a run, and stop the jobs that read it."""
    if name not in run_store.run_names():
        run_store.run_info(name)
    jobs = [
        job
        for job in queue.list_jobs()
        if (job.kind, job.name) == ("audit", name) or name in job.arguments.get("runs", ())
    ]
    return _carry_out(Deletion(runs=[name], jobs=jobs), dry_run)


@checked
def delete_study(name: str, *, dry_run: bool = False) -> Deletion:
    """Delete a study, and stop its jobs. Runs that were kept from it stay."""
    if name not in study_store.study_names():
        study_store.load_study(name)
    jobs = [
        job
        for job in queue.list_jobs()
        if (job.kind, job.name) == ("study", name) or job.arguments.get("study") == name
    ]
    return _carry_out(Deletion(studies=[name], jobs=jobs), dry_run)


def _carry_out(deletion: Deletion, dry_run: bool) -> Deletion:
    if dry_run:
        return deletion
    with queue.control(), run_store.changing(), ExitStack() as writers:
        for job in deletion.jobs:
            queue.cancel_job(job.id)
        for study in deletion.studies:  # one that a command is running refuses here, before anything is lost
            writers.enter_context(study_store.only_writer(study))
        for job in deletion.jobs:
            queue.remove_job(job.id)
        for study in deletion.studies:
            study_store.study_path(study).unlink(missing_ok=True)
        # A run may have been saved since the list was made.
        for run in {*deletion.runs, *(run for name in deletion.datasets for run in run_store.runs_of(name))}:
            run_store.delete_run(run)
        for dataset in deletion.datasets:
            store.delete_dataset(dataset)
        in_use = tuple(info.fingerprint for info in run_store.list_runs())
        for lists in run_store.baselines_folder().glob("[!.]*"):
            if not lists.name.startswith(in_use):
                lists.unlink()
    return deletion
