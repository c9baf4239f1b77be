"""Planners for `exec:`, sound and faulty: planner.py METHOD FAULT IN OUT [CAPACITY].

They share nothing with Berth, so they test the suite as a stranger's program would.
"""

import os
import sys
import time

METHOD, FAULT, IN, OUT = sys.argv[1:5]


def float32(value):
    drop = max(0, value.bit_length() - 24)
    return (value + (1 << drop >> 1)) >> drop << drop


def int32(value):
    return (value + 2**31) % 2**32 - 2**31


def same(value):
    return value


# How a faulty planner reads a number.
TIMES = {
    "time-int32": int32,
    "time-uint32": lambda t: t % 2**32,
    "time-clamped": lambda t: min(t, 2**32 - 1),
    "time-uint16": lambda t: t % 2**16,
    "time-float": float32,
    "time-double": lambda t: int(float(t)),
    "time-as-text": str,
}
SIZES = {
    "size-uint32": lambda s: s % 2**32,
    "size-clamped": lambda s: min(s, 2**31 - 1),
    "size-float": float32,
    "size-double": lambda s: int(float(s)),
    "size-in-words": lambda s: s // 4 * 4,
    "size-one-is-none": lambda s: 0 if s == 1 else s,
    "size-page-plus-one": lambda s: s - (s % 4096 == 1 and s > 4096),
    "size-24-bit": lambda s: s % 2**24,
    "size-divides": lambda s: s * s // s,
}
ALIGNMENTS = {
    "align-ignored": lambda a: 1,
    "align-up-to-64": lambda a: min(a, 64),
    "align-up-to-1m": lambda a: min(a, 2**20),
    "align-32-bit": lambda a: a % 2**32 or 1,
    "align-lowest-bit": lambda a: a & -a,
}
OFFSETS = {
    "offset-uint32": lambda o: o % 2**32,
    "offset-int32": int32,
    "offset-double": lambda o: int(float(o)),
    "offset-48-bit": lambda o: o % 2**48,
    "offset-six-digits": lambda o: f"{o:g}",
    "offset-negative": lambda o: o - 1,
    "offset-fraction": lambda o: f"{o}.5",
    "offset-empty-for-zero": lambda o: o or "",
}
# When a faulty planner overlooks that two buffers are alive together.
BLIND = {
    "one-shared-step": lambda a, b: min(a.upper, b.upper) - max(a.lower, b.lower) == 1,
    "identical-lifetimes": lambda a, b: (a.lower, a.upper) == (b.lower, b.upper),
    "identical-rows": lambda a, b: (a.lower, a.upper, a.size) == (b.lower, b.upper, b.size),
    "same-birth": lambda a, b: a.lower == b.lower and a.upper != b.upper,
    "same-death": lambda a, b: a.upper == b.upper and a.lower != b.lower,
    "contains": lambda a, b: a.lower < b.lower and b.upper < a.upper,
    "contained": lambda a, b: b.lower < a.lower and a.upper < b.upper,
    "one-step-life": lambda a, b: b.upper - b.lower == 1,
    "long-life": lambda a, b: b.upper - b.lower > 50000,
    "in-place": lambda a, b: a.size == b.size and b.upper - 1 == a.lower and a.size >= 1024,
    "distant-rows": lambda a, b: abs(a.row - b.row) > 1000,
    "tiny-beside-huge": lambda a, b: a.size * 2**20 < b.size and a.size > 0,
    "pins-not-avoided": lambda a, b: b.pin is not None,
    "later-pins": lambda a, b: b.pin is not None and b.lower > a.lower,
    "same-id-in-lower-case": lambda a, b: a.id.lower() == b.id.lower(),
    "same-id-as-number": lambda a, b: a.id.lstrip("0") == b.id.lstrip("0"),
    "same-id-cut-short": lambda a, b: a.id[:63] == b.id[:63],
}
# How many bytes too small a hole may be.
SLACK = {
    "hole-one-short": lambda b: 1,
    "hole-one-short-if-large": lambda b: b.size >= 65536,
    "hole-in-whole-words": lambda b: b.size % 8,
    "hole-within-a-percent": lambda b: b.size // 100,
}
# Which pins a faulty planner drops.
UNPINNED = {
    "pin-zero": lambda b: b.pin == 0,
    "pin-not-from-the-start": lambda b: b.lower > 0,
    "pin-odd": lambda b: b.pin % 2,
    "pin-past-32-bits": lambda b: b.pin >= 2**32,
    "pin-of-empty-buffer": lambda b: b.size == 0,
    "pin-after-row-100": lambda b: b.row > 100,
}
TIES = {
    "ties-by-hash": lambda b: hash(b.id),
    "ties-by-process": lambda b: b.row if os.getpid() % 2 else -b.row,
    "ties-by-clock": lambda b: hash((int(time.time()), b.row)),
    "ties-by-hash-if-large": lambda b: hash(b.id) if b.row > 200 else b.row,
}
NEIGHBOURS = {"64-neighbours": 64, "255-neighbours": 255, "512-neighbours": 512}
OTHERS = [
    "align-after-fitting",
    "align-only-on-top",
    "cursor-moves-back",
    "drops-last-row",
    "drops-empty-buffers",
    "repeats-a-row",
    "renumbers-ids",
    "sorts-offsets-only",
    "halves-a-size",
    "exits-with-1",
    "writes-nothing",
    "needs-a-row",
    "1024-rows",
]
TABLES = [TIMES, SIZES, ALIGNMENTS, OFFSETS, BLIND, SLACK, UNPINNED, TIES, NEIGHBOURS, OTHERS]
FAULTS = [name for names in TABLES for name in names]


