"""The default VTE's constants, copied by hand, for its dense transcription."""

# The covariates and the covariance
SMALL_LEVEL = 50
FAR = 20
MIDDLE = (0.01, 0.99)
FEW_LEVELS = 100
LEAST_NOISE = 1e-6
CONSTANT = 100.0

# Newton's method
SPARSITY = 0.5
SHAPE_UNIT = 0.004
DEAD = 0.05
SETTLED = 0.3
MOST_STEPS = 25
FIRST_DAMPING = 4.0
EASING = 3
BRAKING = 6
WILD = 4.0

# The weights on offer
SCREENED = 12
OFFERED = 5
SIGNIFICANT = 2.0
CERTAIN = 8.0
WAVES = 8
NEW_TERM = 0.3
BASELINE = (0.7, 0.7)
EFFECT = (-0.3, 0.3)
LATER = (0.2, 0.4)
NEW_SHAPE = 0.3
NEW_ENTRY = 0.05
NEW_DIRECTION = 0.5
STRONG = 3.0

# Cuts
WINDOW_ROWS = 250
ZOOM = 0.2
WORTH_MOVING = 2.0

# Rounds
BLOCK_ROWS = 250
SCATTERED = 0.3
FIRST_STEPS = 4
FIRST_PRIOR = 0.2
PROMISING = 5.0
WORTH_A_ROUND = 3.0

# Holding out, and missed signal
LINKED_ROWS = 16_000
NEIGHBOUR = 4
SURVEYED = 100
OVERRULING = 3.5

# Nuisances; an effort is (rounds, rows per root, block rows)
THOROUGH = (5, 32, 1_000)
QUICK = (1, 24, 250)
FOLDS = 5
LEAST_SCALE = 0.2
UNEVEN = 1.0
WIDEST_GAP = 20
LEAST_OVERLAP = 0.1
EDGE = 0.1

# Scores and intervals
CAP_POWER = 0.25
CHANCE_GAP = 2.0
