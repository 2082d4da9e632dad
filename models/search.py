"""Hyperopt's TPE over the paper's space."""

from collections.abc import Sequence

import hyperopt
import numpy as np
from hyperopt import hp
from hyperopt.fmin import generate_trials_to_calculate

# Lowest, highest, step.
WHOLE = {
    "layers": (2, 4, 1),
    "fc1": (8, 20, 2),
    "fc2": (4, 8, 2),
    "epochs": (40, 50, 5),
    "batch_size": (10_000, 20_000, 2_000),
}
REAL = {"learning_rate": (0.01, 0.05), "decay": (0.90, 0.99)}
Point = dict[str, float]


def propose(history: Sequence[tuple[Point, float]], count: int, seed: int) -> list[Point]:
    """Propose the next points. They follow from the earlier points, their losses and the seed."""
    # quniform rounds, so half a step more at each end gives the ends their full share.
    space = {
        n: hp.quniform(n, low - 0.499 * step, high + 0.499 * step, step)
        for n, (low, high, step) in WHOLE.items()
    }
    domain = hyperopt.Domain(
        float, space | {name: hp.uniform(name, *ends) for name, ends in REAL.items()}
    )
    trials = generate_trials_to_calculate([point for point, _ in history])
    trials.refresh()
    for trial, (_, loss) in zip(trials.trials, history, strict=True):
        trial |= {
            "state": hyperopt.JOB_STATE_DONE,
            "result": {"status": hyperopt.STATUS_OK, "loss": loss},
        }
    trials.refresh()
    points = []
    for index in range(len(history), len(history) + count):
        own_seed = np.random.default_rng([seed, index]).integers(1 << 31)
        [trial] = hyperopt.tpe.suggest([index], domain, trials, own_seed)
        values = trial["misc"]["vals"]
        points.append(
            {n: round(values[n][0]) for n in WHOLE} | {n: float(values[n][0]) for n in REAL}
        )
    return points
