"""The default VTE's search for the process's weights, on dense matrices."""

import math
from dataclasses import replace

import numpy as np

from tests.reference import process_constants as c
from tests.reference.process_model import ALL, SHAPES, Fit, alike_blocks, heights, shapes, surfaces
from tests.reference.process_offers import first_lines, new_factors, new_surface, offers, sharpened


class Search:
    """Lowers −log p(y | θ) + Σ cost · log(1 + θ² / unit), with the units set at the start."""

    def __init__(self, data, weights, blocks, firmness=1):
        self.data, self.blocks, self.fit = data, blocks, Fit(data, weights, blocks)
        self.names, self.rows = list(weights), len(self.fit.rows)
        p, noise = data.x.shape[1], self.fit.noise.mean()
        usual = c.SPARSITY * math.log10(max(p, 10))

        def prior(name):
            if name.kind in SHAPES:
                height = np.mean(heights(data, weights, name.owner) ** 2)
                return firmness * usual, c.SHAPE_UNIT * min(noise / height, 1)
            if name.kind == "line" and name.column != ALL:
                return math.log(max(p, 3)) - 1 / 2, noise / self.rows
            return {"noise": 0, "amplitude": usual / 2}.get(name.kind, usual), noise / self.rows

        self.costs, self.units = np.transpose([prior(name) for name in weights])

    @property
    def theta(self):
        return np.array(list(self.fit.weights.values()))

    def loss(self, fit):
        theta = np.array(list(fit.weights.values()))
        return fit.loss + self.costs @ np.log(1 + theta**2 / self.units)

    def curvature(self, damping):
        prior = (2 * self.costs + damping) / (self.units + self.theta**2)
        return self.fit.slopes[1] + np.diag(prior)

    def descend(self, steps):
        damping = c.FIRST_DAMPING
        for _ in range(steps):
            theta = self.theta
            gradient = self.fit.slopes[0] + 2 * self.costs * theta / (self.units + theta**2)
            theta = theta - np.linalg.solve(self.curvature(damping), gradient)
            trial = Fit(self.data, dict(zip(self.names, theta, strict=True)), self.blocks)
            gain = self.loss(self.fit) - self.loss(trial)
            if gain > 0:
                self.fit, damping = trial, damping / c.EASING
            else:
                damping = max(c.BRAKING * damping, c.FIRST_DAMPING)
            if abs(gain) < c.SETTLED:
                break
        return self

    def drop_idle_steps(self):
        for step in [k for k in self.survivors() if k.kind == "step"]:
            trial = Fit(self.data, self.fit.weights | {step: 0.0}, self.blocks)
            if trial.loss < self.fit.loss + math.log(self.rows):
                self.fit = trial

    def survivors(self):
        weights = self.fit.weights
        alive = {
            k
            for k, unit in zip(weights, self.units, strict=True)
            if k.kind == "noise" or weights[k] ** 2 > c.DEAD * unit
        }
        for owner in surfaces(weights):
            amplitudes = {k for k in weights if k.kind == "amplitude" and k.owner == owner}
            bends = set(shapes(weights, owner))
            is_whole = alive & amplitudes and alive & bends
            alive = alive | amplitudes if is_whole else alive - amplitudes - bends
        return {k: weight for k, weight in weights.items() if k in alive}

    def tamed(self, raw):
        """With each raw outcome drawn to within `WILD` errors of its held-out mean."""
        fit, y = self.fit, raw.copy()
        for i, row in enumerate(fit.rows):
            (mean,), (variance,) = fit.without(i, [fit.covariance[i]], fit.covariance[i, i])
            reach = c.WILD * math.sqrt(variance)
            y[row] = min(max(raw[row], mean - reach), mean + reach)
        if np.array_equal(y, self.data.y):
            return self
        return Search(replace(self.data, y=y), self.survivors(), self.blocks)

    def conclusion(self):
        """The weights, and the optimism and doubt that choosing them brings to the noise."""
        fit, free = self.fit, np.array([k.kind != "cluster" for k in self.names])
        curvature = self.curvature(0)
        for i, name in enumerate(self.names):
            if name.kind == "noise":
                # Half of the expected information ½ tr (K⁻¹K_k)², from K⁻¹'s diagonal alone.
                least = np.sum((np.diag(fit.inverse) * np.diag(fit.derivative(name))) ** 2) / 4
                curvature[i, i] = max(curvature[i, i], least)
        covariance = np.zeros((len(free), len(free)))
        covariance[np.ix_(free, free)] = np.linalg.inv(curvature[free][:, free])
        is_noise = np.array([k.kind == "noise" for k in self.names])
        is_unseen = is_noise | [k.kind == "many levels" and k.owner == 1 for k in self.names]
        slope = 2 * self.theta * is_unseen
        plain = np.sum(2 * fit.noise**2 / np.maximum(fit.own.sum(axis=0), 1))
        excess = max(slope @ covariance @ slope - plain, 0)
        taken = np.diag(covariance @ fit.slopes[1])[~is_noise].sum() / self.rows
        tuned_on = self.rows / len(self.data.y)
        optimism = taken * tuned_on - taken * (1 - tuned_on)
        return self.survivors(), optimism, math.sqrt(excess / fit.noise.sum() ** 2 + taken**2)


def tuning_blocks(data, weights, rows):
    rows = min(rows, len(data.y))
    count = math.ceil(rows / c.BLOCK_ROWS)
    has_groups = any(k.kind in ("many levels", "cluster") for k in weights)
    random = 0 if has_groups else round(c.SCATTERED * count)
    first = random * rows // count
    local = alike_blocks(data, weights, c.BLOCK_ROWS, first)
    chosen = sorted({round(i) for i in np.linspace(0, len(local) - 1, count - random)})
    scattered = np.array_split(np.arange(first), random) if random else []
    return scattered + [local[i] for i in chosen]


def tune(data, rounds, rows):
    weights = first_lines(data)
    blocks = tuning_blocks(data, weights, rows)
    best = Search(data, weights, blocks).descend(c.FIRST_STEPS)
    best = Search(data, new_factors(best.fit) | best.survivors(), blocks).descend(c.MOST_STEPS)
    weights = best.survivors()
    for owner in data.arms:
        weights |= new_surface(best.fit, owner, (c.BASELINE, c.EFFECT)[owner])
    latest = Search(data, weights, blocks, c.FIRST_PRIOR).descend(c.FIRST_STEPS)
    for count in range(rounds if latest.fit.loss <= best.fit.loss - c.PROMISING else 0):
        weights = latest.survivors()
        blocks = tuning_blocks(data, weights, rows)
        rival = Search(best.data, best.survivors(), blocks).tamed(data.y)
        latest = Search(rival.data, offers(latest.fit, weights, count) | weights, blocks)
        latest.descend(c.MOST_STEPS).drop_idle_steps()
        latest = Search(rival.data, sharpened(data, latest.survivors()), blocks)
        rival.descend(1)
        gain = rival.loss(rival.fit) - latest.loss(latest.fit)
        best = latest if gain > 0 else rival
        if gain < c.WORTH_A_ROUND:
            break
    return best.conclusion()
