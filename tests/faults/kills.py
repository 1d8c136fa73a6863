"""Kills a command at random moments, and checks what is left. benchmarks/faults.py does so at length."""

import random
import shutil
import time
from collections import Counter

from tests.faults.processes import kill, started
from tests.studies import QUICK, run_program

EARLIER = b"path,grade,note\nelsewhere.png,2,typed by hand\n"


def commands(manifest, images, recipe=QUICK):
    return {
        "extract": ["extract", manifest, "--recipe", recipe, "--jobs", 2, "--force"],
        "train": ["train", manifest, "--recipe", recipe, "--jobs", 2, "--force"],
        "scan": ["scan", images],
    }


def kill_and_resume(folder, arguments, kills, seed=0):
    """Counts what the kills left at the output's path. Each run starts from an empty cache."""
    output, arguments = folder / "out.csv", [*arguments, "-o", "out.csv"]

    def afresh():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        output.write_bytes(EARLIER)

    def outputs():
        return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}

    afresh()
    start = time.monotonic()
    run_program(folder, *arguments)
    seconds, clean = time.monotonic() - start, outputs()
    chance, left = random.Random(seed), Counter()
    while left.total() < kills:
        afresh()
        with started(folder, *arguments) as process:
            time.sleep(seconds * (left.total() + chance.random()) / kills)
            kill(process)
            process.communicate(timeout=30)
        if process.returncode == 0:  # it finished first, which does not count
            seconds *= 0.9
            continue
        left[{EARLIER: "earlier", clean[output.name]: "finished"}[output.read_bytes()]] += 1
        run_program(folder, *arguments)
        assert outputs() == clean  # and no stray file
    return left
