"""The shapes and the sample values of a model's inputs, from the user's options."""

import argparse
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy
import onnx

from berth_onnx import dimensions
from berth_onnx.model import Model, Record, Refusal
from berth_onnx.values import Shape, Value, from_array


@dataclass
class Inputs:
    values: dict[str, Value]
    extents: dict[str, int]
    unbound: list[str]
    """The options that would give the shapes that are missing."""
    ambiguous: dict[str, str]
    """The dimensions that the inputs give several extents, each with those extents in words."""


def add_options(parser: argparse.ArgumentParser) -> None:
    for option, form, meaning in [
        ("--dim", "NAME=N", "the extent of a symbolic dimension"),
        ("--shape", "INPUT=N,N,...", "an input's shape, for dimensions that have no name"),
        ("--fill", "INPUT=VALUE,...", "one value for every element of an input, or one for each"),
    ]:
        parser.add_argument(option, metavar=form, help=meaning, action="append", default=[])
    parser.add_argument("--inputs", metavar="FILE.npz", help="real inputs, by name")


def split_settings(option: str, texts: Iterable[str]) -> dict[str, str]:
    settings = {}
    for text in texts:
        name, _, value = text.rpartition("=")
        if not name:
            raise Refusal(f"{option} takes NAME=VALUE, not '{text}'")
        settings[name] = value
    return settings


def parse_extent(option: str, name: str, text: str) -> int:
    if not text.strip().isdecimal() or int(text) > dimensions.LARGEST_EXTENT:
        raise Refusal(f"{option} {name}: an extent is a whole number, not '{text}'")
    return int(text)


def require_known(given: Iterable[str], known: Iterable[str], kind: str) -> None:
    names = sorted(known)
    for name in given:
        if name not in names:
            raise Refusal(f"the model has no {kind} '{name}'; it has {', '.join(names) or 'none'}")


