"""The default AME estimator with dense n × n matrices, as book/ame-method.md states it.

It shares no code and no constant with the library. Effects are 0/1 columns, every fit is a fresh
projection, and each τ gets its own matrix inverse.
"""

import numpy as np
from scipy import linalg, stats


def projection(columns):
    axes, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return axes[:, sizes > 1e-5] @ axes[:, sizes > 1e-5].T


def b_splines(knots, x, degree=3):
    """Cox and de Boor's recursion: the values and the slopes."""
    piece = np.clip(np.searchsorted(knots, x, "right") - 1, 3, len(knots) - 5)
    values = np.eye(len(knots) - 1)[piece]
    for k in range(1, degree + 1):
        widths = knots[k:] - knots[:-k]
        scaled = values / np.where(widths > 0, widths, np.inf)
        left, right = scaled[:, :-1], scaled[:, 1:]
        values = (x[:, None] - knots[: -k - 1]) * left + (knots[k + 1 :] - x[:, None]) * right
    return values, degree * (left - right)


class Dense:
    """The steps that need the weights and the clusters."""

    def __init__(self, weights, clusters):
        self.n, self.shares = len(weights), weights / weights.sum()
        self.root, self.clustered = np.sqrt(self.shares)[:, None], clusters is not None
        self.members = np.eye(clusters.max() + 1)[clusters].T if self.clustered else np.eye(self.n)

    def standardise(self, columns):
        centred = columns - self.shares @ columns
        scale = np.sqrt(self.shares @ centred**2)
        return centred / scale, scale

    def left(self, basis, columns):
        return columns - projection(basis) @ columns

    def degrees(self, q):
        loads = (self.members @ abs(q)) ** 2
        return max(loads.sum() ** 2 / (loads**2).sum() - 1, 1)

    def indicators(self, codes):
        columns = self.root * np.eye(codes.max() + 1)[codes]
        return columns / np.linalg.norm(columns, axis=0)

    def effects(self, factors):
        return np.hstack([self.root, *map(self.indicators, factors)])

    def spare(self, basis, factors):
        dense = np.trace(projection(basis) - projection(self.effects(factors)))
        return self.n - 1 - round(dense) - sum(codes.max() for codes in factors)

    def spline(self, x):
        """The knots, the B-splines at x, and the same less their best lines."""
        distinct = np.unique(x)
        sizes = (distinct - x.min()) / (x.max() - x.min())
        ranks = np.arange(len(distinct)) / (len(distinct) - 1)
        inner = np.interp(np.arange(21) / 20, (sizes + ranks) / 2, distinct)
        knots = np.r_[[x.min()] * 3, inner, [x.max()] * 3]
        values = b_splines(knots, x)[0]
        return knots, values, self.left(self.root * np.c_[np.ones(self.n), x], self.root * values)

    def bends(self, x):
        axes, sizes, _ = np.linalg.svd(self.spline(x)[2] @ np.tri(23, k=-1) / 23, False)
        return axes[:, sizes > 1e-5] / self.root

    def search(self, basis, factors, targets, variables, partners, mistakes, jumps=False):
        """The basis, with the functions that earn a place."""
        room = min(100, self.spare(basis, factors) // 10)

        def offer(candidates, levels, screened=True):
            nonlocal basis, room
            critical, admitted = stats.chi2.isf(levels, 1), []

            def merit(columns):
                left = self.left(basis, targets)
                squares = (columns.T @ left) ** 2 / (left**2).sum(axis=0)
                return squares.max(axis=1) * spare / critical

            spare = self.spare(basis, factors)
            rough = merit(self.root * candidates)
            waiting = [j for j in np.argsort(-rough)[:30] if rough[j] > 0.5 or not screened]
            while room:
                columns = self.left(basis, self.root * candidates)
                lengths = np.linalg.norm(columns, axis=0)
                columns, waiting = columns / lengths, [j for j in waiting if lengths[j] > 1e-5]
                exact = merit(columns)
                if not waiting or exact[best := max(waiting, key=exact.__getitem__)] < 0.5:
                    break
                waiting.remove(best)
                column = columns[:, [best]]
                errors = self.left(np.hstack([basis, column]), targets)
                t = column.T @ targets / np.linalg.norm(self.members @ (column * errors), axis=0)
                if 2 * stats.t.sf(abs(t).max(), self.degrees(column[:, 0])) < levels[best]:
                    basis, room = np.hstack([basis, column]), room - 1
                    admitted.append(best)
            return admitted

        def products(terms, turn):
            others = [*terms, *partners.T]
            pairs = np.transpose([a * b for i, a in enumerate(terms) for b in others[i:]])
            pairs /= np.sqrt(self.shares @ pairs**2)
            levels = np.full(len(pairs.T), share / 2**turn / len(pairs.T))
            return [pairs[:, j] for j in offer(pairs, levels)]

        def steps(x):
            cuts = x[:, None] <= np.unique(x)[:-1]
            levels = np.array([0.05 / targets.shape[1] / len(curved) / len(cuts.T)])
            while True:
                columns = projection(basis) - bool(factors) * projection(self.effects(factors))
                lengths = ((self.root * cuts - columns @ (self.root * cuts)) ** 2).sum(axis=0)
                left = self.left(basis, targets)
                squares = ((self.root * cuts).T @ left) ** 2 / (left**2).sum(axis=0)
                best = np.argmax(squares.max(axis=1) / np.where(lengths > 1e-10, lengths, np.inf))
                step = self.standardise(cuts[:, [best]])[0]
                if not offer(step, levels, screened=False):
                    return
                yield step[:, 0]

        if not variables.size:
            return basis
        share, curved = mistakes / targets.shape[1], [x for x in variables.T if len(set(x)) > 2]
        parents = [*variables.T, *products(list(variables.T), 1)]
        for x in curved:
            bends = self.bends(x)
            levels = [share / len(curved) / r / (r + 1) for r in range(1, bends.shape[1] + 1)]
            seeds = range(min(30 // len(curved), 6, bends.shape[1]))
            parents += [bends[:, j] for j in {*seeds, *offer(bends, np.array(levels))}]
        parents += [step for x in curved if jumps for step in steps(x)]
        latest, turn = [], 2
        while latest := products(parents + latest, turn):
            turn += 1
        return basis

    def codes(self, x, basis, factors, targets):
        values, codes = np.unique(x, return_inverse=True)
        if (x % 1).any() or len(values) < 3:
            return []
        errors, extra = self.left(basis, targets), len(values) - 2
        inside = (self.left(self.indicators(codes), errors) ** 2).sum(axis=0)
        df = self.spare(basis, factors) - extra
        f = ((errors**2).sum(axis=0) / inside - 1) * df / extra
        return [codes] if stats.f.sf(f.max(), extra, df) < 0.05 else []

    def inflation(self, q, basis, factors):
        fits = [projection(self.indicators(codes)) for codes in factors]
        fits.append(projection(basis) - bool(factors) * projection(self.effects(factors)))
        own = self.members * (q if self.clustered else 1)
        kept = [1 - np.diag(own @ fit @ own.T) / (own**2).sum(axis=1) for fit in fits]
        return self.members.T @ np.prod(kept, axis=0) ** -0.5


def prior(knots, flat, mean_slopes):
    """The covariance of the spline's coefficients, for bends with mean slope zero."""
    points = np.convolve(knots[1:-1], np.ones(3) / 3, "valid")
    r = np.sqrt(5) * abs(points[:, None] - points) / 2.5
    inverse, total = np.linalg.inv(b_splines(knots, points)[0]), 0
    for kernel in (np.outer(points**2, points**2), (1 + r + r**2 / 3) * np.exp(-r)):
        covariance = inverse @ kernel @ inverse.T
        total += covariance / np.trace(flat @ covariance @ flat.T) / 2
    tilt = np.eye(23) - np.outer(points, mean_slopes)
    return tilt @ total @ tilt.T


def posterior(lines, bends, outcome, covariance, noise, variances):
    """Generalised least squares for each τ², then their weighted mean and its squared error."""
    gains, spreads, logs = [], [], []
    for variance in variances:
        weight = np.linalg.inv(noise * np.eye(len(lines)) + variance * bends @ covariance @ bends.T)
        information = lines.T @ weight @ lines
        slopes = np.linalg.solve(information, lines.T @ weight)
        misfit = weight - weight @ lines @ slopes
        gain = np.vstack([slopes, variance * covariance @ bends.T @ misfit])
        missed = (np.eye(len(gain)) - gain @ np.hstack([lines, bends]))[:, lines.shape[1] :]
        gains.append(gain)
        spreads.append(noise * gain @ gain.T + variance * missed @ covariance @ missed.T)
        volume = np.linalg.slogdet(weight)[1] - np.linalg.slogdet(information)[1]
        logs.append((volume - outcome @ misfit @ outcome) / 2)
    chances = np.exp(np.subtract(logs, max(logs)))
    gain = np.average(gains, axis=0, weights=chances / np.array(spreads)[:, 0, 0])
    gaps = [np.outer((g - gain) @ outcome, (g - gain) @ outcome) for g in gains]
    return gain, np.average(np.add(spreads, gaps), axis=0, weights=chances)


def adaptive(y, z, w, x, endogenous, weights, clusters, absorbed, at):
    """Rows of (estimate, standard error, 95% interval): θ, h and h' at `at`, β. And strength."""
    s = Dense(weights, clusters)
    n, root, d = s.n, s.root, 1 + endogenous.shape[1]
    at, level = at - s.shares @ z, s.shares @ y
    (y, y_scale), (lines, scales) = s.standardise(y[:, None]), s.standardise(np.c_[z, endogenous])
    w, given, x, z = s.standardise(w)[0], x, s.standardise(x)[0], lines[:, 0]
    knots, splines, flat = s.spline(z)
    leading = s.bends(z)[:, :4]

    basis = np.hstack([s.effects(absorbed), root * x])
    stages = w @ np.linalg.pinv(s.left(basis, root * w)) @ (root * lines)
    tilt = lines @ np.linalg.pinv(s.left(basis, root * lines)) @ (root * y)
    targets = root * np.hstack([lines, y - tilt, stages, leading[:, :1]])
    factors, tested = list(absorbed), (targets, 2, True)
    for codes in [c for column in given.T for c in s.codes(column, basis, absorbed, targets)]:
        if len(np.unique(np.c_[codes, w], axis=0)) >= 1.5 * len(set(codes)):
            factors.append(codes)
        elif len(s.members) >= 1.5 * len(set(codes)):
            tested = root * (y - tilt), 2 / targets.shape[1], False
    targets, *rules = tested
    adjusted = s.search(
        np.hstack([s.effects(factors), root * x]), factors, targets, x, x[:, :0], *rules
    )
    targets = root * np.hstack([lines, leading])
    exogenous = s.search(np.hstack([adjusted, root * w]), factors, targets, w, x, 0.5)

    # The fitted first stages, less each unit's own share in the spare instruments' fit.
    fit = projection(exogenous) - projection(adjusted)
    first, triangle = np.linalg.qr(fit @ (root * lines))
    sizes, axes = np.linalg.eigh(fit - first @ first.T)
    spare = axes[:, sizes > 0.5]
    inflation = s.inflation(first[:, 0], exogenous, factors)[:, None]
    v = s.left(exogenous, root * lines)
    own = (spare @ spare.T * (s.members.T @ s.members)) @ (inflation**2 * v)
    own = s.left(exogenous, own) @ np.linalg.inv(triangle)
    psi, own = np.hstack([first - own, spare]), np.hstack([own, 0 * spare])

    def scores(e):
        return np.vstack(
            [s.members @ (psi * inflation * e), e.T @ own / max(len(spare.T), 1) ** 0.5]
        )

    columns = root * np.hstack([lines, splines, y])
    moments = psi.T @ columns
    signal = triangle.T @ moments[:d, :d]
    mix = linalg.eigh(signal, v.T @ v)[1][:, :1]
    strength = (mix.T @ signal @ mix).item() / np.linalg.norm(
        scores(v @ mix)[:, :d] @ triangle @ mix
    )
    if strength < 1:
        ordinary = linalg.orth(s.left(adjusted, root * lines))
        moments = np.vstack([moments, ordinary.T @ columns / np.sqrt(n)])

    slopes = b_splines(knots, z)[1]
    covariance = prior(knots, flat, s.shares @ slopes)
    e = s.left(np.hstack([adjusted, root * lines]), root * y)
    variances = (np.arange(1, 28, 2) / 10) ** 2 * (e**2).sum() * n / s.spare(adjusted, factors)
    for _ in range(3):
        noise = max((scores(e) ** 2).sum() / len(psi.T), (e**2).sum() / s.spare(exogenous, factors))
        parts = moments[:, :d], moments[:, d:-1], moments[:, -1]
        gain, spread = posterior(*parts, covariance, noise, variances)
        b = gain @ moments[:, -1]
        e = s.left(exogenous, columns @ np.append(-b, 1))[:, None]
    gain = gain[:, : len(psi.T)]
    unfitted = np.trace(flat @ spread[d:, d:] @ flat.T) / (e**2).sum()
    allowance = spread - noise * (1 + unfitted) * gain @ gain.T

    def centred(values):
        return s.shares * (values - s.shares @ values)

    def report(row, direct, unit, offset=0.0, most=np.inf):
        """For offset + unit · row'b, where each row of the data adds the error `direct`."""
        units, direct = len(s.members), s.members @ direct
        critical = stats.t.ppf(0.975, min(s.degrees(psi @ gain[0]), most))
        errors = scores(e) @ gain.T @ row + np.append(direct, 0) * np.sqrt(units / (units - 1))
        follow = gain[:d] @ scores(e).T @ errors / (errors @ errors)
        moved = scores(v @ follow[:, None]) @ gain.T @ row
        a = errors @ errors + max(row @ allowance @ row, 0)
        # The gaps t at which t² = critical² · (a + 2bt + ct²).
        quadratic = [critical**-2 - moved @ moved, -2 * errors @ moved, -a]
        bounded = quadratic[0] > 0 and strength > critical
        gaps = np.sort(np.roots(quadratic))[::-1] if bounded else np.array([np.inf, -np.inf])
        return np.r_[offset + unit * row @ b, unit * np.sqrt(a), offset + unit * (row @ b - gaps)]

    at, unit, others = at / scales[0], y_scale[0] / scales[0], np.zeros(d - 1)
    rest = y[:, 0] - b[0] * z - splines @ b[d:]
    values, derivatives = b_splines(knots, at)
    rows = [report(np.eye(len(b))[0], centred(slopes @ b[d:]), unit)]
    for point, value in zip(at, values - s.shares @ splines, strict=True):
        rows.append(report(np.r_[point, others, value], centred(rest), y_scale[0], level))
    rows += [report(np.r_[1, others, derivative], 0 * z, unit) for derivative in derivatives]
    for j, scale in enumerate(y_scale / s.standardise(given)[1]):
        fixed = (
            absorbed if abs(s.left(s.effects(factors), root * x)[:, j]).max() < 1e-9 else factors
        )
        design = np.hstack([root * x, s.effects(fixed)])
        q = s.left(np.delete(design, j, axis=1), design[:, j])
        q /= q @ q
        nested = [
            c.max()
            for c in fixed
            if s.clustered and len({*zip(c, clusters, strict=True)}) == c.max() + 1
        ]
        errors = s.left(design, columns @ np.append(-b, 1))
        errors *= np.sqrt(n / (s.spare(design, fixed) + sum(nested)))
        offset = scale * q @ columns[:, -1]
        rows.append(report(-q @ columns[:, :-1], q * errors, scale, offset, s.degrees(q)))
    return np.array(rows), max(strength, 0) ** 2
