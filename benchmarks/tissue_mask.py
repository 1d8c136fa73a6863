"""Measure the tissue mask on real images: `python -m benchmarks.tissue_mask ../shared/data`

Each figure is given for the images that the mask was built on, and for those that were set aside.
"""

import argparse
import csv
import json
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import implant
from benchmarks.tissue_sets import HELD_OUT_SOURCES, is_held_out
from grade_cli.errors import Ungradable
from grade_cli.features.tissue import find_tissue
from grade_cli.inputs.files import read_scan
from grade_cli.inputs.pictures.records import Scan

WITHOUT_TISSUE = ("OBXXXX1A", "examples_palette", "no-pixel-spacing", "ExplVR_BigEnd")
PARTS = {False: "built on", True: "set aside"}


def mask_of(scan):
    """The mask, which is empty if the scan is refused."""
    try:
        return find_tissue(scan).mask
    except Ungradable:
        return np.zeros(scan.grey.shape, bool)


def screen_faults(folder, truth):
    """What is wrong with the mask of a screen whose boxes and points are labelled in `truth.json`."""
    scan = read_scan(folder / truth["file"])
    mask = mask_of(scan)
    if mask.any() != (truth["expect"] == "ok"):
        return ["not refused" if mask.any() else "refused"]
    if not mask.any():
        return []

    def cut(array, kind):
        return [array[top:bottom, left:right].ravel() for left, top, right, bottom in truth[kind]]

    kept, levels = np.concatenate(cut(mask, "keep")), np.concatenate(cut(scan.grey, "keep"))
    tests = {
        "tissue lost": kept.mean() < 0.98,
        "bright echoes lost": kept[levels >= np.percentile(levels, 95)].mean() < 0.97,
        "graphics kept": any(box.mean() > 0.02 for box in cut(mask, "drop")),
        "identifier kept": any(box.any() for box in cut(mask, "identifiers")),
        "marks kept": sum(mask[y, x] for x, y in truth["marks"]) > len(truth["marks"]) / 4,
    }
    return [name for name, failed in tests.items() if failed]


def with_foci(grey, organ, rng):
    """The scan with the calcifications of the highest grade drawn into its organ, and their mask."""
    layer = implant.spots(organ, max(implant.SHARES), rng)
    return implant.brightened(grey, layer, rng), layer > 0.5


def spoilt(grey, foci, rng):
    """The scan and its foci after each thing that an export may do to them."""
    sharpened = cv2.addWeighted(grey, 2.5, cv2.GaussianBlur(grey, (0, 0), 1.5), -1.5, 0)
    noisy = (grey + rng.normal(0, 10, grey.shape)).clip(0, 255).astype(np.uint8)
    halved, fewer = (
        cv2.resize(each, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        for each in (grey, foci * np.uint8(255))
    )
    return {
        "as drawn": (grey, foci),
        "sharpened": (sharpened, foci),
        "noisy": (noisy, foci),
        "halved": (halved, fewer > 127),
    }


def rows_of(folder, held_out):
    with (folder / "manifest.csv").open(newline="") as file:
        return [row for row in csv.DictReader(file) if is_held_out(row["patient"]) == held_out]


def outline(path):
    return cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) > 0


def screens(data, held_out):
    truths = json.loads((data / "screens" / "truth.json").read_text())
    truths = [truth for truth in truths if (truth["source"] in HELD_OUT_SOURCES) == held_out]
    faults = {truth["file"]: screen_faults(data / "screens", truth) for truth in truths}
    wrong = [f"{file} ({', '.join(names)})" for file, names in faults.items() if names]
    yield "Screens right", f"{len(faults) - len(wrong)} of {len(faults)}. {'; '.join(wrong)}"


def sectors(data, held_out):
    dice = {}
    for row in rows_of(data / "liver", held_out):
        mask, fan = mask_of(read_scan(data / "liver" / row["path"])), outline(data / "liver" / row["fan"])
        dice[row["patient"]] = 2 * (mask & fan).sum() / (mask.sum() + fan.sum())
    poor = [f"{name} {value:.2f}" for name, value in dice.items() if value < 0.9]
    median = np.median(list(dice.values()))
    yield (
        "Dice on the liver's sectors",
        f"median {median:.3f}; {len(poor)} of {len(dice)} under 0.9. {', '.join(poor)}",
    )


def foci_kept(folder, row, rng):
    """After each finish, the share kept of all foci, and of those clear of the scan's own writing and edges.

    Some outlines run on under the scanner's settings, so foci are drawn on the writing too.
    """
    scan = read_scan(folder / row["path"])
    clear = cv2.erode(mask_of(scan).view(np.uint8), np.ones((9, 9)))
    for finish, (grey, spots) in spoilt(
        *with_foci(scan.grey, outline(folder / row["mask"]), rng), rng
    ).items():
        mask = mask_of(Scan(grey))
        is_clear = cv2.resize(clear, grey.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0
        yield finish, mask[spots].mean(), mask[spots & is_clear].mean()


def foci(data, held_out):
    kept = defaultdict(list)
    for folder in (data / "placenta", data / "liver"):
        for index, row in enumerate(row for row in rows_of(folder, held_out) if row["mask"]):
            for finish, of_all, of_clear in foci_kept(folder, row, np.random.default_rng(index)):
                kept[finish].append((of_all, row["patient"]))
                kept[f"{finish}, clear of writing"].append((of_clear, row["patient"]))
    for finish, shares in kept.items():
        (worst, name), poor = min(shares), sum(share < 0.97 for share, _ in shares)
        yield f"Foci kept, {finish}", f"worst {worst:.1%} ({name}); {poor} of {len(shares)} images under 97%"


def refusals(data, held_out):
    scans = [
        data / name / row["path"]
        for name in ("hc18", "breast", "placenta", "liver")
        for row in rows_of(data / name, held_out)
    ]
    if held_out:
        exports = sorted((data / "dicom").glob("*.dcm"))
        others = [path for path in exports if path.stem.startswith(WITHOUT_TISSUE)]
        scans += [path for path in exports if path not in others]
        others += [data / "faults" / "scanned_form.png", data / "faults" / "worksheet.jpg"]
        kept = [path.name for path in others if mask_of(read_scan(path)).any()]
        yield "Forms, worksheets and air not refused", f"{len(kept)} of {len(others)}. {', '.join(kept)}"
    refused = [path.name for path in scans if not mask_of(read_scan(path)).any()]
    yield "Scans with tissue refused", f"{len(refused)} of {len(scans)}. {', '.join(refused)}"


def times(data):
    for name in ("hc18/images", "breast/images", "placenta/images", "liver/images", "screens"):
        paths = sorted(path for path in (data / name).iterdir() if path.suffix != ".json")
        start = time.process_time()
        for path in paths:
            mask_of(read_scan(path))
        yield (
            f"Reading and masking {name}",
            f"{1000 * (time.process_time() - start) / len(paths):.1f} ms of CPU an image",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for measure in (screens, sectors, foci, refusals):
            for held_out, part in PARTS.items():
                for title, figure in measure(data, held_out):
                    print(f"{title} ({part}): {figure}", flush=True)
        for title, figure in times(data):
            print(f"{title}: {figure}")


if __name__ == "__main__":
    main()
