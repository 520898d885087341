"""The `kgexplain` command. Commands import what they need when they run, so that it starts quickly."""

import io
import signal
import sys

import typer

from kgexplain.cli import analysis, data, explaining, jobs, study, training, workspace
from kgexplain.cli.app import dashboard
from kgexplain.cli.output import notice
from kgexplain.errors import Hint, KgexplainError
from kgexplain.workspace import folder, sweep

app = typer.Typer(
    help="Why was this item recommended? Train knowledge-graph recommenders and explain them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("app")(dashboard)
app.command("import")(data.import_)
app.command("info")(data.info)
app.command("fetch")(data.fetch)
app.command("train")(training.train)
app.command("import-model")(training.import_model)
app.command("evaluate")(training.evaluate)
app.command("recommend")(explaining.recommend)
app.command("explain")(explaining.explain)
app.command("why-not")(explaining.why_not)
app.command("intents")(explaining.intents)
app.command("audit")(training.audit)
app.command("compare")(analysis.compare)
app.command("changes")(analysis.changes)
app.command("audience")(analysis.audience)
app.command("segments")(analysis.segments)
app.command("report")(analysis.report)
app.command("export-run")(analysis.export_run)
app.command("import-run")(analysis.import_run)
app.add_typer(study.app, name="study")
app.add_typer(jobs.app, name="jobs")
app.command("list")(workspace.list_)
app.command("delete")(workspace.delete)


def main() -> None:
    for stream in sys.stdout, sys.stderr:  # redirected on Windows, they use a code page that has no α
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that drafts are removed
    sweep(*map(folder, ("datasets", "checkpoints", "studies")))
    try:
        app()
    except KgexplainError as error:
        notice(f"Error: {error.worded(Hint.as_flag)}")
        sys.exit(2)
