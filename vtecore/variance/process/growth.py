"""Which weights to try next: those along which the likelihood would rise fastest from zero.

The constants here decide where the search looks and starts. The likelihood decides what stays.
"""

from itertools import combinations

import numpy as np

from vtecore.arrays import Floats, Ints
from vtecore.variance.process.model import EVERY, FEW_LEVELS, SHAPES, Key, Problem, Weights
from vtecore.variance.process.posterior import Posterior

SCREENED = 12  # covariates in a new surface, and searched for steps
OFFERED = 5  # of those, how many get a step, a rank and a slope in a round
SIGNIFICANT = 2.0  # the z statistic at which a factor is tried
CERTAIN = 8.0  # the z statistic beyond which covariates are equally sure to matter
WAVES = 8  # cosines of a covariate's rank, by which a curve in it is noticed
NEW_TERM = 0.3  # the size of a new line or factor, over the noise's standard deviation
# Likewise in each arm, for a first baseline, a first effect, and a later surface.
BASELINE, EFFECT, LATER = (0.7, 0.7), (-0.3, 0.3), (0.2, 0.4)
NEW_SHAPE = 0.3  # the sum of a new surface's θ², at which typical rows correlate by about a half
NEW_ENTRY, NEW_DIRECTION = (
    0.05,
    0.5,
)  # what a covariate and a direction add to such a sum, as shares
STRONG = 3.0  # in a surface that varies by more noise variances than this, they add no more


def first_lines(problem: Problem) -> Weights:
    """Noise, a line in each number, and the factors too large to show in a part of the rows."""
    design, arms = problem.design, range(len(problem.sides))
    weights = {Key("noise", arm): np.sqrt(1 / 2) for arm in arms}
    if problem.clusters is not None:
        weights |= {Key("cluster", arm): NEW_TERM for arm in arms}
    for side in arms if design.numeric else ():
        weights[Key("line", side, EVERY)] = NEW_TERM
        each = NEW_TERM / np.sqrt(len(design.numeric))
        weights |= {Key("line", side, column): each for column in design.numeric}
    means = np.bincount(problem.arm, problem.outcome) / np.bincount(problem.arm)
    factors = _factors(problem, np.arange(design.rows), problem.outcome - means[problem.arm])
    large = [key for key in factors if key.kind == "many levels"]
    return weights | dict.fromkeys(_with_shares(problem, large), NEW_TERM)


def new_factors(posterior: Posterior) -> Weights:
    """An effect for each level of any factor whose residuals agree within levels."""
    size = NEW_TERM * np.sqrt(posterior.noise.mean())
    problem = posterior.model.problem
    return dict.fromkeys(_with_shares(problem, _factors(problem, *_stacked(posterior))), size)


def first_surfaces(posterior: Posterior) -> Weights:
    """A surface for the baseline and, if there are two arms, one for the effect."""
    promise, starts = _promise(posterior), (BASELINE, EFFECT)[: len(posterior.noise)]
    return {**_surface(posterior, promise, *start) for start in enumerate(starts)}


def offers(posterior: Posterior, alive: Weights, count: int) -> Weights:
    """All that round `count` adds to the weights that are `alive`."""
    promise, weights = _promise(posterior), new_factors(posterior)
    owners = [owner for owner in posterior.model.surfaces if Key("amplitude", owner, 0) in alive]
    for owner in owners if posterior.model.problem.design.numeric else ():
        weights |= _refinements(posterior, promise, owner)
    if count and len(owners) < 2:
        weights |= _surface(posterior, promise, 2 + count, LATER[:: (-1) ** count])
    return weights


def _factors(problem: Problem, rows: Ints, residuals: Floats) -> list[Key]:
    keys = []
    for column, codes in problem.design.codes.items():
        for side, loadings in enumerate(problem.sides):
            values = residuals * loadings[problem.arm[rows]]
            # The sum of the products within levels, and half its variance if they are unrelated.
            products, squares = (
                np.sum(np.bincount(codes[rows], power) ** 2) - power @ power
                for power in (values, values**2)
            )
            if products > SIGNIFICANT * np.sqrt(2 * abs(squares)) + 1e-9:
                is_few = problem.design.levels(column) <= FEW_LEVELS
                keys.append(Key("few levels" if is_few else "many levels", side, column))
    return keys


