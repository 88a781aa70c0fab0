"""The way from raw columns to a network's code, as ONNX: `Layout`, then `DenseEncoder`."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from spanfit.modeling.dense import DenseEncoder
from spanfit.modeling.layout import Cycle, Layout
from spanfit.modeling.onnx_graph import Graph, Value
from spanfit.tables.table import Column, ColumnType
from spanfit.tables.words import BOOLEAN_PAIRS, fold


def encode(graph: Graph, layout: Layout, encoder: DenseEncoder) -> Value:
    vocabularies = iter(layout.vocabularies)
    numbers, codes = [], []
    for column in layout.columns:
        if column.type is ColumnType.TEXT:
            words = {word: code for code, word in enumerate(next(vocabularies), 1)}
            codes.append(graph.look_up(graph.input(column.name, object), _in_any_case(words)))
        else:
            numbers.append(_boolean(graph, column) if column.spelling else _number(graph, column))
    inputs = [numbers[at] for at in layout.used_numbers]
    inputs += [_phase(graph, numbers[cycle.source], cycle) for cycle in layout.cycles]
    parts = _encode_numbers(graph, graph.beside(*inputs), encoder) if inputs else []
    if codes:
        parts.append(_one_hot(graph, graph.beside(*codes), encoder))
    return graph.beside(*parts)


def _in_any_case(codes: Mapping[str, int]) -> dict[str, int]:
    """ONNX cannot fold case, so the usual other spellings are listed."""
    folded = {fold(word): code for word, code in codes.items()}
    cases = (str.lower, str.upper, str.title, str.capitalize)
    return {case(word): code for word, code in folded.items() for case in cases} | dict(codes)


def _boolean(graph: Graph, column: Column) -> Value:
    pairs = (*BOOLEAN_PAIRS, ("0", "1"), column.spelling)
    words = {word: code for pair in pairs for code, word in enumerate(pair, 1)}
    codes = graph.look_up(graph.input(column.name, object), _in_any_case(words))
    return graph.op("Gather", np.array([np.nan, 0, 1]), codes)


def _number(graph: Graph, column: Column) -> Value:
    value = graph.input(column.name, np.float64)
    for marker in column.missing_markers:
        with suppress(ValueError):  # a marker that is a word cannot arrive as a number
            is_marker = graph.op("Equal", value, np.float64(marker))
            value = graph.op("Where", is_marker, np.float64(np.nan), value)
    return value


def _phase(graph: Graph, seconds: Value, cycle: Cycle) -> Value:
    """Mod keeps the sign of a time before 1970, so the remainder is worked out by hand."""
    steps = graph.op("Floor", graph.op("Div", seconds, np.float64(cycle.step)))
    turns = graph.op("Floor", graph.op("Div", steps, np.float64(cycle.turn)))
    phase = graph.op("Sub", steps, graph.op("Mul", turns, np.float64(cycle.turn)))
    if cycle.fill is None:
        return phase
    return graph.op("Where", graph.op("IsNaN", seconds), np.float64(cycle.fill), phase)


def _encode_numbers(graph: Graph, numbers: Value, encoder: DenseEncoder) -> list[Value]:
    scaling, missing = encoder.scaling, graph.op("IsNaN", numbers)
    known = graph.op("Where", missing, scaling.center, numbers)
    centred = graph.op("Sub", graph.clip(known, scaling.lowest, scaling.highest), scaling.center)
    code = graph.cast(graph.op("Mul", centred, scaling.scale), np.float32)
    if ramps := encoder.ramps:
        sources = graph.columns(graph.op("Asinh", code), ramps.source)
        lines = graph.op("Add", graph.op("Mul", sources, ramps.slope.T), ramps.shift.T)
        code = graph.clip(lines, ramps.floor.T, ramps.ceiling.T)
    if not len(encoder.flagged):
        return [code]
    return [code, graph.columns(graph.cast(missing, np.float32), encoder.flagged)]


def _one_hot(graph: Graph, codes: Value, encoder: DenseEncoder) -> Value:
    offsets, slots = (np.asarray(part, np.int64) for part in encoder.levels)
    places = graph.op("Gather", slots, graph.op("Add", codes, offsets))
    shape = graph.op(
        "Concat", graph.op("Shape", codes, end=1), slots.max(keepdims=True) + 1, axis=0
    )
    ones = graph.op("Expand", np.float32(1), graph.op("Shape", codes))
    return graph.op("ScatterElements", graph.op("ConstantOfShape", shape), places, ones, axis=1)