def read_samples(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            if not zipfile.is_zipfile(file):
                raise ValueError("it is not a .npz file; numpy.savez(FILE, NAME=ARRAY) writes one")
        with numpy.load(path, allow_pickle=False) as archive:
            return {name: numpy.asarray(array) for name, array in archive.items()}
    except (OSError, ValueError, zipfile.BadZipFile) as failure:
        raise Refusal(f"--inputs {path}: {getattr(failure, 'strerror', '') or failure}") from None


def convert(name: str, array: Any, element: int) -> Any:
    """To the input's type. A float may be rounded, but an integer must stay what it is."""
    wanted = numpy.dtype(onnx.helper.tensor_dtype_to_np_dtype(element))
    try:
        with numpy.errstate(all="ignore"):
            converted = array.astype(wanted)
        if array.dtype.kind not in "SUO" and (
            wanted.kind not in "biu" or (converted == array).all()
        ):
            return converted
    except (TypeError, ValueError):
        pass
    raise Refusal(f"the values given for '{name}' are not of its type, {wanted.name}")


def parse_number(name: str, text: str) -> int | float:
    word = text.strip().lower()
    try:
        if word in ("true", "false"):
            return int(word == "true")
        return int(word) if word.lstrip("+-").isdecimal() else float(word)
    except ValueError:
        raise Refusal(f"--fill {name}: '{text}' is not a number") from None


def fill(name: str, text: str, element: int, shape: Shape) -> Any:
    numbers = numpy.array([parse_number(name, part) for part in text.split(",")])
    array = numpy.empty(shape, convert(name, numbers, element).dtype)
    if len(numbers) not in (1, array.size):
        raise Refusal(f"--fill {name}: give 1 value or all {array.size}, not {len(numbers)}")
    array.flat[:] = convert(name, numbers, element)
    return array


def require_fit(name: str, shape: Shape, record: Record, extents: Mapping[str, int]) -> None:
    wanted = record.bind(extents)
    if len(wanted) != len(shape) or any(
        a not in (None, b) for a, b in zip(wanted, shape, strict=True)
    ):
        shown = ", ".join("?" if extent is None else str(extent) for extent in wanted)
        raise Refusal(f"'{name}' is given the shape {list(shape)}, but it must have [{shown}]")


def bind_dimensions(model: Model, texts: Iterable[str]) -> dict[str, int]:
    settings = split_settings("--dim", texts)
    records = [record for graph in model.graph.with_bodies() for record in graph.records.values()]
    symbols = {symbol for record in records for symbol in record.symbols()}
    formulas = {x for record in records for x in record.extents if isinstance(x, str)} - symbols
    require_known(settings.keys() - formulas, symbols, "symbolic dimension")
    extents = {name: parse_extent("--dim", name, text) for name, text in settings.items()}
    plain = {name: extent for name, extent in extents.items() if name not in formulas}
    for formula in extents.keys() & formulas:
        if (computed := dimensions.extent_of(formula, plain)) not in (None, extents[formula]):
            raise Refusal(f"--dim {formula}={extents[formula]}, but the others make it {computed}")
    return extents


def options_needed(name: str, record: Record | None, extents: Mapping[str, int]) -> list[str]:
    whole_shape = [f"--shape {name}=N,N,..."]
    if record is None or None in record.extents:
        return whole_shape
    options = []
    for text, extent in zip(record.extents, record.bind(extents), strict=True):
        if isinstance(text, str) and extent is None:
            if not dimensions.names_in(text):  # such as "-1", for any extent
                return whole_shape
            missing = sorted(dimensions.names_in(text) - extents.keys())
            if not missing:
                raise Refusal(f"the dimension '{text}' of '{name}' is no whole number from 0 up")
            options += [f"--dim {symbol}=N" for symbol in missing]
    return options


def extents_by_input(
    shapes: Mapping[str, Shape], records: Mapping[str, Record]
) -> dict[str, dict[int, str]]:
    """For each symbolic dimension, its extents in `shapes`, and the first input that has each."""
    found: dict[str, dict[int, str]] = {}
    for name in filter(records.__contains__, shapes):
        for symbol, extent in zip(records[name].extents, shapes[name], strict=True):
            if isinstance(symbol, str) and dimensions.names_in(symbol):
                found.setdefault(symbol, {}).setdefault(extent, name)
    return found


def ambiguity(record: Record, extents: Mapping[str, int], ambiguous: Mapping[str, str]) -> str:
    """Why the record could be bound in more than one way, or nothing."""
    for text in record.extents:
        if isinstance(text, str) and text not in extents:
            for symbol in [text, *sorted(dimensions.names_in(text))]:
                if symbol in ambiguous:
                    return ambiguous[symbol]
    return ""


def make(model: Model, options: argparse.Namespace) -> Inputs:
    declared = {value.name: value.type for value in model.graph.inputs}
    records = model.graph.records
    extents = bind_dimensions(model, options.dim)
    fills = split_settings("--fill", options.fill)
    samples = read_samples(options.inputs) if options.inputs else {}
    shapes = {
        name: tuple(parse_extent("--shape", name, part) for part in text.split(",") if part)
        for name, text in split_settings("--shape", options.shape).items()
    }
    require_known([*shapes, *fills, *samples], declared, "input")
    for name, array in samples.items():
        if name in fills:
            raise Refusal(f"both --inputs and --fill give the values of '{name}'; leave one out")
        if shapes.setdefault(name, array.shape) != array.shape:
            raise Refusal(
                f"--shape gives '{name}' the shape {list(shapes[name])}, "
                f"but --inputs gives it {list(array.shape)}"
            )
    for name in filter(records.__contains__, shapes):
        require_fit(name, shapes[name], records[name], extents)

    # What the user gave for one input binds its symbols for the others. Real models reuse a name
    # for different extents, which is a fault only where a shape has to come from that name.
    inputs = Inputs({}, extents, [], {})
    for symbol, givers in extents_by_input(shapes, records).items():
        if len(givers) == 1:
            extents[symbol] = next(iter(givers))
        else:
            each = " and ".join(f"{extent} in '{name}'" for extent, name in givers.items())
            inputs.ambiguous[symbol] = f"the dimension '{symbol}' is {each}"

    for name, kind in declared.items():
        element, sources = kind.tensor_type.elem_type, frozenset([name])
        if not element:
            inputs.values[name] = Value(sources=sources)
            continue
        if name not in shapes:
            if name in records and (cause := ambiguity(records[name], extents, inputs.ambiguous)):
                raise Refusal(f"{cause}, so '{name}' needs --shape {name}=N,N,...")
            if needed := options_needed(name, records.get(name), extents):
                inputs.unbound += [option for option in needed if option not in inputs.unbound]
            else:
                shapes[name] = tuple(extent or 0 for extent in records[name].bind(extents))
        if name in samples:
            inputs.values[name] = from_array(convert(name, samples[name], element), sources)
        elif name in fills and name in shapes:
            inputs.values[name] = from_array(
                fill(name, fills[name], element, shapes[name]), sources
            )
        else:
            inputs.values[name] = Value(element, shapes.get(name), sources=sources)
    return inputs
