"""What the compiler needs to know about the generated CUDA."""

from typing import TYPE_CHECKING

from tfcore.plugin import Executable, Value, dtypes
from tfcore.plugin.schedule import Schedule, View
from tfcore_cuda.executable import LoadedSchedule, matrices_of
from tfcore_cuda.launches import parts_to_cover
from tfcore_cuda.regions import columns_per_block
from tfcore_cuda.scalars import RARE_FUNCTIONS

if TYPE_CHECKING:
    from tfcore_cuda.device import CudaDevice

_STRUCTURAL = {"pad", "concatenate", "iota", "gather", "reduce"}
_FUSED_DTYPES = dtypes.STORABLE - dtypes.COMPLEX
_ENOUGH_BLOCKS = 256
# A second kernel costs about as much as one block takes over this many terms.
_TERMS_PER_BLOCK = 16_384


class CudaGenerator:
    def __init__(self, device: "CudaDevice") -> None:
        self._device = device

    def partial_results(self, reduction: Value) -> int:
        (x,), last = reduction.inputs, max(reduction.attrs["axes"])
        along_rows = set(x.shape[last + 1 :]) <= {1}
        results = reduction.size
        blocks = results if along_rows else parts_to_cover(results, columns_per_block(results))
        return min(_ENOUGH_BLOCKS, x.size // _TERMS_PER_BLOCK) // blocks

    def can_fuse(self, value: Value) -> bool:
        primitive = value.primitive
        if primitive.kind == "elementwise":
            is_known = primitive.required or primitive.name in RARE_FUNCTIONS
        else:
            is_known = primitive.kind == "view" or primitive.name in _STRUCTURAL
        return is_known and all(x.dtype in _FUSED_DTYPES for x in (value, *value.inputs))

    def accepts(self, value: Value, operand: int, view: View) -> bool:
        uses_blas = value.primitive.name == "matmul" and value.dtype in dtypes.INEXACT
        return uses_blas and matrices_of(view) is not None

    def load(self, schedule: Schedule) -> Executable:
        return LoadedSchedule(schedule, self._device)
