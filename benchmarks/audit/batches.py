"""Evaluates many samples in one call, as slices; and the usual practice on the same samples."""

import numpy as np
import polars as pl

import rocsweep as rs
from benchmarks.audit.tally import Limits, by_sample, percentiles, row
from rocsweep.metrics import CATALOGUES

_ROWS = 600_000  # in one call
_REPLICATES, _USUAL_ROWS = 200, 12_000_000  # of the percentile bootstrap, and all that it may draw


def _each(data, change):
    return {x: _each(y, change) if isinstance(y, dict) else change(y) for x, y in data.items()}


def evaluate(data, **options):
    """`data` has arrays, or dicts of them, with an axis of samples and then one of rows."""
    samples, rows = data["truth" if "truth" in data else "weight"].shape[:2]
    step, tables = max(_ROWS // rows, 9), []
    for start in range(0, samples, step):
        some = _each(data, lambda x, at=start: x[at : at + step].reshape(-1, *x.shape[2:]))
        by = start + np.arange(min(step, samples - start)).repeat(rows)
        result = rs.evaluate(**some, by=by, **options)
        tables.append((result.table, result.comparisons))
    return [pl.concat(each) for each in zip(*tables, strict=True)], result.input["task"]


def percentile_bootstrap(data, random, **options):
    """The values of replicates of rows, or of clusters, for as many samples as is affordable."""
    samples, rows = data["truth"].shape[:2]
    samples = min(samples, max(_USUAL_ROWS // (rows * _REPLICATES), 40))
    units = data["cluster"][0] if "cluster" in data else np.arange(rows)
    size = units.max() + 1
    drawn = random.multinomial(size, np.full(size, 1 / size), samples * _REPLICATES)[:, units]
    repeated = _each(
        {x: y for x, y in data.items() if x != "cluster"},
        lambda x: x[:samples].repeat(_REPLICATES, 0),
    )
    (table, _), _ = evaluate(repeated | {"count": drawn}, **options, interval=None)
    return table


def rows_of(
    about,
    data,
    truths,
    random,
    *,
    usual=True,
    regular=lambda _: False,
    compared=lambda _: True,
    **options,
):
    """A row for each metric of the model `a`, and for its difference from `b`."""
    metrics = list(truths["a"])
    (table, comparisons), task = evaluate(data, metrics=metrics, **options)
    options.pop("interval", None), options.pop("replicates", None)
    drawn = percentile_bootstrap(data, random, metrics=metrics, **options) if usual else None
    delong = (
        evaluate(data, metrics="auc", interval="delong", **options)[0] if "auc" in metrics else None
    )
    found = []
    for name in metrics:
        a, b = (truths[model][name] for model in "ab")
        plain = [None, None]
        if name == "auc":
            plain = [
                Limits(*by_sample(delong[0], name, model="a")),
                Limits(*by_sample(delong[1], name)),
            ]
        elif drawn is not None:
            first, second = (
                by_sample(drawn, name, "value", model=x)[0].reshape(-1, _REPLICATES) for x in "ab"
            )
            plain = [percentiles(first), percentiles(first - second)]
        own, both = (
            Limits(*by_sample(table, name, model="a")),
            Limits(*by_sample(comparisons, name)),
        )
        lower = CATALOGUES[task][name].better == "lower"
        found += row(about, name, a, own, plain[0], lower_is_better=lower, regular=regular(name))
        if not compared(name):
            continue
        found += row(
            about,
            name,
            a - b,
            both,
            plain[1],
            compared=True,
            lower_is_better=lower,
            regular=regular(name),
        )
    return found


def true_values(metrics, **population):
    """On the whole population, by the same definitions that the tests hold to their oracles."""
    result = rs.evaluate(**population, metrics=metrics, interval=None)
    return {model: {name: result[model][name].value for name in metrics} for model in "ab"}
