"""Table 3 on vtecore's own draws of the IHDP surface, to set beside the standard replications."""

import vtecore as vc
from vtecore.data.variance_designs import IHDP_ROWS, ihdp

from . import Run, Study
from ._variance import QUICK_BASELINES, plug_in

ESTIMATORS = QUICK_BASELINES | {"plug-in": plug_in}
STUDY = Study(
    "variance_ihdp_simulated",
    [
        Run({"IHDP": ihdp}, ESTIMATORS, [IHDP_ROWS], 200),
        Run({"IHDP": ihdp}, {"default": vc.vte}, [IHDP_ROWS], 20),
    ],
)
