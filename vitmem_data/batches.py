"""Running per-batch work over many images: in threads or on Ray, and resumably."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from vitmem_data.cache import Cache
from vitmem_data.errors import UnreadableImageError
from vitmem_data.parallel import chunks, in_batches

Work = Callable[[Sequence[Any]], list[Any]]  # one result, or one UnreadableImageError, for each item


def map_batches(
    setup: Callable[[], Work], items: Sequence[Any], size: int, label: str, ray: str | None = None
) -> Iterator[Any]:
    """Each item's result, in order. `setup` loads the model: here, or in each worker of the Ray cluster at `ray`."""
    if not items:
        return iter(())
    if ray:
        from vitmem_data.cluster import on_ray

        return chain.from_iterable(on_ray(ray, setup, items, size, label))
    return chain.from_iterable(in_batches(setup(), items, size, label))


def resumable(
    cache: Cache,
    names: Sequence[str],
    items: Sequence[Any],
    compute: Callable[[Sequence[Any]], Iterator[Any]],
    size: int,
) -> Iterator[Any]:
    """Each item's result, from the cache if it has the item's name. New ones are saved a batch at a time."""
    lacking = [place for place, name in enumerate(names) if cache.get(name) is None]
    computed, batches = compute([items[place] for place in lacking]), iter(chunks(lacking, size))
    fresh: dict[int, Any] = {}
    new = set(lacking)
    for place, name in enumerate(names):
        if place in new and not fresh:
            fresh = {member: next(computed) for member in next(batches)}
            cache.put((names[member], result) for member, result in fresh.items() if not isinstance(result, Exception))
        yield fresh.pop(place) if place in new else cache.get(name)
    next(computed, None)  # lets the progress bar and the workers finish


def readable(results: Iterable[Any]) -> list[Any]:
    """All of the results, for work that must not go on without an image."""
    listed = []
    for result in results:
        if isinstance(result, UnreadableImageError):
            raise result
        listed.append(result)
    return listed
