"""Goes through a graph in running order, and finds each tensor's shape."""

import contextlib
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from berth_onnx import bodies, sequences
from berth_onnx.findings import Finding, Findings
from berth_onnx.inputs import Inputs, ambiguity
from berth_onnx.model import Graph, Model, Node
from berth_onnx.operators import Operands, Operators, Origin, Outcome, unknown
from berth_onnx.values import RANDOM, NotComputed, Value, sources_of


@dataclass
class Walk:
    model: Model
    inputs: Inputs
    operators: Operators
    findings: Findings = field(default_factory=Findings)
    runs: bool = True
    """False in a body that is only being looked at."""

    def apart(self, runs: bool) -> "Walk":
        """A walk whose findings the caller may merge or drop."""
        return replace(self, findings=Findings(), runs=self.runs and runs)

    def graph(
        self, graph: Graph, outer: Mapping[str, Value], arguments: Sequence[Value]
    ) -> list[Value]:
        """Returns the graph's outputs. A name that nothing defines is left for C to report."""
        self.findings.graphs.add(graph)
        own: dict[str, Value] = {}
        scope = ChainMap(own, outer)  # type: ignore[arg-type]
        for name, tensor in graph.constants.items():
            own[name] = self.define(
                graph, name, Finding(self.operators.constant(tensor), Origin.INFERRED)
            )
        for number, declared in enumerate(graph.inputs):
            given = arguments[number] if number < len(arguments) else Value()
            found = Finding(given, Origin.INFERRED if given.is_known() else Origin.UNKNOWN)
            # A body's own word on its inputs need not hold in every iteration.
            own[declared.name] = self.define(graph, declared.name, found, self.model.is_observed)
        for node in graph.nodes:
            own |= self.node(graph, node, scope)
            for name in node.last_use_of:
                own.pop(name, None)
        return [scope.get(name) or Value() for name in graph.outputs]

    def node(self, graph: Graph, node: Node, scope: Mapping[str, Value]) -> dict[str, Value]:
        operands = [scope.get(name) or Value() if name else None for name in node.proto.input]
        outcome = self.apply(node, operands, scope)
        results = {}
        for index, (name, value) in enumerate(zip(node.proto.output, outcome.results, strict=True)):
            if not name:
                continue
            self.run_now(value)
            found = Finding(value, outcome.origin, outcome.deciding_inputs)
            if not value.is_known():
                value.sources |= sources_of(operands)
            elif index < outcome.steady_count or not outcome.origin.gives_a_shape():
                found = Finding(value, Origin.INFERRED)
            results[name] = self.define(graph, name, found, not outcome.is_invalid)
            for held in outcome.also_holds[index : index + 1]:
                self.findings.add(graph, name, replace(found, value=held))
            if not results[name].is_known():
                self.findings.cause = self.findings.cause or self.cause(graph, name, outcome)
        return results

    def cause(self, graph: Graph, name: str, outcome: Outcome) -> str:
        """Why a result has no shape, even from the file."""
        record = graph.records.get(name)
        doubt = ambiguity(record, self.inputs.extents, self.inputs.ambiguous) if record else ""
        if outcome.cause and doubt:
            return f"{outcome.cause}; the file's shape for '{name}' is no help, since {doubt}"
        return outcome.cause

    def apply(self, node: Node, operands: Operands, scope: Mapping[str, Value]) -> Outcome:
        if node.bodies:
            return bodies.apply(self, node, operands, scope)
        if not all(operand.is_known() for operand in operands if operand):
            return unknown(node)
        if sequences.handles(node, operands):
            return sequences.apply(node, operands)
        return self.operators.apply(node, operands)

    def run_now(self, value: Value) -> None:
        """Computes what comes from sample values, so that its operands can be freed.

        A failure matters only if a shape turns out to need this value.
        """
        if self.runs and value.recipe and value.sources - {RANDOM}:
            with contextlib.suppress(NotComputed):
                value.shape = value.content().shape

    def define(self, graph: Graph, name: str, found: Finding, may_use_file: bool = False) -> Value:
        """Notes the finding. The file's own shape is the last resort."""
        record = graph.records.get(name)
        extents = record.bind(self.inputs.extents) if record and may_use_file else [None]
        if record and record.element and None not in extents:
            shape = tuple(extent or 0 for extent in extents)
            recorded = Value(record.element, shape, sources=found.value.sources)
            origin = Origin.OBSERVED if self.model.is_observed else Origin.FROM_FILE
            if not found.value.is_known():
                found = Finding(recorded, origin)
            elif self.model.is_observed and graph is not self.model.graph:
                # It is the largest of all iterations, which may not be known here.
                self.findings.add(graph, name, Finding(recorded, found.origin))
        self.findings.add(graph, name, found)
        return found.value


def find_shapes(model: Model, inputs: Inputs) -> Findings:
    walk = Walk(model, inputs, Operators(model))
    walk.graph(model.graph, {}, list(inputs.values.values()))
    return walk.findings
