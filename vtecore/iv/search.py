"""Which functions of the controls to adjust for, and which of the instruments to use.

One search serves both. Its candidates are the variables' squares and products, then each one's
bends and, for a control, its steps, then products of all those, round after round. A candidate is
admitted if it predicts one of the targets beyond chance. A true term passes once there are enough
rows, so the span grows with the data.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtri, fdtrc, stdtrit

from vtecore.arrays import NEGLIGIBLE, Floats, Ints, cluster_sums, side_by_side
from vtecore.iv.basis import Spline
from vtecore.iv.span import Span

# A search adds at most this many functions, and at most one for this many spare rows.
MAX_FUNCTIONS, ROWS_A_FUNCTION = 100, 10
# Leading bends enter products even if not admitted: so many in all, and so many of one variable.
SEEDS, SEEDS_EACH = 30, 6
# The classical t² is cheap but rough. A candidate gets the robust test if that reaches this share
# of the critical value, and at most so many of a family do.
PROMISING, SHORTLIST = 0.5, 30
# A large sample is searched in runs of this many rows, so that small groups stay together.
RUN = 64
# Whole numbers are read as codes if an effect for each value beats a trend at this level.
CODES_LEVEL = 0.05
# The chance that a search admits a step where nothing jumps is at most this.
STEPS_LEVEL = 0.05


class Term(NamedTuple):
    """A function's values on the rows searched, and a way to get them on all the rows."""

    values: Floats
    everywhere: Callable[[], Floats]

    def times(self, other: Term, scale: float) -> Term:
        """The product of the two, multiplied by `scale`."""
        values = scale * self.values * other.values
        return Term(values, lambda: scale * self.everywhere() * other.everywhere())

    def step(self, threshold: float, share: float) -> Term:
        """Whether the function is at most `threshold`, as on this `share` of rows, standardised."""

        def of(values: Floats) -> Floats:
            return np.asarray(((values <= threshold) - share) / np.sqrt(share * (1 - share)))

        return Term(of(self.values), lambda: of(self.everywhere()))


