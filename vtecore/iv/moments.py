"""The instruments' moments with the model's columns, their noise, and the instruments' strength.

Ψ is turned so that its first d columns are the fitted first stages. With K > d columns, each of
those has fitted a little of every unit's own error, which would pull the slopes towards least
squares. That part is taken out again, as in Nagar's estimator and the jackknife.
"""

import numpy as np
from scipy.linalg import eigh

from vtecore.arrays import NEGLIGIBLE, Floats, cluster_sums
from vtecore.iv.frame import Frame


class Moments:
    """`values` = Ψ'(lines, B-splines, Y), with a row for each function of the instruments."""

    def __init__(self, frame: Frame) -> None:
        self._span = span = frame.exogenous
        d, lines = frame.d, span.root[:, None] * frame.lines
        basis = frame.instruments
        if basis.shape[1] < d:  # the controls explain the instruments, and zeros stand in for them
            basis = np.pad(basis, ((0, 0), (0, d - basis.shape[1])))
        turn, triangle = np.linalg.qr(basis.T @ lines, mode="complete")
        self.instruments: Floats = (turn.T @ basis.T).T
        self._inflation = span.inflation(self.instruments[:, 0])
        self.missed = span.residual(lines)  # v, the first stages' errors

        spare, own = self.instruments[:, d:], np.empty_like(lines)
        for j, v in enumerate(self.missed.T):
            sums = cluster_sums(spare * (self._inflation**2 * v)[:, None], span.clusters)
            own[:, j] = np.einsum("ij,ij->i", spare, span.to_rows(sums))
        self._own = span.residual(own) @ np.linalg.pinv(triangle[:d])
        self.instruments[:, :d] -= self._own
        self.values = frame.moments(self.instruments)

        # The t statistic of the mix of lines that the instruments predict worst.
        signal = triangle[:d].T @ self.values[:d, :d]
        mix = eigh(signal, self.missed.T @ self.missed + NEGLIGIBLE * np.eye(d))[1][:, 0]
        noise = np.linalg.norm(self.scores(self.missed @ mix)[:, :d] @ triangle[:d] @ mix)
        self.strength = float(max(mix @ signal @ mix, 0) / max(noise, NEGLIGIBLE))

    def scores(self, errors: Floats, *others: Floats) -> Floats:
        """Each unit's share in the moments of `errors`, then in the sums of any `others`.

        Their sums of products are covariances. A last row holds the spread of the part taken out.
        """
        span, d, count = self._span, self._own.shape[1], self.instruments.shape[1]
        scores = np.zeros((span.units + 1, count + len(others)), order="F")
        errors_as_drawn = self._inflation * errors
        for j, instrument in enumerate(self.instruments.T):
            scores[:-1, j] = cluster_sums(instrument * errors_as_drawn, span.clusters)
        for j, column in enumerate(others, count):
            scores[:-1, j] = cluster_sums(column, span.clusters) / np.sqrt(1 - 1 / span.units)
        scores[-1, :d] = errors @ self._own / np.sqrt(max(count - d, 1))
        return scores