def _with_shares(problem: Problem, factors: list[Key]) -> list[Key]:
    shares = problem.design.shares
    baseline = [key.column for key in factors if key.owner == 0 and key.column in shares]
    return [*factors, *(Key("line", 0, shares[column]) for column in baseline)]


def _promise(posterior: Posterior) -> Floats:
    """For each covariate, the strongest sign that the outcome depends on it, as a z statistic.

    It may be in the model already, or the baseline or the effect may follow a curve in it or its
    product with another. Failing those, any interaction makes the residuals' size depend on it.
    """
    model, (rows, alpha) = posterior.model, _stacked(posterior)
    numbers = model.problem.design.numbers[rows]
    cosines = np.cos(np.outer(np.arange(1, WAVES + 1), np.linspace(0, np.pi, len(rows))))
    order, signs = np.argsort(numbers, axis=0, kind="stable"), []
    for residuals in alpha * model.problem.sides[:, model.problem.arm[rows]]:
        moved = numbers * residuals[:, None]
        signs.append(numbers.T @ moved / np.sqrt((numbers**2).T @ moved**2 + 1e-300))
        signs.append(cosines @ residuals[order] / (np.linalg.norm(residuals) / np.sqrt(2) + 1e-150))
    sizes = np.abs(alpha) - np.abs(alpha).mean()
    uneven = [
        sizes @ part / (np.linalg.norm(sizes) * part.std(axis=0) + 1e-150)
        for part in (numbers, np.abs(numbers))
    ]
    in_use = np.zeros(numbers.shape[1])
    slopes = np.abs(posterior.coefficients[len(posterior.noise) :])
    np.maximum.at(
        in_use, model.lines.covariate, slopes * np.sqrt(len(rows) / posterior.noise.mean())
    )
    for key, weight in zip(model.keys, posterior.theta, strict=True):
        if key.kind in SHAPES and key.column != EVERY:
            in_use[key.column] += CERTAIN * abs(weight) / np.sqrt(NEW_ENTRY)
    return np.asarray(np.abs(np.vstack([*signs, *uneven, in_use])).max(axis=0).clip(1, CERTAIN))


def _category_promise(posterior: Posterior) -> dict[int, float]:
    """For the best categories, the z statistic of the cells that each makes with another."""
    design, (rows, alpha) = posterior.model.problem.design, _stacked(posterior)
    best = dict.fromkeys(design.categories, 1.0)
    for pair in combinations(best, 2):
        first, second = (design.codes[column][rows] for column in pair)
        cells = np.unique_inverse(first * (second.max() + 1) + second).inverse_indices
        chi_squares = np.bincount(cells, alpha) ** 2 / np.bincount(cells) / (alpha.var() + 1e-300)
        z = (chi_squares.mean() - 1) * np.sqrt(len(chi_squares) / 2)
        best |= {column: max(best[column], min(z, CERTAIN)) for column in pair}
    return {
        column: best[column] for column in sorted(sorted(best, key=best.__getitem__)[-SCREENED:])
    }


def _surface(
    posterior: Posterior, promise: Floats, owner: int, heights: tuple[float, ...]
) -> Weights:
    """A smooth surface, which starts by bending most along the most promising covariates."""
    design = posterior.model.problem.design
    chosen = sorted(design.numeric, key=lambda column: -promise[column])[:SCREENED]
    shares = {Key("slope", owner, column): promise[column] ** 2 for column in chosen}
    # A category's products with the numbers are not screened, so it gets their mean share at least.
    usual = float(np.mean(list(shares.values()) or 1))
    for column, z in _category_promise(posterior).items():
        shares[Key("category", owner, column)] = max(z**2, usual)
    if len(chosen) > 1 and not posterior.model.surfaces:
        shares[Key("distance", owner)] = usual
    weights = {
        key: np.sqrt(NEW_SHAPE * share / sum(shares.values())) for key, share in shares.items()
    }
    for arm in range(len(posterior.noise)) if weights else ():
        weights[Key("amplitude", owner, arm)] = heights[arm] * np.sqrt(posterior.noise.mean())
    return weights


