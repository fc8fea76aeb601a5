"""Count the ARM instructions that the compiled core runs per frame, by preset and by function.

qemu logs each block of code that it runs in the core or in libc's memcpy and memset; the interpreter's own
instructions are left out. A count is not a time: it ignores caches, stalls and dual issue.
"""

import argparse
import ctypes
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parent))  # The emulated Python starts without it.

import arm_build
import sequences

import edgetrack

LIBC = "(memcpy and memset)"
_LIBC_ROUTINE_BYTES = 0x800
_NEON = re.compile(r"\bv\d+\.\w|\bq\d+\b|^v\w+\.[isu]?(8|16)\b|^v(ld|st)[1-4]|^vpadd")


class Span(NamedTuple):
    start: int
    end: int
    file: str
    base: int = 0


class Instruction(NamedTuple):
    function: str
    text: str


def traced_spans() -> list[Span]:
    maps = [line.split() for line in Path("/proc/self/maps").read_text().splitlines() if "/_native/" in line]
    extents = defaultdict(list)
    for fields in maps:
        extents[fields[-1]] += [int(address, 16) for address in fields[0].split("-")]
    spans = [Span(min(addresses), max(addresses), file, min(addresses)) for file, addresses in extents.items()]
    libc = ctypes.CDLL(None)
    for routine in (libc.memcpy, libc.memmove, libc.memset):
        start = (ctypes.cast(routine, ctypes.c_void_p).value or 0) & ~1
        spans.append(Span(start, start + _LIBC_ROUTINE_BYTES, LIBC))
    return spans


def emulated(saved: str, pixel_format: str, method: str, preset: str, length: str) -> None:
    """Runs under qemu. After each frame it writes that frame's kind into qemu's log."""
    frames = sequences.load(Path(saved), pixel_format)[: int(length)]
    next(sequences.track(frames, method, preset))  # Loads the compiled modules.
    print(json.dumps(traced_spans()), flush=True)
    os.write(2, b"@ignore\n")
    for number, result in enumerate(sequences.track(frames, method, preset)):
        os.write(2, f"@{result.state if number else 'init'}\n".encode())


