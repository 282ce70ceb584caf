"""Which functions of the controls to adjust for, and which of the instruments to use.

One search serves both. Its candidates are the variables' squares and products, then each one's
bends, then products of all those, round after round. A candidate is admitted if it predicts one of
the targets beyond chance. A true term passes once there are enough rows, so the span grows with
the data.
"""

import numpy as np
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
# Whole numbers are read as codes if an effect for each beats a trend at this level, and if the
# average one meets this many values of the instruments.
CODES_LEVEL, REPEATS = 0.05, 1.5


class Search:
    """A span that grows by the candidates that predict any of the `targets`.

    `mistakes` is the number of useless bends that it may expect to admit; the same for products.
    """

    def __init__(self, span: Span, targets: Floats, mistakes: float) -> None:
        self.span, self.unexplained = span, span.residual(targets)
        self.room = min(MAX_FUNCTIONS, span.spare // ROWS_A_FUNCTION)
        self._for_bends = self._for_products = mistakes / targets.shape[1]

    def grow(self, variables: Floats, *partners: Floats) -> Span:
        """Offer functions of the `variables`, and their products with the `partners`."""
        if not variables.size:
            return self.span
        found = [variables, self._offer_products(variables, *partners)]
        curved = [x for x in variables.T if np.any((x > x.min()) & (x < x.max()))]
        parents = side_by_side(*found, *(self._offer_bends(x, len(curved)) for x in curved))
        latest = self._offer_products(parents, *partners)
        while latest.size:
            latest = self._offer_products(side_by_side(parents, latest), *partners)
        return self.span

    def _offer_bends(self, x: Floats, variables: int) -> Floats:
        """Returns the bends to be multiplied: those admitted, and this variable's seeds."""
        spline = Spline(x, self.span.shares)
        bends = spline.bends()
        # The shares 1/2, 1/6, 1/12, … of the mistakes favour the smoothest.
        order = np.arange(1, bends.shape[1] + 1)
        levels = self._for_bends / variables / (order * (order + 1))
        sums = bends.T @ (spline.design.T @ (self.span.root[:, None] * self.unexplained))
        tried = self._shortlist(sums, levels)
        admitted = tried[self._admit(spline.design @ bends[:, tried], levels[tried])]
        seeds = order[: min(SEEDS // variables, SEEDS_EACH)] - 1
        return np.asarray(spline.design @ bends[:, np.union1d(admitted, seeds)])

    def _offer_products(self, terms: Floats, *partners: Floats) -> Floats:
        """Returns the products admitted. Each round may make half the mistakes of the last."""
        self._for_products /= 2
        factors, root = side_by_side(terms, *partners), self.span.root[:, None]
        left, right = np.triu_indices(terms.shape[1], m=factors.shape[1])
        lengths = np.sqrt(((root * terms) ** 2).T @ factors**2)[left, right].clip(min=NEGLIGIBLE)
        sums = [
            ((terms * r[:, None]).T @ factors)[left, right] for r in (root * self.unexplained).T
        ]
        levels = np.full(len(left), self._for_products / len(left))
        tried = self._shortlist((sums / lengths).T, levels)
        products = terms[:, left[tried]] * factors[:, right[tried]] / lengths[tried]
        return np.asarray(products[:, self._admit(products, levels[tried])])

    def _merit(self, slopes: Floats, levels: Floats) -> Floats:
        """For each candidate of length 1, its largest classical t² over the critical value."""
        noise = np.einsum("ij,ij->j", self.unexplained, self.unexplained).clip(min=NEGLIGIBLE)
        return np.asarray((slopes**2 / noise).max(axis=1) * self.span.spare / chdtri(1, levels))

    def _shortlist(self, slopes: Floats, levels: Floats) -> Ints:
        merit = self._merit(slopes, levels)
        best = np.argsort(-merit)[:SHORTLIST]
        return best[merit[best] > PROMISING]

    def _admit(self, candidates: Floats, levels: Floats) -> Ints:
        """Admit, best first, those that pass a test robust to uneven noise and to clusters."""
        span, admitted = self.span, []
        columns = span.residual(np.multiply(candidates, span.root[:, None], order="F"))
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
        return np.array(admitted, dtype=np.intp)


def as_codes(x: Floats, span: Span, unexplained: Floats, instruments: Floats) -> Ints | None:
    """The control `x` as codes, if it is whole numbers whose values predict `unexplained`.

    A control that all but fixes the instruments stays an amount: as codes it would leave none.
    """
    if np.any(x != np.round(x)) or np.ptp(x) < 2:
        return None
    values, codes = np.unique(x, return_inverse=True)
    extra = len(values) - 2
    if not 0 < extra < span.spare:
        return None
    between = np.square(span.indicators(codes).T @ unexplained).sum(axis=0)
    within = (np.square(unexplained).sum(axis=0) - between).clip(min=NEGLIGIBLE)
    ratio = np.max(between / within) * (span.spare - extra) / extra
    if fdtrc(extra, span.spare - extra, ratio) >= CODES_LEVEL:
        return None
    # An arbitrary mix of columns differs wherever any of them does.
    columns = side_by_side(codes / len(values), instruments)
    pairs = np.unique((columns * np.random.default_rng(0).random(columns.shape[1])).sum(axis=1))
    return codes if len(pairs) >= REPEATS * len(values) else None
