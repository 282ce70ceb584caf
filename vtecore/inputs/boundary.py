"""What a public function shows when it refuses: one sentence, and none of our frames."""

from collections.abc import Callable
from functools import wraps

from vtecore.inputs.refusal import Option, Refusal
from vtecore.limits import PastLimit


def refusing[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Word the core's limits, and cut a refusal's traceback. Any other error keeps its own."""

    @wraps(function)
    def public(*arguments: P.args, **options: P.kwargs) -> R:
        try:
            return function(*arguments, **options)
        except PastLimit as limit:
            refusal = _worded(limit, function.__name__)
        except Refusal as error:
            refusal = error.with_traceback(None)
        raise refusal from None

    return public


def _worded(limit: PastLimit, function: str) -> Refusal:
    found, most = limit.found, limit.most
    default = {"vte": "debiased", "cvte": "debiased", "ame": "adaptive"}.get(function)
    subject = Option("method", "paper") if default else function
    instead = t"the default, {Option('method', default)}" if default else "vte or ame"
    if limit.quantity == "operations":
        return Refusal(
            t"{subject} would take {found:.1e} operations on these data; its limit is {most:.0e}.",
            t"Standardise the columns, lower {Option('n_boot')}, or use {instead}.",
        )
    size = (
        f"at most {most:,} rows; these data have {found:,}"
        if limit.quantity == "rows"
        else f"a kernel matrix of rank at most {most:,} at this size; these data need more"
    )
    return Refusal(t"{subject} takes {size}.", t"Use a random subset of the rows, or {instead}.")
