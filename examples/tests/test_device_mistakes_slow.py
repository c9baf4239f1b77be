"""Each mistake in the table of docs/device-backend.md, made in the example, fails as it says."""

import json
import re
from pathlib import Path

import pytest

GUIDE = Path(__file__).resolve().parents[2] / "docs/device-backend.md"
TABLE = dict(re.findall(r"^\| (.+) \| ((?:HANDLE|QUEUE)-\d+) \|$", GUIDE.read_text(), re.MULTILINE))
# The stand-in driver's queues are threads, so a fault of order shows by chance.
ATTEMPTS = 8

APPEND_TO_PENDING = """record **end = &allocator->pending;
    while (*end) end = &(*end)->next;
    freed->next = NULL;
    *end = freed;"""

# The file, and its sound texts with what replaces each.
MISTAKES = {
    "`describe` does not require the handles": (
        "allocator.c",
        {"berth_handles_require(info);": ""},
    ),
    "mapping once is not declared": ("mapping.c", {" | BERTH_HANDLES_MAP_ONCE": ""}),
    "`wait` covers only queue 0": ("queues.c", {"queue < DRIVER_QUEUES": "queue < 1"}),
    "layers go to another queue than 0": ("backend.c", {"driver_layer(0": "driver_layer(1"}),
    "a pending block goes to another queue": (
        "allocator.c",
        {"last_use.queue == queue": "size && queue != NO_QUEUE"},
    ),
    "a plain `free` does not wait": ("allocator.c", {"(void)my_wait(self, NULL);": ""}),
    "a full device does not wait for pending frees": (
        "allocator.c",
        {"release_all(allocator);\n": "\n"},
    ),
    "frees are collected oldest first, up to the first that is unfinished": (
        "allocator.c",
        {
            "freed->next = allocator->pending;\n    allocator->pending = freed;": APPEND_TO_PENDING,
            "link = &next->next;": "break;",
        },
    ),
    "`close` does not wait for pending frees": (
        "allocator.c",
        {"release_all(allocator); //": "release_finished(allocator); //"},
    ),
}


def test_the_table_has_these_mistakes():
    assert list(TABLE) == list(MISTAKES)


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_fails_its_requirement(run, edited_device, mistake):
    edited_device(*MISTAKES[mistake])

    def verdict(seed):
        options = "--filter", TABLE[mistake], "--seed", seed, "--shrink-time", 0, "--json", "-"
        report = run("berth-conform", "./edited.so", *options, expect=None).stdout
        return json.loads(report)["verdict"]

    assert any(verdict(seed) == "not conformant" for seed in range(1, ATTEMPTS + 1))
