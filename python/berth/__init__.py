"""Plans tensor arenas, and checks plans.

>>> import berth
>>> berth.plan([(0, 2, 100), (1, 3, 50), (2, 4, 100)]).arena_bytes
150
"""

import math
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from berth import _files, _library
from berth._bundle import left_out
from berth._library import version
from berth._results import Check, DoesNotFit, Error, Plan, Row

__all__ = ["Check", "DoesNotFit", "Error", "Plan", "Row", "check", "left_out", "plan", "version"]

_Path: TypeAlias = str | os.PathLike[str]
_Rows: TypeAlias = Iterable[Sequence[int | None]]

_LARGEST = 2**64 - 1
_MOST_THREADS = 256


def plan(
    source: _Path | _Rows,
    *,
    planner: str = "auto",
    capacity: int | None = None,
    alignment: int | None = None,
    time_limit: float | None = None,
    threads: int = 1,
    seed: int = 0,
    dims: Mapping[str, int] | None = None,
    inputs: Mapping[str, Any] | _Path | None = None,
    in_place: bool = False,
    output: _Path | None = None,
    options: Sequence[str] = (),
) -> Plan:
    """Places rows of (lower, upper, size), or the buffers of any file that berth-plan reads.

    capacity    the size to fit; the first plan that fits will do, and none raises DoesNotFit
    alignment   aligns every offset and rounds every size up
    time_limit  seconds to search, instead of a fixed amount of work; 0 means until it is proved

    Only for a file:

    dims        the extents of an ONNX model's symbolic dimensions
    inputs      sample values of an ONNX model's inputs: arrays by name, or a .npz file
    in_place    plans an ONNX model's views and element-wise operators in place
    output      a file to write the plan to, as .csv, .json, .h, .svg, .html or .tflite
    options     any other arguments of berth-plan

    Raises Error if it cannot run. Ctrl-C ends the search, and raises KeyboardInterrupt.
    """
    _require_range("threads", threads, 1, _MOST_THREADS)
    _require_range("seed", seed, 0)
    if time_limit == math.inf:
        time_limit = 0
    if time_limit is not None and not time_limit >= 0:
        raise Error(f"time_limit must be a number of seconds from 0 up, not {time_limit!r}")
    _require_arena(capacity, alignment)
    if not isinstance(source, str | os.PathLike):
        if dims or inputs is not None or in_place or output is not None or options:
            raise Error("dims, inputs, in_place, output and options are only for a file")
        table = _library.make_table(source, alignment or 1, capacity)
        return _library.plan(table, planner, time_limit, seed, threads)

    arguments = _arguments(
        options,
        planner=planner,
        capacity=capacity,
        align=alignment,
        time_limit=None if time_limit is None else float(time_limit),
        threads=threads,
        seed=seed,
        output=None if output is None else os.fspath(output),
    )
    arguments += [f"--dim={name}={extent}" for name, extent in (dims or {}).items()]
    arguments += ["--in-place"] if in_place else []
    return _files.plan(os.fspath(source), arguments, inputs)


def check(
    source: _Path | _Rows,
    offsets: Iterable[int] | None = None,
    *,
    capacity: int | None = None,
    alignment: int | None = None,
    options: Sequence[str] = (),
) -> Check:
    """Judges `offsets` for rows, or the offsets that a file has.

    An invalid plan is an answer, which is false. Raises Error if it cannot judge.
    """
    _require_arena(capacity, alignment)
    if isinstance(source, str | os.PathLike):
        if offsets is not None:
            raise Error("a file has its own offsets; to judge others, check its plan's rows")
        arguments = _arguments(options, capacity=capacity, align=alignment)
        return _files.check(os.fspath(source), arguments)
    if offsets is None:
        raise Error("give the offsets to check, one for each row")
    if options:
        raise Error("options are only for a file")
    return _library.check(_library.make_table(source, alignment or 1, capacity), offsets)


def _require_range(name: str, value: int, least: int, most: int = _LARGEST) -> None:
    # ctypes would cut a number that is out of range down to its low bits.
    if not (hasattr(value, "__index__") and least <= operator.index(value) <= most):
        raise Error(f"{name} must be an integer from {least} to {most}, not {value!r}")


def _require_arena(capacity: int | None, alignment: int | None) -> None:
    if capacity is not None:
        _require_range("capacity", capacity, 0)
    if alignment is not None:
        _require_range("alignment", alignment, 1)


def _arguments(options: Sequence[str], **values: object) -> list[str]:
    if isinstance(options, str):
        raise Error(f"options must be a list of arguments, such as {options.split()!r}")
    named = {name.replace("_", "-"): value for name, value in values.items()}
    return [*(f"--{name}={value}" for name, value in named.items() if value is not None), *options]