class Search:
    """Grows a span by the candidates that predict any of the `targets`, on about `most` rows.

    `mistakes` is the number of useless bends that it may expect to admit; the same for products.
    """

    def __init__(self, span: Span, targets: Floats, mistakes: float, most: int) -> None:
        self._whole, self._rows = span, np.arange(len(targets))
        if len(targets) > most:
            finest = max(span.factors, key=np.max, default=0)
            order = np.argsort(2 * finest + targets[:, 0])
            runs = np.arange(len(order)) // RUN
            self._rows = np.sort(order[runs * most % len(order) < most])
            span, targets = span.restricted(self._rows), targets[self._rows]
        self.span, self.unexplained = span, span.residual(targets)
        self.room = min(MAX_FUNCTIONS, span.spare // ROWS_A_FUNCTION)
        self._for_bends = self._for_products = mistakes / targets.shape[1]
        self._admitted: list[Term] = []

    def grow(self, variables: Floats, partners: Floats, *, jumps: bool = False) -> Span:
        """Offer functions of the `variables`, smooth but for any `jumps`, and their products."""
        lines, others = ([Term(x[self._rows], x.view) for x in m.T] for m in (variables, partners))
        curved = [x for x in lines if len(np.unique(x.values)) > 2]
        parents = lines + self._offer_products(lines, others)
        parents += [*self._offer_bends(x, len(curved)) for x in curved]
        if jumps:
            parents += [*self._offer_steps(x, len(curved)) for x in curved]
        latest: list[Term] = []
        while latest := self._offer_products(parents + latest, others):
            pass
        if len(self._rows) == len(variables):
            return self.span
        columns = np.empty((len(variables), len(self._admitted)), order="F")
        for column in columns.T:
            column[:] = self._whole.root * self._admitted.pop().everywhere()
        columns = self._whole.residual(columns)
        return self._whole.including(columns)

    def _offer_bends(self, x: Term, variables: int) -> list[Term]:
        """Returns the bends to be multiplied: those admitted, and this variable's seeds."""
        spline = Spline(x.values, self.span.shares)
        bends = spline.bends()

        @cache
        def design() -> csr_array:
            return spline.at(x.everywhere().clip(x.values.min(), x.values.max()))

        def bend(j: int) -> Term:
            return Term(spline.design @ bends[:, j], lambda: design() @ bends[:, j])

        # The shares 1/2, 1/6, 1/12, … of the mistakes favour the smoothest.
        order = np.arange(1, bends.shape[1] + 1)
        levels = self._for_bends / variables / (order * (order + 1))
        sums = bends.T @ (spline.design.T @ (self.span.root[:, None] * self.unexplained))
        tried = self._shortlist(sums, levels)
        admitted = tried[self._admit([bend(j) for j in tried], levels[tried])]
        seeds = order[: min(SEEDS // variables, SEEDS_EACH)] - 1
        return [bend(j) for j in np.union1d(admitted, seeds)]

    def _offer_steps(self, x: Term, variables: int) -> Iterator[Term]:
        """Yields the steps admitted. Running sums give the classical test of every threshold."""
        order = np.argsort(x.values)
        cuts = np.flatnonzero(np.diff(x.values[order]))
        tests = self.unexplained.shape[1] * variables * len(cuts)
        level, root = np.array([STEPS_LEVEL / tests]), self.span.root
        below = np.cumsum(self.span.shares[order])[cuts]

        def running(column: Floats) -> Floats:
            return np.cumsum((root * column)[order])[cuts]

        # What the span's columns leave of each step's squared length. Effects are left to `_admit`.
        left, columns = below.copy(), self.span.basis
        while True:
            left -= sum(running(column) ** 2 for column in columns.T)
            lengths = np.sqrt(np.where(left > NEGLIGIBLE, left, np.inf))
            slopes = np.transpose([running(target) / lengths for target in self.unexplained.T])
            best = self._merit(slopes, level).argmax()
            step = x.step(x.values[order[cuts[best]]], below[best])
            if not self._admit([step], level).size:
                return
            columns = self.span.basis[:, -1:]
            yield step

    def _offer_products(self, terms: list[Term], partners: list[Term]) -> list[Term]:
        """Returns the products admitted. Each round may make half the mistakes of the last."""
        if not terms:
            return []
        self._for_products /= 2
        both, root = terms + partners, self.span.root[:, None]
        factors = side_by_side(*(term.values for term in both))
        left, right = np.triu_indices(len(terms), m=len(both))

        def sums(values: Floats, weights: Floats) -> Floats:
            return np.asarray(
                ((values[:, : len(terms)] * weights[:, None]).T @ values)[left, right]
            )

        scales = sums(factors**2, self.span.shares).clip(min=NEGLIGIBLE**2) ** -0.5
        slopes = np.transpose([scales * sums(factors, r) for r in (root * self.unexplained).T])
        levels = np.full(len(left), self._for_products / len(left))
        tried = self._shortlist(slopes, levels)
        products = [both[left[j]].times(both[right[j]], scales[j]) for j in tried]
        return [products[j] for j in self._admit(products, levels[tried])]

    def _merit(self, slopes: Floats, levels: Floats) -> Floats:
        """For each candidate of length 1, its largest classical t² over the critical value."""
        noise = np.einsum("ij,ij->j", self.unexplained, self.unexplained).clip(min=NEGLIGIBLE)
        return np.asarray((slopes**2 / noise).max(axis=1) * self.span.spare / chdtri(1, levels))

    def _shortlist(self, slopes: Floats, levels: Floats) -> Ints:
        merit = self._merit(slopes, levels)
        best = np.argsort(-merit)[:SHORTLIST]
        return best[merit[best] > PROMISING]

    def _admit(self, candidates: list[Term], levels: Floats) -> Ints:
        """Admit, best first, those that pass a test robust to uneven noise and to clusters."""
        span, admitted = self.span, []
        if not candidates:
            return np.empty(0, dtype=np.intp)
        columns = span.residual(side_by_side(*(span.root * term.values for term in candidates)))
        gram, cross = columns.T @ columns, columns.T @ self.unexplained
        # Column j of `columns @ mix` is what the admitted candidates leave of candidate j.
        mix, untried = np.eye(len(levels)), np.ones(len(levels), dtype=bool)
        while self.room and (untried := untried & (gram.diagonal() > NEGLIGIBLE)).any():
            lengths = np.sqrt(np.where(untried, gram.diagonal(), np.inf))
            merit = self._merit(cross / lengths[:, None], levels)
            if merit[best := int(merit.argmax())] < PROMISING:
                break
            untried[best] = False
            weights, slopes, overlap = (m[best] / lengths[best] for m in (mix.T, cross, gram))
            column = columns @ weights
            left = self.unexplained - np.outer(slopes, column).T
            scores = cluster_sums(left * column[:, None], span.clusters)
            noise = np.einsum("ij,ij->j", scores, scores).clip(min=NEGLIGIBLE**2)
            df = span.degrees_of_freedom(column)
            if np.max(slopes**2 / noise) > stdtrit(df, levels[best] / 2) ** 2:
                gram, cross = gram - np.outer(overlap, overlap), cross - np.outer(overlap, slopes)
                mix -= np.outer(weights, overlap)
                self.unexplained, self.room = left, self.room - 1
                admitted.append(best)
        if admitted:
            self.span = span.including(columns[:, admitted])
            self._admitted += [candidates[j] for j in admitted]
        return np.array(admitted, dtype=np.intp)


def as_codes(x: Floats, span: Span, unexplained: Floats) -> Ints | None:
    """The control `x` as codes, if it is whole numbers whose values predict `unexplained`."""
    if np.any(x != np.round(x)) or np.ptp(x) < 2:
        return None
    values, codes = np.unique(x, return_inverse=True)
    extra = len(values) - 2
    if not 0 < extra < span.spare:
        return None
    between = np.square(span.indicators(codes).T @ unexplained).sum(axis=0)
    within = (np.square(unexplained).sum(axis=0) - between).clip(min=NEGLIGIBLE)
    ratio = np.max(between / within) * (span.spare - extra) / extra
    return codes if fdtrc(extra, span.spare - extra, ratio) < CODES_LEVEL else None


def values_met(codes: Ints, instruments: Floats) -> float:
    """How many different rows of the instruments the average code occurs with."""
    levels = int(codes.max()) + 1
    # An arbitrary mix of columns differs wherever any of them does.
    columns = side_by_side(codes / levels, instruments)
    mixed = (columns * np.random.default_rng(0).random(columns.shape[1])).sum(axis=1)
    return len(np.unique(mixed)) / levels
