"""Table 3 of Xu and Mazaheri, on the 1,000 standard IHDP replications (Hill 2011; Dorie's npci).

They are the files data/IHDP/sim_data/ihdp_N.csv of the GitHub repository victor5as/RieszLearning
at commit cd6aa6a3736b4bf868770ef5002af8ee2f3c41fa. To rerun this study, stack their outcomes as
two (1000, 747) arrays, `y_factual` and `y_counterfactual`, and save them with `numpy.savez` as
ihdp_npci_1000.npz in vtecore's data cache. Without that file the stored table is kept;
`variance_ihdp_simulated` draws the same surface and needs no file.
"""

from functools import cache
from types import SimpleNamespace

import numpy as np

import vtecore as vc
from vtecore.data import datasets, downloads
from vtecore.data.variance_designs import IHDP_ROWS
from vtecore.variance.baselines import causal_forest

from . import Run, Study
from ._variance import QUICK_BASELINES, plug_in

FILE = downloads.cache() / "ihdp_npci_1000.npz"


@cache
def replications():
    with np.load(FILE) as arrays:
        return datasets.ihdp_covariates(), arrays["y_factual"], arrays["y_counterfactual"]


def standard(n, seed, *, repeat):
    """Outcomes in units of the observed one's standard deviation; the truth is the sample's."""
    children, *outcomes = replications()
    seen, unseen = (values[repeat].astype(float) for values in outcomes)
    treatment = children["treated"].to_numpy()
    effects = (2 * treatment - 1) * (seen - unseen) / seen.std()
    covariates = children.drop(columns="treated").to_numpy(float)
    return SimpleNamespace(
        arguments=(seen / seen.std(), treatment, covariates), truth=effects.var()
    )


class FileStudy(Study):
    def reproduce(self, only="", **options):
        if FILE.exists():
            return super().reproduce(only, **options)
        print(f"{self.name}: kept as stored, since {FILE} is missing. See {__file__}.")
        return None


ESTIMATORS = {
    "causal forest": causal_forest,
    **QUICK_BASELINES,
    "plug-in": plug_in,
    "default": vc.vte,
}
STUDY = FileStudy("variance_ihdp", [Run({"IHDP": standard}, ESTIMATORS, [IHDP_ROWS], 1000)])
