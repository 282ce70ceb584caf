"""One Gaussian process for a regression on the covariates, in one arm or two.

design.py     the covariates as the process sees them, and the rows in blocks
model.py      the covariance of the outcomes, given its weights
posterior.py  the marginal likelihood and its slopes
newton.py     the most probable weights, of those on offer
growth.py     which weights to offer
cuts.py       where exactly a step lies
tuning.py     the rounds that join those three
holdout.py    each row predicted from the others
missed.py     the test for signal that passed for noise
"""
