"""Studies on disk: `studies/NAME.duckdb`, with the tables `trials` and `study`.

A DuckDB writer would lock readers out, so the file is written anew after each trial and renamed into place.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

import duckdb
from filelock import FileLock, Timeout

from kgexplain import workspace
from kgexplain.data.sql import PORTABLE, connect, first_line, literal
from kgexplain.errors import KgexplainError, NotFoundError
from kgexplain.training.studies.results import StudyResult
from kgexplain.training.studies.study import Outcome, Point, Study

FORMAT = 1


def study_path(name: str) -> Path:
    return workspace.folder("studies") / f"{workspace.check_name(name, 'study')}.duckdb"


def study_names() -> list[str]:
    return sorted(path.stem for path in workspace.folder("studies").glob("[!.]*.duckdb"))


def load_study(name: str) -> StudyResult:
    """A study as far as it has run."""
    path = study_path(name)
    try:
        file = path.stat()
    except OSError:
        others = (
            f"Studies here: {', '.join(names)}." if (names := study_names()) else "None has been run yet."
        )
        raise NotFoundError(f"There is no study {name!r}. {others}") from None
    return _read(path, (file.st_ino, file.st_mtime_ns, file.st_size))


def list_studies() -> list[StudyResult]:
    """The studies that can be read, by name."""
    found = []
    for name in study_names():
        with suppress(KgexplainError):
            found.append(load_study(name))
    return found


def save_study(result: StudyResult) -> None:
    path, plan = study_path(result.study.name), json.dumps(asdict(result.study))
    try:
        with workspace.whole_file(path) as draft, connect(threads=1) as con:
            con.register("finished", result.trials)
            con.execute(f"ATTACH {literal(draft)} AS stored ({PORTABLE}, BLOCK_SIZE 16384)")
            con.execute("BEGIN; CREATE TABLE stored.trials AS FROM finished")
            con.execute(
                "CREATE TABLE stored.study AS SELECT ? AS format, ? AS plan, ?::DOUBLE AS seconds",
                [FORMAT, plan, result.seconds],
            )
            con.execute("COMMIT; CHECKPOINT stored; DETACH stored")
    except duckdb.Error as error:
        raise KgexplainError(f"Could not write {path}: {first_line(error)}.") from error


@contextmanager
def only_writer(name: str) -> Iterator[None]:
    """Keep a second writer out. The system frees the lock when its process dies."""
    workspace.check_writable("studies")
    lock = FileLock(study_path(name).with_name(f".{name}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise KgexplainError(f"The study {name!r} is running. Wait for it, or cancel it first.") from None
    except OSError as error:
        raise KgexplainError(f"Could not write the study {name!r}: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()


@lru_cache(maxsize=128)
def _read(path: Path, _version: tuple[int, ...]) -> StudyResult:
    name = path.stem
    try:
        with connect(threads=1) as con:
            con.execute(f"ATTACH {literal(path)} AS stored (TYPE duckdb, READ_ONLY)")
            con.execute("SET enable_external_access = false")
            ((version, text, seconds),) = con.execute(
                "SELECT format, plan, seconds FROM stored.study"
            ).fetchall()
            if version > FORMAT:
                raise KgexplainError(
                    f"The study {name!r} has format {version}. Upgrade kgexplain to open it."
                )
            rows = con.execute("FROM stored.trials").fetchall()
            columns = [column[0] for column in con.description]
        plan = json.loads(text)
        study = Study(**plan | {"name": name, "points": [Point(**point) for point in plan["points"]]})
        metrics, outcomes = columns[columns.index("validation") + 1 :], {}
        for row in (dict(zip(columns, cells, strict=True)) for cells in rows):
            measured = {metric: row[metric] for metric in metrics if row[metric] is not None} or None
            outcomes[row["key"]] = Outcome(
                row["seconds"], row["validation"], measured, row["epochs"], row["error"]
            )
    except (duckdb.Error, KeyError, TypeError, ValueError) as error:
        raise KgexplainError(
            f"The study {name!r} cannot be read: it is damaged, or kgexplain did not write it. Delete it."
        ) from error
    return StudyResult(study, outcomes, seconds)
