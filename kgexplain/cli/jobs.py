"""`kgexplain jobs`: the work that runs in the background."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from kgexplain.cli.output import Json, emit

if TYPE_CHECKING:
    from kgexplain.jobs.queue import Job

app = typer.Typer()

JobId = Annotated[str, typer.Argument(metavar="JOB", help="A job's id, as listed.")]


@app.callback(invoke_without_command=True)
def list_(context: typer.Context, as_json: Json = False) -> None:
    """List the background jobs, or cancel, resume or remove one."""
    from kgexplain.jobs.queue import list_jobs

    if context.invoked_subcommand is None:
        found = list_jobs()
        emit([asdict(job) for job in found], as_json, "\n".join(map(_line, found)) or "There are no jobs.")


@app.command()
def cancel(id_: JobId, as_json: Json = False) -> None:
    """Stop a job. It can be resumed."""
    from kgexplain.jobs.queue import cancel_job

    job = cancel_job(id_)
    emit(asdict(job), as_json, _line(job))


@app.command()
def resume(id_: JobId, as_json: Json = False) -> None:
    """Carry on with a job that crashed or was cancelled, in the background."""
    from kgexplain.jobs.queue import resume_job

    job = resume_job(id_)
    emit(asdict(job), as_json, _line(job))


@app.command()
def remove(id_: JobId, as_json: Json = False) -> None:
    """Forget a job. What it made stays."""
    from kgexplain.jobs.queue import remove_job

    remove_job(id_)
    emit({"removed": id_}, as_json, f"Removed the job {id_}.")


@app.command(hidden=True)
def work(id_: JobId) -> None:
    """Be a job's process."""
    from kgexplain.api import worker as job_worker

    job_worker.work(id_)


def _line(job: "Job") -> str:
    asked = " ({model} on {dataset}, seed {seed})".format(**job.arguments) if job.kind == "train" else ""
    return f"{job.id}  {job.state:<11}  {job.subject.removeprefix('the ')}{asked}: {job.message}"
