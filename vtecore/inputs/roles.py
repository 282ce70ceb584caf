"""Refuse one variable in two roles."""

from collections.abc import Iterable, Mapping
from itertools import accumulate

import numpy as np

from vtecore.arrays import Floats
from vtecore.inputs.encoding import COPIED, Matrix, correlations
from vtecore.inputs.refusal import Refusal
from vtecore.inputs.table import Table
from vtecore.inputs.wording import quoted

NO_OVERLAP = " It determines the treatment, so there is no overlap."


class RoleCorrelations:
    """The correlations among the columns of several roles, found in one pass over the rows."""

    def __init__(self, matrices: Mapping[str, Matrix]) -> None:
        self._matrices = matrices
        self._all = correlations([matrix.values for matrix in matrices.values()])
        ends = accumulate(len(matrix.names) for matrix in matrices.values())
        self._positions = {
            role: np.arange(end - len(matrix.names), end)
            for (role, matrix), end in zip(matrices.items(), ends, strict=True)
        }

    def among(self, *roles: str) -> Floats:
        """The correlation matrix of these roles' columns, in this order."""
        chosen = np.concatenate([self._positions[role] for role in roles])
        return np.asarray(self._all[np.ix_(chosen, chosen)])

    def refuse_copies(self, role: str, others: Iterable[str]) -> None:
        """Refuse if a column of `role` stands among the other roles, in whatever units."""
        for other in others:
            between = self._all[np.ix_(self._positions[role], self._positions[other])]
            for i, j in np.argwhere(1 - between**2 < COPIED)[:1]:
                raise two_roles(
                    (role, self._matrices[role].sources[i]),
                    (other, self._matrices[other].sources[j]),
                )


def single(table: Table, role: str, values: Floats) -> Matrix:
    """A one-column role as a matrix."""
    names = (table.columns[role][0].name,)
    return Matrix(values[:, None], names, names)


def refuse_reuse(table: Table, values: Mapping[str, Floats]) -> None:
    """Refuse an outcome or treatment that is the other one, or the weights, value for value."""
    roles = dict(values)
    if table.columns["weights"]:
        roles["weights"] = table.numbers("weights")
    for position, role in enumerate(roles):
        for other in list(roles)[:position]:
            if np.array_equal(roles[role], roles[other]):
                raise two_roles(*((r, table.columns[r][0].name) for r in (other, role)))


def two_roles(first: tuple[str, str], second: tuple[str, str]) -> Refusal:
    """The refusal, for two (role, column name) pairs."""
    (role, name), (other, other_name) = first, second
    relation = "is also used as" if name == other_name else f"is a copy of {quoted(name)},"
    consequence = NO_OVERLAP if {role, other} == {"treatment", "covariates"} else ""
    return Refusal(
        f"One variable has two roles: {quoted(other_name)} in {other} {relation} the {role}."
        f"{consequence}",
        "Use it in one role only.",
        column=other_name,
    )


def same_order(first: Floats, second: Floats) -> bool:
    """Whether one is a strictly monotone function of the other, such as its logarithm."""
    # Most pairs fail on their first rows, which spares sorting them whole.
    for rows in (slice(1_000), slice(None)):
        order = np.argsort(first[rows])
        steps, others = (np.sign(np.diff(values[rows][order])) for values in (first, second))
        if not (np.array_equal(steps, others) or np.array_equal(steps, -others)):
            return False
    return True
