"""Every bound that a level depends on. They are conventions, and docs/passport.md lists them."""

MIN_GAP = 0.25
MIN_ANSWER_PROBABILITY = 0.01
MIN_EFFECT = 0.20
EFFECT_CONFIDENCE = 0.999  # either of two figures may carry a claim, on as few as 10 pairs
EFFECT_SKEW_ERRORS = 1.0  # so few pairs seldom show a long tail in full
CONTRIBUTOR_PAIRS = 10
SLICE_PAIRS = 20
STABLE_PAIRS = 30
STABLE_UNLIKE_PAIRS = 10
NEAR_COPY_SHARE = 0.75  # of the longer prompt's tokens
MIN_POSITIVE_SHARE = 0.80
MAX_BASELINE_SPREAD = 0.20

CONTROLS = 19  # so that a claim with nothing in it beats them all one time in twenty
CONTROL_PAIRS = 64
NEVER_TOO_MANY = 4
MAX_COMPONENTS_UNKNOWN_MODEL = 16
MAX_RECEIVERS_UNKNOWN_MODEL = 32
MAX_FEATURES = 32  # as many as a person can read, however wide the transcoders are
MIN_WRITTEN = 0.20
MIN_WHOLE_BLOCKS_SHARE = 0.5  # of the effect of the features in them

MAX_CANDIDATE_SHARE = 1 / 10
MAX_RECEIVER_SHARE = 1 / 3
MIN_ROUTE_EFFECT = 0.40
MAX_BLOCKED_EFFECT = 0.15
MIN_READBACK = 0.20
MAX_MEDIAN_READBACK = 3.0
MIN_RIVAL_MOVEMENT = 0.001
MIN_HALF_DOSE_SHARE = 0.20
MAX_DOSE_DIP = 0.01
MIN_HOLDOUT_EFFECT = 0.35

MAX_EDGE_SHARE = 0.05
MAX_COMPONENT_SHARE = 1 / 4
MAX_FAITHFULNESS_ERROR = 0.30
MIN_KNOCKOUT_LOSS = 0.40
MIN_FAITHFULNESS_DIFFERENCE = 0.05  # two circuits nearer than this do as well as each other
