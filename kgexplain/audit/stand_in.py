"""Does the stand-in reproduce the model, and do the history items that it names move the real scores?"""

from typing import Any

from kgexplain.audit.faithfulness import faithfulness, sample_cases
from kgexplain.audit.finding import Finding, not_applicable
from kgexplain.runs.outside import Outside
from kgexplain.runs.record import TrainedRun
from kgexplain.runs.store import UNVERIFIED


def stand_in_holds(run: TrainedRun, cases: int) -> Finding:
    """The stand-in ranks the history items, and the real model is asked without them."""
    through = run.without_rules.through_stand_in
    fidelity = through.fit_stand_in()
    evidence: dict[str, Any] = {"fidelity": fidelity.to_dict()}
    holds, tested = not fidelity.poor, "The model cannot be asked about another history, so that is all."
    if through.can("what_if") and (sampled := sample_cases(through.model, cases)):
        found = faithfulness(through.model, sampled)
        holds, evidence = holds and bool(found["holds"]), evidence | found["evidence"]
        tested = f"The model itself was then asked. {found['verdict']}"
    verdict = f"{fidelity.sentence} {tested}"
    return Finding(
        question="Can the stand-in's reasons be believed?", holds=holds, verdict=verdict, evidence=evidence
    )


def imported_checks(run: TrainedRun, read: Outside) -> dict[str, Finding]:
    """All that can be checked of a model that can be neither asked nor trained again."""
    said = " ".join(read.notes) or "Every row was read, and every id is in the dataset."
    why = "The intents are the stand-in's. The imported model has none that could be tested."
    return {
        "stand_in": stand_in_holds(run, 0),
        "import": Finding(
            question="Was all of the model imported?",
            holds=not any(unknown["count"] for unknown in read.unknown.values()),
            verdict=f"{said} {UNVERIFIED}",
            evidence={"unknown": read.unknown, "notes": read.notes},
        ),
        "intents": not_applicable("Do the intents matter?", why),
        "graph": not_applicable("Does the graph help?", "An imported model cannot be trained again to see."),
    }
