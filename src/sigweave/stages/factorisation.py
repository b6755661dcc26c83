"""The jobs of de novo extraction: searches, NMF replicates for each rank, and their gather.

The rank is the number of signatures. `inputs` are the arguments of `prepare_extraction`.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from sigweave.extraction.extract import build_solution, extract_signatures
from sigweave.extraction.results import Candidates, Replicates, SearchResult
from sigweave.extraction.selection import plan_replicate_counts
from sigweave.stages.signatures import ExtractionResult, build_extraction_result, prepare_extraction
lazy from sigweave.extraction.sparse_method import SearchTask

_PILOT_REPLICATE_COUNT = 8  # per rank, in the pilot extraction that finds the range of ranks


def search_signatures(
    part_index: int, part_count: int, **inputs: Any
) -> list[tuple[SearchTask, SearchResult]]:
    """Run every `part_count`-th task of the searches, starting at `part_index`."""
    extraction_input = prepare_extraction(**inputs)
    counts = extraction_input.counts
    extractor = extraction_input.method.create_sparse_extractor(counts)
    tasks = extractor.list_search_tasks() if counts.size else []
    return list(extractor.run_searches(tasks[part_index::part_count]).items())


def plan_replicates(
    search_parts: Iterable[Iterable[tuple[SearchTask, SearchResult]]] = (), **inputs: Any
) -> dict[str, Any]:
    """Return the `candidates`, and the `ranks` (first, last) that are worth testing.

    A method without searches has no candidates, and finds the ranks by a pilot extraction.
    """
    extraction_input = prepare_extraction(**inputs)
    counts = extraction_input.counts
    method = extraction_input.method
    if not counts.size:
        return {"candidates": None, "ranks": (1, 0)}  # an empty range
    candidates = None
    if results := {task: result for part in search_parts for task, result in part}:
        extractor = method.create_sparse_extractor(counts)
        candidates = extractor.pool_searches(results)
        ranks = list(plan_replicate_counts({}, counts, candidates, None, None, method.fixed_count))
    else:
        ranks = list(
            extract_signatures(counts, method, replicate_count=_PILOT_REPLICATE_COUNT).solutions
        )
    return {"candidates": candidates, "ranks": (min(ranks, default=1), max(ranks, default=0))}


def factorise_replicates(
    rank: int,
    start_index: int,
    stop_index: int,
    candidates: Candidates | None = None,
    **inputs: Any,
) -> Replicates | None:
    """Run the bootstrap replicates in `range(start_index, stop_index)`, unless no count exists."""
    extraction_input = prepare_extraction(**inputs)
    counts = extraction_input.counts
    if not counts.size:
        return None
    return extraction_input.method.run_replicates(
        counts, rank, range(start_index, stop_index), candidates
    )


def gather_replicates(
    rank: int | None,
    ranks: Sequence[int] | None,
    replicates: int | None,
    candidates: Candidates | None = None,
    chunks: Sequence[Replicates] = (),
    **inputs: Any,
) -> ExtractionResult:
    """Build a consensus solution for each rank in `chunks`, choose the rank, and build its tables.

    `chunks` must be sorted by rank and replicate index. Any further ranks or replicates that the
    choice requires are computed here, so the plan affects only the run time.
    """
    extraction_input = prepare_extraction(**inputs)
    counts = extraction_input.counts
    method = extraction_input.method
    rank_scan = None
    if counts.size and chunks:
        solutions = {
            chunk_rank: build_solution(
                counts, method, Replicates.concatenate(list(rank_chunks)), candidates
            )
            for chunk_rank, rank_chunks in groupby(
                chunks, key=lambda chunk: chunk.signatures.shape[1]
            )
        }
        rank_scan = extract_signatures(counts, method, ranks, replicates, candidates, solutions)
    return build_extraction_result(extraction_input, rank, ranks, replicates, rank_scan)
