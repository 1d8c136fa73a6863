"""Times us beside the peers, in one run on the same real input, and writes the tables of docs/speed.md.

python -m benchmarks.speed [kernels] [shapes] [commands]
"""

import argparse
import os
import re
import tempfile
import time
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

import vlfeat_ext
from benchmarks import backbone, coding_kernels, commands, image_kernels, reading

DATA = Path("../shared/data").resolve()
PAGE = Path("docs/speed.md")
HEADER = "| Work | Ours | Peer | Its time | Speed-up | Target | Agreement |\n|---|--:|---|--:|--:|---|---|"


def least_seconds(work, budget=0.6):
    """The least of several runs, and the output. The first warms up, unless it alone is long."""
    times = []
    while sum(times) < budget or (len(times) < 3 and sum(times) < 4 * budget):
        start = time.perf_counter()
        output = work()
        times.append(time.perf_counter() - start)
    return min(times), output


def kernel_rows(*sources):
    cv2.setNumThreads(0)
    for comparison in (each for source in sources for each in source(DATA)):
        with threadpool_limits(1):
            ours, output = least_seconds(comparison.ours)
            peers = {name: least_seconds(work) for name, work in comparison.peers.items()}
        remarks = comparison.target, comparison.agreement(output, next(iter(peers.values()))[1])
        for index, (name, (seconds, _)) in enumerate(peers.items()):
            yield (
                (comparison.work, ours, name, seconds, *remarks)
                if index == 0
                else ("", ours, name, seconds, "", "")
            )


def command_rows():
    with tempfile.TemporaryDirectory() as scratch:
        yield from commands.rows(DATA, Path(scratch))


TABLES = {
    "kernels": lambda: kernel_rows(
        image_kernels.comparisons, coding_kernels.comparisons, reading.comparisons, backbone.comparisons
    ),
    "shapes": lambda: kernel_rows(image_kernels.other_shapes, coding_kernels.other_shapes),
    "commands": command_rows,
}


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{processor[1] if processor else os.uname().machine}, {vlfeat_ext.instruction_set()} kernels."
    for name in parser.parse_args().tables:
        lines = [machine, "", HEADER]
        for work, ours, peer, theirs, target, agreement in TABLES[name]():
            cells = [work, duration(ours), peer, duration(theirs), f"{theirs / ours:.2f}x", target, agreement]
            lines.append(f"| {' | '.join(cells)} |")
            print(lines[-1], flush=True)
        before, _, after = re.split(rf"<!-- /?{name} -->", PAGE.read_text())
        table = "\n".join(lines)
        PAGE.write_text(f"{before}<!-- {name} -->\n{table}\n<!-- /{name} -->{after}")


if __name__ == "__main__":
    main()