class Buffer:
    def __init__(self, row, cells):
        self.row, self.id, self.cells = row, cells["id"], cells
        self.lower = TIMES.get(FAULT, same)(int(cells["lower"]))
        self.upper = TIMES.get(FAULT, same)(int(cells["upper"]))
        self.size = SIZES.get(FAULT, same)(int(cells["size"]))
        self.alignment = ALIGNMENTS.get(FAULT, same)(int(cells.get("alignment", 1)))
        self.pin = int(cells["offset"]) if cells.get("offset") else None
        if self.pin is not None and FAULT in UNPINNED and UNPINNED[FAULT](self):
            self.pin = None
        self.offset = self.pin

    def aligned(self, offset):
        return -(-offset // self.alignment) * self.alignment


def neighbours(buffer, placed):
    found = [b for b in placed if b.lower < buffer.upper and buffer.lower < b.upper]
    if FAULT in BLIND:
        found = [b for b in found if not BLIND[FAULT](buffer, b)]
    return sorted(found[: NEIGHBOURS.get(FAULT)], key=lambda b: b.offset)


def first_fit(buffer, placed):
    needed = buffer.size - SLACK.get(FAULT, lambda b: 0)(buffer)
    cursor = 0
    for other in neighbours(buffer, placed):
        start = (
            cursor if FAULT.startswith(("align-after", "align-only")) else buffer.aligned(cursor)
        )
        if start + needed <= other.offset and other.offset > cursor:
            return cursor if FAULT == "align-only-on-top" else buffer.aligned(cursor)
        end = other.offset + other.size
        cursor = end if FAULT == "cursor-moves-back" else max(cursor, end)
    return buffer.aligned(cursor)


def brute_force(buffer, placed):
    """Takes cubic time."""
    for offset in sorted({0} | {buffer.aligned(b.offset + b.size) for b in placed}):
        if not any(
            offset < b.offset + b.size
            and b.offset < offset + buffer.size
            and b.lower < buffer.upper
            and buffer.lower < b.upper
            for b in placed
        ):
            return offset
    raise AssertionError("the top always fits")


def place(buffers):
    placed = [b for b in buffers if b.pin is not None]
    free = sorted((b for b in buffers if b.pin is None), key=TIES.get(FAULT, lambda b: b.row))
    if METHOD in ("by-size", "slow-start"):
        free.sort(key=lambda b: -b.size)
    elif METHOD == "by-time":
        free.sort(key=lambda b: b.lower)
    top = max((b.offset + b.size for b in placed), default=0)
    ceiling = int(sys.argv[5]) if METHOD == "from-the-top" else 0
    for buffer in free:
        if METHOD == "wasteful":
            buffer.offset = buffer.aligned(top + 2**20)
            top = buffer.offset + buffer.size
        elif METHOD == "from-the-top":
            ceiling = buffer.offset = (ceiling - buffer.size) // buffer.alignment * buffer.alignment
        else:
            buffer.offset = (brute_force if METHOD == "cubic" else first_fit)(buffer, placed)
        placed.append(buffer)


def rows_to_write(buffers):
    offsets = [OFFSETS.get(FAULT, same)(b.offset) for b in buffers]
    if FAULT == "sorts-offsets-only":
        buffers = sorted(buffers, key=lambda b: b.lower)
    rows = [{**b.cells, "offset": offset} for b, offset in zip(buffers, offsets, strict=True)]
    if FAULT == "renumbers-ids":
        rows = [{**row, "id": number} for number, row in enumerate(rows)]
    if FAULT == "halves-a-size" and len(rows) > 50:
        rows[50]["size"] = int(rows[50]["size"]) // 2
    return {
        "drops-last-row": rows[:-1] if len(rows) > 100 else rows,
        "drops-empty-buffers": [row for row in rows if row["size"] != "0"],
        "repeats-a-row": rows + rows[99:100],
        "1024-rows": rows[:1024],
    }.get(FAULT, rows[::-1] if METHOD == "wasteful" else rows)


def main():
    assert FAULT == "none" or FAULT in FAULTS
    with open(IN) as file:  # noqa: PTH123 - importing pathlib would double the time to start
        names, *lines = [line.split(",") for line in file.read().splitlines()]
    buffers = [Buffer(i, dict(zip(names, line, strict=True))) for i, line in enumerate(lines)]
    assert buffers or FAULT != "needs-a-row"
    time.sleep(0.3 if METHOD == "slow-start" else 0)
    place(buffers)
    names += [] if "offset" in names else ["offset"]
    table = [names] + [[row[name] for name in names] for row in rows_to_write(buffers)]
    if FAULT != "writes-nothing":
        with open(OUT, "w") as file:  # noqa: PTH123 - as above
            file.writelines(",".join(map(str, cells)) + "\r\n" for cells in table)
    print("planned", len(buffers), "buffers")
    return FAULT == "exits-with-1" and len(buffers) > 200


if __name__ == "__main__":
    if METHOD == "list":
        print(*FAULTS)
    else:
        sys.exit(main())
