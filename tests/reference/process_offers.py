"""The weights that the default VTE tries, and where it cuts its steps, all by brute force."""

import math
from itertools import pairwise

import numpy as np

from tests.reference import process_constants as c
from tests.reference.process_model import (
    ALL,
    SHAPES,
    Fit,
    Name,
    differences,
    group_means,
    heights,
    shapes,
    surfaces,
    used,
)


def factors(data, rows, residuals):
    """Each side of each factor for which pairs of rows in one level have like residuals."""
    for j, codes in data.codes.items():
        pairs = (differences(codes[rows]) == 0) & ~np.eye(len(rows), dtype=bool)
        for side in data.arms:
            values = residuals * data.sides[side, data.arm[rows]]
            products = np.outer(values, values)[pairs]
            if products.sum() > c.SIGNIFICANT * math.sqrt(2 * products @ products) + 1e-9:
                yield Name(
                    "few levels" if data.levels(j) <= c.FEW_LEVELS else "many levels", side, j
                )


def with_shares(data, names):
    """A factor in the baseline brings a line in its levels' shares of arm 1."""
    columns = [k.column for k in names if k.owner == 0 and k.column in data.shares]
    return names + [Name("line", 0, data.shares[j]) for j in columns]


def first_lines(data):
    weights = {Name("noise", a): math.sqrt(1 / 2) for a in data.arms}
    if data.clusters is not None:
        weights |= {Name("cluster", a): c.NEW_TERM for a in data.arms}
    for side in data.arms if data.numeric else ():
        weights[Name("line", side)] = c.NEW_TERM
        for j in data.numeric:
            weights[Name("line", side, j)] = c.NEW_TERM / math.sqrt(len(data.numeric))
    found = factors(data, np.arange(len(data.y)), data.y - group_means(data.y, data.arm))
    large = [k for k in found if k.kind == "many levels"]
    return weights | dict.fromkeys(with_shares(data, large), c.NEW_TERM)


def new_factors(fit):
    size = c.NEW_TERM * math.sqrt(fit.noise.mean())
    return dict.fromkeys(with_shares(fit.data, list(factors(fit.data, fit.rows, fit.alpha))), size)


def promise(fit, j):
    """The largest z statistic for covariate j, held between 1 and `CERTAIN`."""
    data, weights, x, n = fit.data, fit.weights, fit.x[:, j], len(fit.y)
    statistics, coefficients = [], [0]
    for side in data.arms:
        residuals = fit.alpha * data.sides[side, fit.arm]
        for other in fit.x.T:
            products = x * other * residuals
            statistics.append(products.sum() / math.sqrt(products @ products + 1e-300))
        for wave in range(1, c.WAVES + 1):
            cosine = np.cos(wave * np.pi * np.arange(n) / (n - 1))
            in_order = residuals[np.argsort(x, kind="stable")]
            statistics.append(cosine @ in_order / math.sqrt(residuals @ residuals / 2))
        # A coefficient's posterior mean is its prior variance times its column's product with α.
        variance = weights.get(Name("line", side), 0) ** 2 / len(data.numeric)
        variance += weights.get(Name("line", side, j), 0) ** 2
        coefficients.append(variance * x @ residuals)
        if (factor := Name("few levels", side, j)) in weights:
            coefficients.extend(
                weights[factor] ** 2 * np.bincount(data.codes[j][fit.rows], residuals)
            )
    sizes = np.abs(fit.alpha) - np.abs(fit.alpha).mean()
    for part in (x, np.abs(x)):
        statistics.append(sizes @ part / (np.linalg.norm(sizes) * part.std() + 1e-150))
    bends = sum(abs(weight) for k, weight in weights.items() if k.kind in SHAPES and k.column == j)
    in_use = np.abs(coefficients).max() * math.sqrt(n / fit.noise.mean())
    statistics.append(in_use + c.CERTAIN * bends / math.sqrt(c.NEW_ENTRY))
    return min(max(np.abs(statistics).max(), 1), c.CERTAIN)


def category_promise(fit, j):
    """The largest z statistic of j's cells with another category, between 1 and `CERTAIN`."""
    statistics = [1]
    for other in set(fit.data.categories) - {j}:
        cells = {}
        for row, residual in zip(fit.rows, fit.alpha, strict=True):
            cell = fit.data.codes[j][row], fit.data.codes[other][row]
            cells.setdefault(cell, []).append(residual)
        chi_square = sum(len(v) * np.mean(v) ** 2 for v in cells.values()) / fit.alpha.var()
        statistics.append((chi_square - len(cells)) / math.sqrt(2 * len(cells)))
    return min(max(statistics), c.CERTAIN)


