"""What headers cannot show: the symbols of the built library, their versions, and its real types.

A release is stood in for by a library of empty functions that is made from its headers. So nothing
binary is stored, and the check works on any machine.
"""

import os
import re
import tempfile
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from pathlib import Path

from abi_check.headers import Interface
from abi_check.tools import CannotCheck, attempt, output_of

SONAME = "libberth.so.1"
# Plugins define this one.
NOT_IN_THE_LIBRARY = {"berth_plugin_entry"}
# abidiff's exit status is made of bits. The others say that something changed.
ABIDIFF_FAILED = 0b11


def build(root: Path) -> Path:
    folder = root / "build/abi"
    settings = ["CMAKE_BUILD_TYPE=None", "CMAKE_C_FLAGS=-g -DNDEBUG", "CMAKE_C_COMPILER=cc"]
    settings += ["BERTH_BUILD_TESTS=OFF", "BERTH_BUILD_OPTIONAL=OFF"]
    output_of("cmake", "-S", root, "-B", folder, *(f"-D{setting}" for setting in settings))
    jobs = os.environ.get("BERTH_JOBS", str(os.cpu_count()))
    output_of("cmake", "--build", folder, "--target", "berth_shared", "--parallel", jobs)
    return folder / "lib/libberth.so"


def functions_of(interface: Interface) -> set[str]:
    return interface.views["x86-64"].functions - NOT_IN_THE_LIBRARY


def make_stand_in(release: Path, versions: dict[str, str], folder: Path) -> Path:
    """`versions` has the version of each of the release's functions."""
    paths = sorted(release.glob("include/berth/*.h"))
    text = re.sub(r"//.*", "", "".join(path.read_text() for path in paths))
    prototypes = re.findall(r"^(BERTH_API[^(;]*?(\w+)\([^;]*);", text, re.MULTILINE)
    # The linker would pass over these in silence, and nothing would then check their symbols.
    if missed := sorted(versions.keys() - {name for _, name in prototypes}):
        raise CannotCheck(f"found no BERTH_API prototype of {', '.join(missed)} in {release}")
    source = [f"#include <berth/{path.name}>" for path in paths]
    source += [f"{prototype} {{}}" for prototype, name in prototypes if name in versions]

    nodes = []
    for version in sorted(set(versions.values())):
        names = " ".join(f"{name};" for name in versions if versions[name] == version)
        nodes.append(f"{version} {{ {names} }};")
    (folder / "versions.map").write_text("\n".join(nodes))

    stand_in = folder / SONAME
    linking = ["-shared", "-fPIC", f"-Wl,-soname,{SONAME},--version-script,{folder}/versions.map"]
    compiling = ["-g", "-w", "-std=c11", f"-I{release / 'include'}", "-xc", "-"]
    output_of("cc", *linking, *compiling, "-o", stand_in, source="\n".join(source))
    return stand_in


def compare_binaries(stand_in: Path, built: Path, grown: list[str]) -> Iterator[str]:
    # libabigail has no rule for struct_size, and the headers have shown how these grew.
    suppressions = stand_in.with_name("grown.suppr")
    suppressions.write_text("".join(f"[suppress_type]\nname = {name}\n" for name in grown))
    options = ["--no-default-suppression", "--no-added-syms", "--fail-no-debug-info"]
    finished = attempt("abidiff", *options, "--suppressions", suppressions, stand_in, built)
    if finished.returncode < 0 or finished.returncode & ABIDIFF_FAILED:
        raise CannotCheck(f"abidiff failed:\n{finished.stdout}{finished.stderr}")
    if finished.returncode != 0:
        yield f"libberth.so differs, says abidiff:\n{finished.stdout.rstrip()}"


def compare_additions(built: Path, added: set[str], closed: set[str]) -> Iterator[str]:
    """An earlier library has the `closed` versions too, so they cannot stand for a new function."""
    symbols = ET.fromstring(output_of("abidw", built)).findall("elf-function-symbols/elf-symbol")
    versions = {symbol.get("name"): symbol.get("version") for symbol in symbols}
    for name in sorted(added):
        if not versions.get(name):
            yield f"the new function {name} is not in reference/libberth.map"
        elif versions[name] in closed:
            yield f"the new function {name} is in {versions[name]}, which is already released"


def compare(
    built: Path, released: dict[Path, Interface], today: Interface
) -> dict[Path, list[str]]:
    """The breaks since each release. `released` has the earliest first."""
    versions: dict[str, str] = {}
    breaks = {}
    structs = today.views["x86-64"].structs
    for release, interface in released.items():
        versions = dict.fromkeys(functions_of(interface), f"BERTH_{release.name}") | versions
        before = interface.views["x86-64"].structs
        grown = [name.split()[1] for name in before if before[name] != structs[name]]
        with tempfile.TemporaryDirectory() as folder:
            stand_in = make_stand_in(release, versions, Path(folder))
            breaks[release] = list(compare_binaries(stand_in, built, grown))
    added = functions_of(today) - set(versions)
    closed = {f"BERTH_{release.name}" for release in released}
    breaks[list(released)[-1]] += compare_additions(built, added, closed)
    return breaks
