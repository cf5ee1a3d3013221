"""`rocsweep trec_eval`, which takes trec_eval's flags and prints its bytes."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from rocsweep.api.rank import RankOptions, read
from rocsweep.cli.show import tell
from rocsweep.core.errors import InputError, counted, listing
from rocsweep.metrics import RANKINGS
from rocsweep.metrics.kinds import QueryMetric
from rocsweep.metrics.tasks import TREC_FAMILIES
from rocsweep.render.exports import trec_line
from rocsweep.samples.description import RankingInput
from rocsweep.samples.queries import QuerySample

_SETS = {name: ["runid", *TREC_FAMILIES[name].split()] for name in ("official", "all_trec")}
_LACKING = (
    "relstring infAP gm_bpref Rprec_mult utility 11pt_avg binG G ndcg_rel Rndcg set_relative_P "
    "set_map num_nonrel_judged_ret rbp_resid unj"
)


def trec_eval(
    qrels: str,
    run: str,
    *,
    measures: Sequence[str] = ("official",),
    per_query: bool = False,
    complete: bool = False,
    level: int = 1,
    depth: int | None = None,
    judged_only: bool = False,
    no_summary: bool = False,
) -> list[str]:
    names = _measures(measures)
    dataset = read(
        RankOptions(qrels, run, relevance_level=level, depth=depth, judged_only=judged_only)
    )
    ((name, sample),), about = dataset.models.items(), dataset.description
    assert isinstance(about, RankingInput)
    for note in about.notes:
        tell(str(note))
    if (lacking := about.runs[name].missing_queries) and not complete:
        tell(
            f"Left out {counted(lacking, 'judged query', 'judged queries')} that the run lacks. "
            "With -c they count as 0."
        )
        sample = sample.take(np.flatnonzero(sample.run.retrieved))
    metrics = [x for each in names if isinstance(x := RANKINGS.get(each), QueryMetric)]
    lines = list(_of_queries(sample, metrics)) if per_query else []
    if not no_summary:
        lines += [f"{'runid':22}\tall\t{about.runs[name].tag or name}"] * ("runid" in names)
        lines += [trec_line(each, "all", _mean(each, sample)) for each in metrics]
    return lines


def _measures(given: Sequence[str]) -> list[str]:
    """In trec_eval's order. Of several lists of cut-offs for one measure, it takes the first."""
    known, wanted = _SETS["all_trec"], dict[str, str]()
    for each in given:
        family, dot, numbers = each.partition(".")
        takes_numbers = family in TREC_FAMILIES and re.fullmatch(r"[\d.]+(,[\d.]+)*", numbers)
        if (family not in known and each not in _SETS) or (dot and not takes_numbers):
            raise InputError(f"There is no measure {each!r} here. There are {listing(known, 30)}.")
        if each == "all_trec":
            tell(f"Of all_trec, these are not here: {listing(_LACKING.split(), 30)}.")
        for name in _SETS.get(each, [family]):
            wanted[name] = wanted.get(name) or numbers
    lists = (
        f"{name}.{','.join(sorted(set(wanted[name].split(',')), key=float))}"
        if wanted[name]
        else name
        for name in known
        if name in wanted
    )
    return [
        RANKINGS[x].name if x != "runid" else x for each in lists for x in RANKINGS.expanded(each)
    ]


def _of_queries(sample: QuerySample, metrics: Sequence[QueryMetric]) -> Iterator[str]:
    columns = [(each, sample.per_query(each).tolist()) for each in metrics if each.trec_per_query]
    for at, query in enumerate(sample.ids):
        yield from (trec_line(each, query, values[at]) for each, values in columns)


def _mean(metric: QueryMetric, sample: QuerySample) -> float:
    """Added up one by one, as trec_eval does, so that a value on the edge rounds the same way."""
    values = sample.per_query(metric)
    total = (np.log(values) if metric.geometric else values).cumsum()[-1]
    mean = total if metric.total else total / len(values)
    return float(np.exp(mean) if metric.geometric else mean)
