"""The choice of weights: rounds that offer new ones, run Newton's method and drop the dead."""

import numpy as np

from vtecore.variance.process import growth
from vtecore.variance.process.cuts import sharpened
from vtecore.variance.process.model import Block, Model, Problem
from vtecore.variance.process.newton import Search, Tuned

BLOCK_ROWS = 250
SCATTERED = 0.3  # the share of the blocks that are random, and not neighbourhoods
# A new surface gets a few steps under a weaker prior, or it would die before it found its shape.
FIRST_STEPS, FIRST_PRIOR = 4, 0.2
# Gains in log probability: one that shows a new surface has found something, and one that earns
# a further round.
PROMISING, WORTH_A_ROUND = 5.0, 3.0


def tune(problem: Problem, rounds: int, rows: int) -> Tuned:
    """Fit lines to about `rows` rows, add surfaces, and refine those up to `rounds` times."""
    weights = growth.first_lines(problem)
    blocks = _blocks(Model(problem, weights), rows)
    best = Search(problem, weights, blocks).descend(FIRST_STEPS)
    best = Search(problem, growth.new_factors(best.posterior) | best.survivors(), blocks).descend()
    weights = best.survivors() | growth.first_surfaces(best.posterior)
    latest = Search(problem, weights, blocks, FIRST_PRIOR).descend(FIRST_STEPS)
    if best.posterior.loss - latest.posterior.loss < PROMISING:
        return best.conclude(problem)
    for count in range(rounds):
        weights = latest.survivors()
        blocks = _blocks(Model(problem, weights), rows)
        rival = Search(best.model.problem, best.survivors(), blocks).tamed(problem.outcome)
        offers = growth.offers(latest.posterior, weights, count)
        latest = Search(rival.model.problem, offers | weights, blocks).descend()
        latest.without_idle_steps([key for key in latest.survivors() if key.kind == "step"])
        latest = Search(rival.model.problem, sharpened(problem, latest.survivors()), blocks)
        gain = rival.descend(1).loss() - latest.loss()
        best = latest if gain > 0 else rival
        if gain < WORTH_A_ROUND:
            break
    return best.conclude(problem)


def _blocks(model: Model, rows: int) -> list[Block]:
    """About `rows` rows: some in random blocks, and the others in evenly spaced neighbourhoods.

    Neighbourhoods show a surface's fine detail, but hide the covariates that part them. Blocks
    that follow a factor's levels hide nothing.
    """
    rows = min(rows, len(model.problem.arm))
    count = -(-rows // BLOCK_ROWS)
    random = 0 if model.groups else round(SCATTERED * count)
    taken = random * rows // count
    local = model.blocks(BLOCK_ROWS, first=taken)
    chosen = np.unique(np.linspace(0, len(local) - 1, count - random).round().astype(int))
    scattered = np.array_split(np.arange(taken), random) if random else []
    return [Block(model.problem, part) for part in (*scattered, *(local[i] for i in chosen))]