def new_surface(fit, owner, start):
    data, promises = fit.data, {j: promise(fit, j) for j in fit.data.numeric}
    chosen = sorted(promises, key=promises.get, reverse=True)[: c.SCREENED]
    shares = {Name("slope", owner, j): promises[j] ** 2 for j in chosen}
    typical = np.mean(list(shares.values())) if shares else 1
    paired = {j: category_promise(fit, j) for j in data.categories}
    for j in sorted(sorted(paired, key=paired.get)[-c.SCREENED :]):
        shares[Name("category", owner, j)] = max(paired[j] ** 2, typical)
    if len(chosen) > 1 and not surfaces(fit.weights):
        shares[Name("distance", owner, ALL)] = typical
    weights = {k: math.sqrt(c.NEW_SHAPE * s / sum(shares.values())) for k, s in shares.items()}
    for a in data.arms if shares else ():
        weights[Name("amplitude", owner, a)] = start[a] * math.sqrt(fit.noise.mean())
    return weights


def cuts(ranks):
    return [(low + high) / 2 for low, high in pairwise(sorted(set(ranks)))]


def refinements(fit, owner):
    """Steps, ranks and slopes where the likelihood rises fastest, and its steepest direction."""
    data, weights = fit.data, fit.weights
    gain = fit.surprise * fit.surface(owner, fit.own, fit.own)
    gaps = differences(fit.x)
    metric = np.tensordot(gain[..., None] * gaps, gaps, axes=([0, 1], [0, 1])) / 2

    def best_step(j):
        ranks = data.ranks[fit.rows, j]
        rises = [((ranks < cut) @ gain @ (ranks > cut), cut) for cut in cuts(ranks)]
        return max(rises, default=(0, 0))

    steepest = sorted(data.numeric, key=lambda j: -metric[j, j])[: c.SCREENED // 2]
    by_promise = sorted(data.numeric, key=lambda j: -promise(fit, j))
    searched = sorted(by_promise, key=lambda j: j not in steepest)[: c.SCREENED]
    steps = {j: best_step(j) for j in searched}
    offered = [j for j in sorted(steps, key=steps.get) if steps[j][0] > 0][-c.OFFERED :]

    own = shapes(weights, owner)
    shape = sum(weights[k] ** 2 for k in own)
    height = np.mean(heights(data, weights, owner) ** 2)
    entry, new = c.NEW_ENTRY * min(shape, c.STRONG * fit.noise.mean() / height), {}
    for j in offered:
        names = [
            Name("slope", owner, j),
            Name("rank", owner, j),
            Name("step", owner, j, steps[j][1]),
        ]
        names = names[:1] if j in data.binary else names
        new |= dict.fromkeys(names, math.sqrt(entry / len(names)))

    columns = sorted({*used(data, weights), *offered})
    if len(columns) > 1:
        entries = [k for k in own if k.kind in ("slope", "step")]
        present = [sum(weights[k] ** 2 for k in entries if k.column == j) for j in columns]
        units = np.diag(np.sqrt(entry + np.array(present)))
        rises, directions = np.linalg.eigh(units @ metric[columns][:, columns] @ units)
        direction = units @ directions[:, -1]
        direction *= math.sqrt(c.NEW_DIRECTION * shape / (direction @ direction))
        label = 1 + max((k.detail for k in own if k.kind == "slope"), default=0)
        if rises[-1] > 0:
            new |= {Name("slope", owner, j, label): direction[i] for i, j in enumerate(columns)}
    return new


def offers(fit, alive, count):
    new, owners = new_factors(fit), [s for s in surfaces(fit.weights) if s in surfaces(alive)]
    for owner in owners if fit.data.numeric else ():
        new |= refinements(fit, owner)
    if count > 0 and len(owners) < 2:
        new |= new_surface(fit, 2 + count, c.LATER[::-1] if count % 2 else c.LATER)
    return new


def best_cut(data, weights, step, rows):
    """Try every cut. A row that crosses has a new held-out mean, and keeps its variance."""
    fit, ranks = Fit(data, weights, [rows]), data.ranks[rows, step.column]
    above = ranks > step.detail
    if above.all() or not above.any():
        return step.detail
    surface, apart = fit.surface(step.owner, fit.own, fit.own), above[:, None] != above
    crossed = fit.covariance - surface + surface * np.exp(weights[step] ** 2 * (2 * apart - 1))
    gains = np.empty(len(rows))
    for i, y in enumerate(fit.y):
        means, variances = fit.without(i, [fit.covariance[i], crossed[i]], fit.covariance[i, i])
        gains[i] = ((y - means[0]) ** 2 - (y - means[1]) ** 2) / (2 * variances[0])
    gain, cut = max((gains[(ranks > cut) != above].sum(), cut) for cut in cuts(ranks))
    return cut if gain >= c.WORTH_MOVING else step.detail


def sharpened(data, weights):
    for step in [k for k in weights if k.kind == "step"]:
        rows = np.arange(len(data.y))
        while True:
            size = min(max(int(c.ZOOM * len(rows)), c.WINDOW_ROWS), len(rows))
            distances = np.abs(data.ranks[rows, step.column] - step.detail)
            rows = rows[distances <= np.sort(distances)[size - 1] + 1e-9]
            moved = step._replace(detail=best_cut(data, weights, step, rows[: c.WINDOW_ROWS]))
            if moved not in weights:
                weights, step = {moved if k == step else k: v for k, v in weights.items()}, moved
            if size <= c.WINDOW_ROWS or len(rows) > 2 * size:
                break
    return weights
