"""95% confidence intervals and a sign test. The sample unit is the trial: one run's actions are not independent."""

import math
from collections.abc import Sequence

import numpy as np

Z_95 = 1.96
BOOTSTRAP_RESAMPLES = 2000


def wilson_interval(share: float, trials: int) -> tuple[float, float]:
    """Returns the Wilson interval of a proportion. Unlike a bootstrap, it keeps a width when every trial passes."""
    middle = share + Z_95**2 / (2 * trials)
    spread = Z_95 * math.sqrt(share * (1 - share) / trials + Z_95**2 / (4 * trials**2))
    scale = 1 + Z_95**2 / trials
    return max(0.0, (middle - spread) / scale), min(1.0, (middle + spread) / scale)


def bootstrap_interval(values: Sequence[float]) -> tuple[float, float]:
    """Returns a bootstrap interval of the mean. It is seeded and ignores the values' order, so it is reproducible."""
    ordered, random = np.sort(values), np.random.default_rng(0)
    means = random.choice(ordered, (BOOTSTRAP_RESAMPLES, len(ordered))).mean(axis=1)
    low, high = np.quantile(means, [0.025, 0.975])
    return float(low), float(high)


def sign_test(better: int, worse: int) -> float:
    """Returns the two-sided p-value: the chance of a split at least this uneven if neither side were better."""
    changed = better + worse
    tail = sum(math.comb(changed, count) for count in range(min(better, worse) + 1))
    return min(1.0, 2 * tail / int(2**changed))