def _refinements(posterior: Posterior, promise: Floats, owner: int) -> Weights:
    """A direction for one surface, and steps, ranks and slopes of the likeliest covariates."""
    model, theta = posterior.model, posterior.theta
    design, term = model.problem.design, model.surfaces[owner]
    blocks, amplitudes = [solved.data.block for solved in posterior.solved], term.amplitudes(theta)
    # A small new θ² on a gap lowers the loss by θ²/2 times the sum of gap ∘ gain.
    gains = [
        posterior.surprise(solved)
        * solved.correlations[model.terms.index(term)]
        * np.outer(amplitudes[block.arm], amplitudes[block.arm])
        for solved, block in zip(posterior.solved, blocks, strict=True)
    ]
    # For the gap (d'z − d'z')² along a direction d, that sum is 2 d' metric d.
    metric = np.sum(
        [
            block.numbers.T @ (gain.sum(axis=1)[:, None] * block.numbers - gain @ block.numbers)
            for block, gain in zip(blocks, gains, strict=True)
        ],
        axis=0,
    )
    steepest = sorted(design.numeric, key=lambda j: -metric[j, j])[: SCREENED // 2]
    searched = sorted(design.numeric, key=lambda j: (j not in steepest, -promise[j]))[:SCREENED]
    steps = {
        j: _best_step([design.ranks(j)[block.rows] for block in blocks], gains) for j in searched
    }
    offered = sorted((j for j in steps if steps[j][0] > 0), key=steps.__getitem__)[-OFFERED:]
    shape = np.sum(theta[term.index[term.cuts[0] :]] ** 2)
    entry = NEW_ENTRY * min(shape, STRONG * posterior.noise.mean() / np.mean(amplitudes**2))
    weights: Weights = {}
    for column in offered:
        keys = [Key("slope", owner, column)]
        if column not in design.two_valued:
            keys += [Key("rank", owner, column), Key("step", owner, column, steps[column][1])]
        weights |= dict.fromkeys(keys, float(np.sqrt(entry / len(keys))))
    if len(columns := sorted({*model.used(), *offered})) > 1:
        # Measured in units of each covariate's present weight, which mutes the idle ones' noise.
        shares = np.full(len(metric), entry)
        np.add.at(
            shares, [key.column for key in term.entries], theta[term.index[slice(*term.cuts)]] ** 2
        )
        units = np.sqrt(shares[columns])
        rises, directions = np.linalg.eigh(
            metric[np.ix_(columns, columns)] * np.outer(units, units)
        )
        direction = units * directions[:, -1] / np.linalg.norm(units * directions[:, -1])
        label = 1 + max((key.detail for key in term.entries if key.kind == "slope"), default=0)
        keys = [Key("slope", owner, column, label) for column in columns if rises[-1] > 0]
        weights |= zip(keys, direction * np.sqrt(NEW_DIRECTION * shape), strict=False)
    return weights


def _best_step(ranks: list[Floats], gains: list[Floats]) -> tuple[float, float]:
    """The largest sum of the gains between the rows below a cut and those above, and that cut.

    As the cut passes a row, its pairs with higher rows enter the sum, and those with lower leave.
    """
    changes = [
        np.vecdot(gain, np.sign(r - r[:, None])) for r, gain in zip(ranks, gains, strict=True)
    ]
    values, codes = np.unique_inverse(np.concatenate(ranks))
    sums = np.cumsum(np.bincount(codes, np.concatenate(changes)))[:-1]
    if not len(sums):
        return 0.0, 0.0
    return float(sums.max()), float(values[sums.argmax() :][:2].mean())


def _stacked(posterior: Posterior) -> tuple[Ints, Floats]:
    """The posterior's rows, and α."""
    rows = np.concatenate([solved.data.block.rows for solved in posterior.solved])
    return rows, np.concatenate([posterior.alpha(solved) for solved in posterior.solved])
