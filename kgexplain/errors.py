"""Errors whose message is written for the user."""


class KgexplainError(Exception):
    """A problem the user can mend. The command line and the dashboard show it without a traceback."""


class NotFoundError(KgexplainError, LookupError):
    """An unknown dataset, run, user or item."""


class UnsupportedError(KgexplainError):
    """A question that this model cannot answer, such as what-if for MKR."""


class TrainingError(KgexplainError):
    """Training diverged, learned nothing, or would not fit in memory."""
