"""A walk before and a walk after, compared as in the Virtual Breathalyzer paper."""

DEVICES = ("phone", "watch", "band", "glasses")
LIMITS_UG_L = (220, 240, 250, 350)  # of breath: the paper's four legal limits
DEFAULT_LIMIT_UG_L = 240
CLASSIFIERS = ("gradient-boosting", "adaboost", "tree")
REGRESSORS = (*CLASSIFIERS, "lasso")
