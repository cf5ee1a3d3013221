"""The reliability curve and the decision curve of a model whose scores are probabilities."""

from dataclasses import replace

import numpy as np
import polars as pl

from rocsweep.core.counts import Counts, tally
from rocsweep.core.errors import InputError
from rocsweep.evaluation.choice import obstacle_to
from rocsweep.evaluation.measure import Job
from rocsweep.inference.binary import Binary
from rocsweep.inference.fit import Inference
from rocsweep.inference.intervals import limits
from rocsweep.metrics import BINARY
from rocsweep.metrics.counts import net_benefit
from rocsweep.metrics.probabilities import BINS, Forecasts

_RISKS = np.arange(1, 100) / 100


def forecasts(job: Job, name: str) -> Forecasts:
    model = job.study.models[name]
    reason = "these are not two classes"
    if job.study.task != "binary" or (
        reason := obstacle_to(BINARY["brier"], name, model, job.study) or ""
    ):
        raise InputError(f"The curve cannot be drawn: {reason}.")
    return Forecasts(model.truth, model.scores.values, model.weighed)


def reliability(job: Job, name: str) -> pl.DataFrame:
    f, rate = forecasts(job, name), BINARY["precision"]
    bins, rows = f.bins, []
    mass, total = (tally(bins, BINS, amount) for amount in (f.mass, f.mass * f.p))
    model: Binary = job.study.models[name]
    for at in np.flatnonzero(mass):  # The rate in a bin is the precision of flagging that bin.
        inside = bins == at
        (fit,) = replace(model, predicted=inside).fit([rate], errors=True)
        _, low, high, _ = limits(fit, rate, Inference(level=job.inference.level))
        n = np.count_nonzero(inside) if f.design.count is None else f.design.count[inside].sum()
        rows.append((total[at] / mass[at], float(fit.value), float(low), float(high), int(n)))
    return pl.DataFrame(rows, ["predicted", "observed", "low", "high", "n"], orient="row")


def decision_curve(job: Job, name: str) -> pl.DataFrame:
    """Vickers and Elkin (2006), Medical Decision Making 26:565."""
    f = forecasts(job, name)
    reached = _RISKS.astype(f.p.dtype).searchsorted(f.p, "right")
    tp, fp = (
        tally(reached, len(_RISKS) + 1, f.mass * side)[::-1].cumsum()[::-1]
        for side in (f.truth, ~f.truth)
    )
    acting, all_treated = (
        Counts(tp[1:], fp[1:], tp[0] - tp[1:], fp[0] - fp[1:]),
        Counts(tp[0], fp[0], 0, 0),
    )
    benefits = [net_benefit(table, _RISKS).value for table in (acting, all_treated)]  # type: ignore[arg-type]
    return pl.DataFrame(
        {
            "threshold": _RISKS,
            "net_benefit": benefits[0],
            "treat_all": benefits[1],
            "treat_none": 0.0,
        }
    )
