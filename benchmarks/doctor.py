"""Time `debuglab doctor` and `explain`, start-up included: `python -m benchmarks.doctor [NAME_PART...]`."""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from tests.hosts import FIXTURES
from tests.projects import DEBUG, cuda_settings, project, sheet, solution, write

COMMAND = [sys.executable, "-m", "debuglab"]
RUNS, LONG_RUNS = 7, 3
ERROR = "RuntimeError: CUDA error: an illegal memory access was encountered\n"

Words = list[str | Path]


def sample() -> str:
    """20 CUDA files with settings of their own, 100 other files, and a shared property sheet."""
    own = f'<MaxRegCount Condition="{DEBUG}">64</MaxRegCount>'
    kernels = "".join(f'<CudaCompile Include="src\\k{n}.cu">{own}</CudaCompile>\n' for n in range(20))
    others = "".join(
        f'<ClCompile Include="src\\f{n}.cpp" /><ClInclude Include="src\\f{n}.h" />\n' for n in range(50)
    )
    return project(r'<Import Project="..\common.props" />', f"<ItemGroup>{kernels}{others}</ItemGroup>")


def projects(count: int, folder: Path) -> Words:
    paths = [f"p{n}/p{n}.vcxproj" for n in range(count)]
    common = sheet(cuda_settings(DEBUG, FastMath="true"))
    write(folder, {**dict.fromkeys(paths, sample()), "common.props": common, "all.sln": solution(paths)})
    return ["doctor", folder / ("all.sln" if count > 1 else paths[0])]


def updates(count: int, folder: Path) -> Words:
    items = [f'<CudaCompile Include="k{n}.cu" />' for n in range(count)]
    items += [f'<CudaCompile Update="k{n}.cu" MaxRegCount="64" />' for n in range(count)]
    return ["doctor", write(folder, {"a.vcxproj": project(f"<ItemGroup>{''.join(items)}</ItemGroup>")})]


def repeated(name: str, head: str, each: str, count: int, folder: Path) -> Words:
    return ["doctor", write(folder, {name: head + "".join(each.format(n) for n in range(count))})]


def training(chance: random.Random) -> str:
    """Full of numbers, and of the words that CUDA's errors are made of."""
    step, loss = chance.randrange(10**6), chance.random()
    return f"[rank {step % 8}] cuda:{step % 8} step {step} error {loss:.4f} memory {step % 999} MiB, no device found\n"


def xids(chance: random.Random) -> str:
    return f"[{chance.random() * 1e5:.6f}] NVRM: Xid (PCI:0000:3b:00): 13, pid={chance.randrange(9999)}, Graphics\n"


def near_misses(chance: random.Random, words: list[str]) -> str:
    """The worst case: every block holds nearly every word of every known message."""
    return " ".join(chance.choices(words, k=12)) + "\n"


def log(line: Callable[[random.Random], str], megabytes: int, folder: Path) -> Words:
    chance = random.Random(1)
    with (folder / "a.log").open("w") as file:
        while file.tell() < megabytes * 10**6:
            file.write("".join(line(chance) for __ in range(1000)))
        file.write(ERROR)
    return ["explain", folder / "a.log"]


def cases() -> Iterator[tuple[str, Callable[[Path], Words]]]:
    yield "explain a pasted error", lambda folder: ["explain", ERROR]
    yield "explain a check id", lambda folder: ["explain", "toolkit.installed"]
    shuffled = partial(near_misses, words=(FIXTURES / "messages.txt").read_text().split())
    for name, line in ("training", training), ("Xids", xids), ("shuffled errors", shuffled):
        for megabytes in 10, 100:
            yield f"explain {megabytes} MB of {name}", partial(log, line, megabytes)
    for count in 1, 200:
        yield f"doctor, {count} projects", partial(projects, count)
    ninja = "rule cu\n  command = nvcc -g -c $in -o $out\n"
    for count in 400, 4000:
        yield f"doctor, {count} Update items", partial(updates, count)
        yield (
            f"doctor, {count} make rules",
            partial(repeated, "Makefile", "", "k{0}.o: k{0}.cu\n\tnvcc -c $<\n", count),
        )
        yield (
            f"doctor, {count} Ninja rules",
            partial(repeated, "build.ninja", ninja, "build k{0}.o: cu k{0}.cu\n", count),
        )
        yield (
            f"doctor, {count} logged commands",
            partial(repeated, "a.log", "", "nvcc -g -c k{0}.cu\n", count),
        )
    bad = {
        "truncated": sample()[:2000],
        "100 MiB": " " * (100 << 20),
        "a million elements": project("<a/>" * 1_000_000),
        "nested 100,000 deep": project("<Choose>" * 100_000),
        "self-importing": project('<Import Project="bad.vcxproj" />'),
    }
    for name, text in bad.items():
        yield f"doctor refuses: {name}", partial(repeated, "bad.vcxproj", text, "", 0)


def measure(words: Words) -> str:
    walls, cpus, peak = [], [], 0
    while len(walls) < (LONG_RUNS if walls and walls[0] > 2 else RUNS):
        started = time.perf_counter()
        with subprocess.Popen(
            [*COMMAND, *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as child:
            __, status, usage = os.wait4(child.pid, 0)
        walls.append(time.perf_counter() - started)
        cpus.append(usage.ru_utime + usage.ru_stime)
        peak = max(peak, usage.ru_maxrss)
    times = f"median {statistics.median(walls):.2f} s, CPU {statistics.median(cpus):.2f} s"
    # A child's peak counts from this process's own size at the fork, so it is an upper bound.
    return f"{times}, at most {peak >> 10} MiB, exit {os.waitstatus_to_exitcode(status)}"


if __name__ == "__main__":
    for name, make in cases():
        if not sys.argv[1:] or any(part in name for part in sys.argv[1:]):
            with tempfile.TemporaryDirectory() as scratch:
                print(f"{name}: {measure(make(Path(scratch)))}", flush=True)
