"""Assignment of samples and variant files to batches. Per-sample rules run one job a batch."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from sigweave.digests import compute_digest


def get_batch_name(sample: str, batch_count: int | str) -> str:
    """Return a name such as `3of8`, or the sample's digest if `batch_count` is `per_sample`.

    It depends on `sample` alone, so adding a sample changes no other sample's batch.
    """
    if isinstance(batch_count, str):
        return compute_digest(sample)
    return f"{int(compute_digest(sample), 16) % batch_count + 1}of{batch_count}"


def assign_batches[T](
    items: Iterable[T], batch_count: int | str, get_name: Callable[[T], str] = str
) -> dict[str, list[T]]:
    """Group `items` by the batch of their names. Empty batches are omitted."""
    batches = defaultdict(list)
    for item in sorted(items, key=get_name):
        batches[get_batch_name(get_name(item), batch_count)].append(item)
    return dict(sorted(batches.items()))
