"""Which operations a run needs, and which of them read and write which variables."""

from collections.abc import Collection, Mapping
from operator import attrgetter

from tfcore.compiler.diagnostics import failure
from tfcore.compiler.pruning import Pruned, ref_positions
from tfcore.graph.constant import Const
from tfcore.graph.errors import InvalidArgumentError
from tfcore.graph.opdef import HostOp
from tfcore.graph.operation import Operation
from tfcore.graph.tensor import Tensor
from tfcore.ops.basic import Identity
from tfcore.ops.state import InitializedValue


class Dependencies:
    """The order that a pruned graph demands. A variable is identified by the op that declares it.

    Of the tensors that the graph is given, each is `fed`, one of `outer_variables`, or a constant.
    """

    def __init__(
        self, pruned: Pruned, fed: Collection[Tensor], outer_variables: Mapping[Tensor, Operation]
    ) -> None:
        self.pruned = pruned
        self.fed = fed
        self.before = {
            op: {tensor.op for tensor in inputs if tensor not in pruned.given}.union(
                earlier for earlier in op.control_inputs if earlier.block is op.block
            )
            for op, inputs in pruned.inputs.items()
        }
        self.ops = sorted(self.before, key=attrgetter("_id"))
        for op in self.ops:
            if isinstance(op.definition, InitializedValue):
                self.before[op].update(self.before.keys() & op.definition.initializers(op))

        # Tensors that stand for a variable, to be read when their consumer runs.
        self.variables = dict(outer_variables)
        self.written: dict[Operation, list[Operation]] = {}
        # Ops that order others but have nothing to run.
        self.inert: set[Operation] = set()
        for op in self.ops:
            self._classify(op)

    def is_constant(self, tensor: Tensor) -> bool:
        return isinstance(tensor.op.definition, Const) and tensor not in self.fed

    def _classify(self, op: Operation) -> None:
        taken = [op.inputs[at] for at in ref_positions(op)]
        written = self.pruned.written(op)
        if any(tensor not in self.variables for tensor in (*taken, *written)):
            raise failure(InvalidArgumentError, op, "cannot use a variable that is being fed")
        if written:
            self.written[op] = list(dict.fromkeys(self.variables[tensor] for tensor in written))

        variable = None
        if op.outputs and op.outputs[0].dtype._is_ref_dtype:
            variable = self.variables[taken[0]] if taken else op
        elif isinstance(op.definition, Identity) and not op.control_inputs:
            # This is the "read" node of a variable.
            source = op.inputs[0]
            variable = source.op if self.variables.get(source) is source.op else None
        if variable and op.outputs[0] not in self.fed:
            self.variables[op.outputs[0]] = variable

        is_host = isinstance(op.definition, HostOp)
        is_given = not op.inputs and not is_host and all(t in self.fed for t in op.outputs)
        if (variable and not taken) or is_given or isinstance(op.definition, Const):
            self.inert.add(op)
