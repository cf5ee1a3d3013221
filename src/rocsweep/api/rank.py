"""The whole answer for one or more search runs."""

from collections.abc import Sequence
from dataclasses import MISSING, dataclass

import numpy as np

from rocsweep.analysis.choice import Asked, choose
from rocsweep.analysis.conclusion import conclude
from rocsweep.analysis.setup import Analysis, baseline_of
from rocsweep.analysis.slices import measure_all
from rocsweep.analysis.ties import on_ties, together
from rocsweep.api.arguments import GateOptions
from rocsweep.core.errors import InputError
from rocsweep.core.options import option, takes
from rocsweep.core.ranking import Rules
from rocsweep.prepare import query_tables, searches
from rocsweep.prepare.request import listed
from rocsweep.prepare.run_columns import Names
from rocsweep.prepare.runs import Dense, Reader
from rocsweep.readers.files import FileOptions
from rocsweep.readers.names import locate
from rocsweep.results.gate import requirements
from rocsweep.results.result import Result
from rocsweep.results.table import Part, Place
from rocsweep.samples.dataset import Dataset
from rocsweep.samples.queries import QuerySample
from rocsweep.stats.uncertainty import IntervalOptions


@dataclass(frozen=True)
class _Searches:
    qrels: object = option(
        MISSING,
        "The judgements: a file, a data frame, records, a matrix, or for each query a dict of "
        "grades or a list of relevant ids. Without `runs`, one table of query, grade and score.",
    )
    runs: object = option(
        None,
        "A run in one of the same forms (lists in rank order), a list of paths, or a dict of "
        "runs by name.",
    )


@dataclass(frozen=True, kw_only=True)
class RankOptions(GateOptions, IntervalOptions, _Searches):
    interval: str | None = option("auto", '`"auto"`, `"bootstrap"` or None.')
    replicates: int = 10_000
    test: str = option("t", '`"t"` or `"randomisation"`, for paired differences.')
    metrics: str | Sequence[str] | None = option(
        None, "Names from `rocsweep metrics`, or trec_eval's."
    )
    preset: str | None = option(None, '`"trec"` for trec_eval\'s default set, or `"rag"`.')
    per_query: bool = option(False, "Also give a row for each query.")
    relevance_level: float = option(1, "The lowest grade that counts as relevant.")
    depth: int | None = option(None, "Ignore documents below this rank.")
    judged_only: bool = option(False, "Remove unjudged documents from the runs.")
    gain: str = option(
        "linear", '`"linear"` (the grade) or `"exponential"` (2 to the grade, minus 1).'
    )
    ties: str | None = option(
        None,
        '`"trec"` (the default, where documents have ids), `"expected"`, `"best"` or `"worst"`.',
    )
    query: str | None = option(None, "The query column of a table, if its name is not a usual one.")
    doc: str | None = option(None, "The document column.")
    grade: str | None = option(None, "The grade column.")
    score: str | Sequence[str] | None = option(
        None, "The score column; in one table, several make several runs."
    )
    relevant: str | None = option(
        None, "The column that holds a list of each query's relevant ids."
    )
    retrieved: str | Sequence[str] | None = option(
        None, "That of its retrieved ids, the best first."
    )
    lower: str | Sequence[str] | bool | None = option(
        None, "The runs in which a lower score is better, as with distances; or True for all."
    )
    keep_first: bool = option(False, "Keep the best of a document's repeats, in place of an error.")
    skip_self: bool = option(False, "Ignore a document whose id is the query's.")
    queries: object = option(None, "The only queries to use: a list of ids, or a table with them.")
    by: object = option(
        None, "Columns of that table, or of the one table, to slice the queries by."
    )
    encoding: str | None = option(None, "That of text files, if it is known.")

    def __post_init__(self) -> None:
        if self.test not in ("t", "randomisation", "randomization"):
            raise InputError(f"There is no test {self.test!r}. Choose t or randomisation.")
        if self.interval in ("delong", "exact"):
            raise InputError(
                f"The {self.interval} interval is not for rankings. Choose auto, bootstrap or none."
            )
        super().__post_init__()

    @property
    def names(self) -> Names:
        given: Names = {
            "query": self.query or "",
            "doc": self.doc or "",
            "grade": self.grade or "",
            "relevant": self.relevant or "",
        }
        if isinstance(self.retrieved, str) and self.runs is not None:
            given = {**given, "retrieved": self.retrieved}
        return {part: name for part, name in given.items() if name}


@takes(RankOptions)
def rank(options: RankOptions) -> Result:
    """Measure search runs against relevance judgements, with intervals, and compare them.

    Returns:
        The means over queries, their comparisons and notes, and the gate if one was asked for.

    >>> rank({"q1": {"a": 1}, "q2": {"b": 1}}, {"q1": ["a", "x"], "q2": ["x", "b"]})["mrr"].value
    0.75
    """
    asked = Asked.of(options.metrics, options.preset, *options.bars.values())
    asked.check("ranking")
    required = requirements(asked.catalogue("ranking"), options.bars)
    dataset = read(options)
    metrics = choose(dataset, asked, [each.metric for each in required])
    baseline = baseline_of(dataset, options.baseline)
    analysis = Analysis(
        dataset,
        metrics,
        options,
        baseline,
        required,
        randomise=options.test != "t",
        by_default=asked.nothing,
    )
    measured = measure_all(analysis)
    for name, run in dataset.models.items() if options.per_query else ():
        after_slices = sum(len(each.labels) + 1 for each in dataset.groupings) + 1
        queries = Place(run.rows.query + after_slices, Part.QUERY, np.array(run.ids, object))
        for metric in metrics:
            measured.rows.add_estimate(queries, name, metric.name, run.per_query(metric), 1)
    ties = (on_ties(name, run, metrics) for name, run in dataset.models.items())
    return conclude(analysis, measured, together([note for note in ties if note is not None]))


def read(options: RankOptions) -> Dataset[QuerySample]:
    """A sample of queries for each run."""
    scores = [*listed(options.score), *listed(options.retrieved)]
    reader = Reader(options.names, scores, FileOptions(encoding=options.encoding))
    found = reader.read(options.qrels, options.runs)
    if options.ties == "trec" and not searches.has_ids(found):
        raise InputError("trec_eval orders ties by document id. Name that column with `doc`.")
    # Row order must not settle ties: tables without ids are often sorted by grade.
    ties = options.ties or ("trec" if searches.has_ids(found) else "expected")
    rules = Rules(options.relevance_level, options.depth, options.judged_only, options.gain, ties)
    names = list(found.runs)
    if isinstance(options.lower, bool):
        lower = dict.fromkeys(names, options.lower)
    else:
        lower = {
            names[at]: True for x in listed(options.lower) for at in locate(x, names, "the runs")
        }
    runs = searches.matched(found, searches.Handling(lower, options.keep_first, options.skip_self))
    table = None if isinstance(found, Dense) else found.table
    chosen = query_tables.choose(runs.queries, options.queries, options.by, table, reader)
    return searches.dataset_of(runs, rules, chosen)
