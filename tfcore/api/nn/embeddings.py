"""Looking up rows of a table, which may be split over several tensors."""

from collections.abc import Callable, Sequence
from typing import Any

from tfcore.api import clipping
from tfcore.api.partitioned_variables import PartitionedVariable
from tfcore.graph import dtypes
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import colocate_with, name_scope
from tfcore.graph.tensor import Tensor
from tfcore.ops import arithmetic, basic, casting, filling, gathering, joining, masking, shaping


def _by_remainder(ids: Tensor, shards: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    return ids % len(shards), ids // len(shards)


def _by_range(ids: Tensor, shards: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Each shard holds consecutive ids, and the first few hold one more than the rest."""
    total = arithmetic.add_n([shaping.shape(shard, out_type=ids.dtype)[0] for shard in shards])
    rows, longer = total // len(shards), total % len(shards)
    shard = arithmetic.maximum(ids // (rows + 1), (ids - longer) // arithmetic.maximum(rows, 1))
    return shard, ids - shard * rows - arithmetic.minimum(shard, longer)


# Each gives every id's shard, and its row there.
_STRATEGIES: dict[str, Callable[..., tuple[Tensor, Tensor]]] = {
    "mod": _by_remainder,
    "div": _by_range,
}


def _gather(table: Tensor, ids: Tensor, name: str | None = None) -> Tensor:
    with colocate_with(table):
        return gathering.gather(table, ids, name=name)


def _gather_from_shards(shards: Sequence[Tensor], ids: Tensor, strategy: str) -> Tensor:
    if strategy not in _STRATEGIES:
        raise ValueError(f"partition_strategy must be 'mod' or 'div', got {strategy!r}.")
    flat = shaping.reshape(ids, [-1])
    shard_of, row_of = _STRATEGIES[strategy](flat, shards)
    shard_of = casting.cast(shard_of, dtypes.int32)
    rows = masking.dynamic_partition(row_of, shard_of, len(shards))
    places = masking.dynamic_partition(filling.range(shaping.size(flat)), shard_of, len(shards))
    found = gathering.dynamic_stitch(places, list(map(_gather, shards, rows)))
    shape = joining.concat([shaping.shape(ids), shaping.shape(shards[0])[1:]], 0)
    result = shaping.reshape(found, shape)
    result.set_shape(ids.shape.concatenate(shards[0].shape[1:]))
    return result


def embedding_lookup(
    params: Any,
    ids: Any,
    partition_strategy: str = "mod",
    name: str | None = None,
    validate_indices: bool = True,
    max_norm: Any = None,
) -> Tensor:
    """A list or a partitioned variable holds the table's shards. Ids are always checked."""
    is_split = isinstance(params, (list, PartitionedVariable))
    given = list(params) if is_split else [params]
    if params is None or not given:
        raise ValueError("embedding_lookup needs at least one table in `params`.")
    with name_scope(name, "embedding_lookup", [*given, ids]) as name:
        shards = [convert_to_tensor(shard, name="params") for shard in given]
        ids = convert_to_tensor(ids, name="ids")
        if len(shards) == 1:
            rows = _gather(shards[0], ids, name)
        else:
            rows = _gather_from_shards(shards, ids, partition_strategy)
        if max_norm is not None:
            axes = filling.range(shaping.rank(ids), shaping.rank(rows))
            rows = clipping.clip_by_norm(rows, max_norm, axes)
        return basic.identity(rows)