def trace(target: arm_build.Target, arguments: list[str]) -> tuple[list[Span], dict[str, list[Counter[int]]]]:
    """For each kind of frame, how often each address ran in each such frame."""
    script = [__file__, "--emulated", *arguments]
    # A first run finds where the code is loaded; tracing the whole interpreter would take minutes.
    environment = os.environ | {"PYTHONHASHSEED": "0"}
    where = subprocess.run([*arm_build.python_command(target), *script], env=environment, capture_output=True)
    if where.returncode:
        sys.exit(where.stderr.decode())
    spans = [Span(*span) for span in json.loads(where.stdout)]
    ranges = ",".join(f"{span.start:#x}..{span.end - 1:#x}" for span in spans)
    command = arm_build.python_command(target, "-d", "in_asm,exec,nochain", "-dfilter", ranges)
    qemu = subprocess.Popen([*command, *script], env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert qemu.stderr
    blocks: dict[int, list[int]] = {}
    block: list[int] = []
    runs: Counter[bytes] = Counter()
    frames = defaultdict(list)
    for line in qemu.stderr:
        if line.startswith(b"Trace"):
            runs[line] += 1
        elif line.startswith(b"IN:"):
            block = []
        elif line.startswith(b"0x"):
            block.append(int(line.partition(b":")[0], 16))
            blocks[block[0]] = block
        elif line.startswith(b"@"):
            counts: Counter[int] = Counter()
            for entry, times in runs.items():
                counts.update(dict.fromkeys(blocks[int(entry.split(b"/")[1], 16)], times))
            frames[line[1:].strip().decode()].append(counts)
            runs.clear()
    if qemu.communicate()[0] != where.stdout or qemu.returncode:
        sys.exit("The traced run failed, or loaded its code elsewhere than the first run did.")
    del frames["ignore"]
    return spans, frames


def describe(target: arm_build.Target, spans: list[Span], addresses: set[int]) -> dict[int, Instruction]:
    """Each address's instruction, and the innermost Cython function that it was inlined from."""
    triplet = target.system.architecture.triplet
    described = dict.fromkeys(addresses, Instruction(LIBC, ""))
    for span in spans:
        if span.file == LIBC:
            continue
        listing = subprocess.check_output([f"{triplet}-objdump", "-d", "--no-show-raw-insn", span.file], text=True)
        text = {int(offset, 16): code for offset, code in re.findall(r"^ +([0-9a-f]+):\t(.*)$", listing, re.MULTILINE)}
        offsets = [address - span.base for address in addresses if span.start <= address < span.end]
        chains = subprocess.check_output(
            [f"{triplet}-addr2line", "-afipe", span.file], input="\n".join(map(hex, offsets)), text=True
        )
        for offset, chain in zip(offsets, re.split(r"^0x\w+: ", chains, flags=re.MULTILINE)[1:], strict=True):
            cython = re.search(r"__pyx_(?:fuse_\w+?__pyx_)?p?f_(\w+)", chain)
            function = _plain_name(cython[1]) if cython else "(glue)"
            described[span.base + offset] = Instruction(function, text.get(offset, ""))
    return described


def _plain_name(mangled: str) -> str:
    """Cython writes each enclosing scope as its length, its name and an underscore."""
    while (scope := re.match(r"\d+", mangled)) and mangled[(end := scope.end() + int(scope[0])) :].startswith("_"):
        mangled = mangled[end + 1 :]
    return mangled


def report(frames: list[Counter[int]], code: dict[int, Instruction], options: argparse.Namespace) -> None:
    counts = sum(frames, Counter())
    functions: Counter[str] = Counter()
    neon: Counter[str] = Counter()
    for address, times in counts.items():
        functions[code[address].function] += times
        neon[code[address].function] += times * bool(_NEON.search(code[address].text))
    print(
        f"{counts.total() // len(frames):,} a frame, {neon.total() / counts.total():.0%} NEON; "
        f"the most in {len(frames)} was {max(frame.total() for frame in frames):,}"
    )
    for name, times in functions.most_common(options.top):
        share = "" if name == LIBC else f"{neon[name] / times:5.0%} NEON"
        print(f"    {name:32}{times // len(frames):>12,}{times / counts.total():7.1%}{share}")
    for address in sorted(counts):
        if code[address].function == options.listing:
            print(f"{counts[address] / len(frames):12.1f}  {address & 0xFFFFF:5x}  {code[address].text}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", choices=arm_build.TARGETS, default="arm64")
    parser.add_argument("--method", choices=edgetrack.METHODS, default=edgetrack.DEFAULT_METHOD)
    parser.add_argument("--preset", choices=edgetrack.PRESETS, action="append", help="default: all")
    parser.add_argument("--format", choices=sequences.FORMATS, default="yuv420")
    parser.add_argument("--frames", type=int, default=40, help=f"the target vanishes at {sequences.ABSENT.start}")
    parser.add_argument("--top", type=int, default=12, help="how many functions to list")
    parser.add_argument("--listing", metavar="FUNCTION", help="print its assembly, with each line's runs a frame")
    options = parser.parse_args()
    target = arm_build.TARGETS[options.target]
    arm_build.install(target.system, line_tables=True)
    with tempfile.TemporaryDirectory() as scratch:
        saved = Path(scratch, "sequences.npz")
        sequences.save(saved)
        for preset in options.preset or edgetrack.PRESETS:
            spans, kinds = trace(target, [str(saved), options.format, options.method, preset, str(options.frames)])
            addresses = {address for frames in kinds.values() for frame in frames for address in frame}
            code = describe(target, spans, addresses)
            for kind, frames in kinds.items():
                print(f"{options.target} {options.method} {preset} {options.format}, {kind}: ", end="")
                report(frames, code, options)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--emulated"]:
        emulated(*sys.argv[2:])
    else:
        main()
