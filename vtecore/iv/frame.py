"""A sample made ready for the default estimator: standardised, and free of its controls."""

import numpy as np

from vtecore.arrays import Floats, Ints, location_scale, side_by_side, whitener
from vtecore.iv.basis import Spline
from vtecore.iv.records import InstrumentSample
from vtecore.iv.search import Search, as_codes, values_met
from vtecore.iv.span import Span, nested_effects

# The mistakes that each search may expect. A useless function of the controls costs one row, but
# one of the instruments lets confounding in.
CONTROL_MISTAKES, INSTRUMENT_MISTAKES = 2.0, 0.5
# The rows that each search looks at. A missed function of the controls brings a bias, but one of
# the instruments costs only precision.
CONTROL_ROWS, INSTRUMENT_ROWS = 50_000, 20_000
# A function of the instruments is of use if it predicts a line, or one of this many bends.
TARGET_BENDS = 4
# Codes must meet this many values of the instruments on average, or their effects leave none.
REPEATS = 1.5


class Frame:
    """The model's columns, which are the `lines` (Z, D), the B-splines of Z, and Y.

    `adjusted` spans the controls and their admitted functions. `exogenous` adds `instruments`, Ψ.
    """

    def __init__(self, sample: InstrumentSample) -> None:
        span = Span(sample.weights, sample.clusters, sample.absorbed)
        given = (sample.treatment, sample.endogenous, sample.outcome)
        table = side_by_side(*given, sample.controls, *sample.spanned, sample.instruments)
        self.means, self.scales = location_scale(table, span.shares)
        table -= self.means
        table /= self.scales
        self.d = d = 1 + sample.endogenous.shape[1]
        model, controls, instruments = np.hsplit(table, [d + 1, -sample.instruments.shape[1]])
        self.lines, self.outcome = model[:, :d].copy("F"), model[:, d].copy()
        self.spline = Spline(model[:, 0], span.shares)
        bends = self.spline.design @ self.spline.bends()[:, :TARGET_BENDS]

        self.codes: dict[int, Ints] = {}  # the controls read as codes, by position
        self.fixing: list[int] = []  # those of which the instruments are a function
        self.adjusted = self._adjust(sample, span, controls, instruments, bends[:, :1])
        count, root = self.adjusted.basis.shape[1], span.root[:, None]
        span = self.adjusted.including(self.adjusted.residual(root * instruments))
        self.adjusted.basis = span.basis[:, :count]  # a view, here and below, to save memory
        targets = root * side_by_side(self.lines, bends)
        search = Search(span, targets, INSTRUMENT_MISTAKES, INSTRUMENT_ROWS)
        self.exogenous = search.grow(instruments, controls)
        self.adjusted.basis, self.instruments = np.hsplit(self.exogenous.basis, [count])

    def _adjust(
        self,
        sample: InstrumentSample,
        span: Span,
        controls: Floats,
        instruments: Floats,
        bend: Floats,
    ) -> Span:
        """Add the controls to `span`: their lines, any codes, and what the search admits."""
        d, root = self.d, span.root[:, None]
        # Each stage holds some effects, and what they leave of the controls' lines.
        with_lines = controls[:, : sample.controls.shape[1]]
        self._stages = [(span, span.residual(root * with_lines))]
        span = span.including(self._stages[0][1])
        # What predicts the fitted first stages and the error alike would bias the slopes.
        net = span.residual(root * instruments)
        fitted = instruments @ np.linalg.lstsq(net.T @ net, net.T @ (root * self.lines))[0]
        fitted /= location_scale(fitted, span.shares)[1]
        targets = root * side_by_side(self.lines, self.outcome, fitted, bend)
        unexplained = span.residual(targets)
        # The outcome stands in for the error once straight lines are taken out of it.
        slopes = np.linalg.lstsq(unexplained[:, :d], unexplained[:, d])[0]
        for columns in (targets, unexplained):
            columns[:, d] -= columns[:, :d] @ slopes

        for j, x in enumerate([*sample.controls.T, *sample.spanned]):
            if (codes := as_codes(x, span, unexplained)) is None:
                continue
            if values_met(codes, instruments) >= REPEATS:
                self.codes[j] = codes
            elif span.units >= REPEATS * (codes.max() + 1):
                self.fixing.append(j)
        if self.codes:
            span = Span(sample.weights, sample.clusters, [*sample.absorbed, *self.codes.values()])
            self._stages.append((span, span.residual(root * with_lines)))
            span = span.including(self._stages[1][1])
        mistakes = CONTROL_MISTAKES
        if self.fixing:
            # The instruments are a function of a control, and a search for it would leave none.
            targets, mistakes = targets[:, [d]], mistakes / targets.shape[1]
        search = Search(span, targets, mistakes, CONTROL_ROWS)
        adjusted = search.grow(controls, controls[:, :0], jumps=not self.fixing)
        self.control_functions = span.spare - adjusted.spare
        return adjusted

    def moments(self, instruments: Floats) -> Floats:
        """Each instrument's inner products with the model's columns, a row for each."""
        columns, root = (self.lines, self.spline.design, self.outcome), self.exogenous.root
        rows = [np.hstack([(root * q) @ column for column in columns]) for q in instruments.T]
        return np.reshape(rows, (len(rows), self.d + len(self.spline.line) + 1))

    def remainder(self, parameters: Floats) -> Floats:
        """Y − h(Z) − D'γ, as a column."""
        fitted = self.lines @ parameters[: self.d] + self.spline.design @ parameters[self.d :]
        return np.asarray(self.exogenous.root * (self.outcome - fitted))[:, None]

    def control_slopes(self, remainder: Floats) -> tuple[Floats, Floats]:
        """Regress `remainder` on the controls: each one's slope is q'·remainder, with scores q·e.

        Returns the columns q and the scores. Codes are held fixed, unless that fixes the control.
        """
        duals, scores = (np.zeros(self._stages[0][1].shape, order="F") for _ in range(2))
        for span, lines in self._stages:
            gram = lines.T @ lines
            white = whitener(gram)
            inverse = white @ white.T
            known = np.isclose((inverse @ gram).diagonal(), 1)
            errors = span.residual(remainder) - lines @ (inverse @ (lines.T @ remainder))
            spare = span.spare - white.shape[1] + nested_effects(span.factors, span.clusters)
            errors *= np.sqrt(len(lines) / max(spare, 1))
            np.copyto(duals, (inverse @ lines.T).T, where=known)
            np.multiply(duals, errors, out=scores, where=known)
        return duals, scores
