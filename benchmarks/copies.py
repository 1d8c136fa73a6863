"""Are copies found, and nothing else? `python -m benchmarks.copies ../shared/data`

Prints the recall for each kind of copy, the nearest pairs of different patients, and the time of the search.
A third of the patients, on which nothing was tuned, is reported apart.
"""

import argparse
import csv
import time
import tracemalloc
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.calipers import burn_in, draw_measurement
from grade_cli.ear.oct.clinic import Clinic
from grade_cli.ear.oct.modality import Oct
from grade_cli.ear.otoscopy.modality import Otoscopy
from grade_cli.errors import RowError, Ungradable
from grade_cli.features.copies import NEAR, codes_of, copies
from grade_cli.features.fingerprint import CODE_BITS, SIZE, fingerprint
from grade_cli.features.ultrasound import Ultrasound
from grade_cli.features.view import Modality
from grade_cli.inputs.files import read_scan
from grade_cli.inputs.pictures.records import Scan
from grade_cli.phantoms import cohort, oct_cohort, placenta
from grade_cli.phantoms import oct as oct_phantom
from grade_cli.phantoms.eardrum import Eardrum
from tests.studies import speckle

Picture = NDArray[np.uint8]  # grey or RGB
PARTS = ("tuning", "set aside")
SHOWN = 8  # of the nearest pairs that are not joined


def jpeg(picture: Picture, quality: int) -> Picture:
    encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED), np.uint8)


def resized(picture: Picture, across: float, down: float) -> Picture:
    how = cv2.INTER_AREA if across < 1 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(picture, None, fx=across, fy=down, interpolation=how), np.uint8)


def toned(picture: Picture, gain: float, gamma: float) -> Picture:
    levels = 255 * gain * np.linspace(0, 1, 256) ** gamma
    return np.rint(levels.clip(0, 255)).astype(np.uint8)[picture]


def padded(picture: Picture, top: int, bottom: int, left: int, right: int) -> Picture:
    return np.asarray(cv2.copyMakeBorder(picture, top, bottom, left, right, cv2.BORDER_CONSTANT), np.uint8)


def bannered(picture: Picture, height: int, shade: int = 0) -> Picture:
    """With a banner painted over its top rows."""
    picture = picture.copy()
    picture[:height] = shade
    place = 8, height * 2 // 3
    cv2.putText(picture, "DOE^JANE 0412 12/03/2024", place, cv2.FONT_HERSHEY_SIMPLEX, height / 70, (255,) * 3)
    return picture


def measured(picture: Picture) -> Picture:
    layer = draw_measurement(picture.shape, np.random.default_rng(0))
    marked = burn_in(np.atleast_3d(picture), layer, (255, 255, 255))
    return marked if picture.ndim == 3 else np.ascontiguousarray(marked[..., 0])


KINDS: dict[str, Callable[[Picture], Picture]] = {
    "JPEG 95": lambda picture: jpeg(picture, 95),
    "JPEG 50": lambda picture: jpeg(picture, 50),
    "half size": lambda picture: resized(picture, 0.5, 0.5),
    "twice the size": lambda picture: resized(picture, 2, 2),
    "other aspect": lambda picture: resized(picture, 0.8, 0.87),
    "gain 1.15": lambda picture: toned(picture, 1.15, 1),
    "gamma 0.8": lambda picture: toned(picture, 1, 0.8),
    "other banner": lambda picture: bannered(picture, len(picture) // 16),
    "added banner": lambda picture: bannered(padded(picture, 61, 0, 0, 0), 53, 60),
    "padding": lambda picture: padded(picture, 23, 50, 71, 10),
    "top cut off": lambda picture: picture[len(picture) // 16 :],
    "calipers": measured,
    "banner, 0.7, JPEG": lambda picture: jpeg(
        resized(bannered(padded(picture, 45, 0, 0, 0), 45), 0.7, 0.7), 75
    ),
}


def print_of(picture: Picture, modality: Modality) -> bytes:
    """Empty if the picture is refused."""
    picture = np.ascontiguousarray(picture)
    scan = Scan(picture)
    if picture.ndim == 3:
        scan = Scan(np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), np.uint8), picture)
    if isinstance(modality, Oct):
        scan = modality.scan_of(scan, modality.width_um, Clinic())
    try:
        return fingerprint(modality.identifying(scan, modality.find_tissue(scan)))
    except Ungradable:
        return b""


@dataclass(frozen=True)
class Image:
    source: str
    name: str
    patient: str
    picture: Picture
    modality: Modality

    @property
    def part(self) -> str:
        return PARTS[zlib.crc32(self.patient.encode()) % 3 == 0]


def real_images(data: Path, ultrasound: Ultrasound) -> Iterator[Image]:
    ears = {"eardrum": Otoscopy(), "oct-ear": Oct(least_db=0), "oct-retina": Oct(least_db=0)}
    for source in ("hc18", "breast", "placenta", "liver", "screens", "dicom", *ears):
        folder = data / source
        if (folder / "manifest.csv").exists():
            with (folder / "manifest.csv").open(newline="") as file:
                patients = {row["path"]: row["patient"] for row in csv.DictReader(file)}
        else:
            patients = {path.name: path.stem for path in sorted(folder.iterdir())}
        for name, patient in patients.items():
            try:
                scan = read_scan(folder / name)
            except RowError:  # a licence or an index
                continue
            picture = scan.grey if scan.colour is None else scan.colour
            yield Image(source, name, f"{source} {patient}", picture, ears.get(source, ultrasound))


def synthetic_images(each: int, ultrasound: Ultrasound) -> Iterator[Image]:
    """Alike in layout and shading, and so the hardest to tell apart."""
    views, subjects = cohort.cohort(each, views=1), oct_cohort.cohort(each)
    for seed in range(each):
        b_scan = (oct_phantom.simulate(subjects[seed].ear) >> 8).astype(np.uint8)
        for source, picture, modality in (
            ("placenta phantom", placenta.simulate(views[seed]).image, ultrasound),
            ("OCT phantom", b_scan, Oct()),
            ("speckle", speckle(seed, seed % 3), ultrasound),
            ("drawn ear", Eardrum.typical(("aom", "ome", "noe")[seed % 3], seed).draw(), Otoscopy()),
            ("one ear, new noise", Eardrum(hollow=1, seed=seed).draw(), Otoscopy()),
        ):
            yield Image(source, str(seed), f"{source} {seed}", picture, modality)


def distances(prints: list[bytes]) -> NDArray[np.int16]:
    """Between all pairs: the fewest bits in which any of their codes differ."""
    least = np.full((len(prints),) * 2, CODE_BITS, np.int16)
    for codes in codes_of(prints):
        images = np.flatnonzero(codes.any(axis=1))
        for image in images:
            apart = np.bitwise_count(codes[images] ^ codes[image]).sum(axis=1)
            least[image, images] = np.minimum(least[image, images], apart)
    return least


def report_recall(images: list[Image], prints: list[bytes], made: dict[str, dict[int, bytes]]) -> None:
    """Each kind of copy is searched for among all of the originals. A copy that is refused is left out."""
    found: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    strays = 0
    for kind, of_kind in made.items():
        first = {index: first for first, index in copies([*prints, *of_kind.values()])}
        for place, index in enumerate(of_kind, len(prints)):
            is_found = first.get(place) == first.get(index, index)
            strays += place in first and not is_found
            image = images[index]
            found[image.source][kind].append(is_found)
            if not image.name.isdigit():
                found[f"real, {image.part}"][kind].append(is_found)
    print("Percent of copies found:", *(f"{n}: {kind};" for n, kind in enumerate(KINDS, 1)))
    print(f"{'':20}images", *(f"{n:5}" for n in range(1, len(KINDS) + 1)))
    for source, kinds in sorted(found.items()):
        shares = (f"{100 * np.mean(kinds[kind]):5.1f}" if kinds[kind] else "    -" for kind in KINDS)
        print(f"{source:20}{max(map(len, kinds.values())):6}", *shares)
    print(f"Copies joined to another image than their own: {strays}")


def report_margin(images: list[Image], prints: list[bytes]) -> None:
    apart = distances(prints)
    patients, sources, parts = np.array([(each.patient, each.source, each.part) for each in images]).T
    apart[patients[:, None] == patients] = CODE_BITS
    print(f"\nNearest pairs of different patients; up to {NEAR} bits of {CODE_BITS} is a copy")
    pairs = np.argwhere(np.triu(apart < CODE_BITS // 3, 1))
    for pair in sorted(pairs, key=lambda pair: apart[*pair])[: np.count_nonzero(apart <= NEAR) // 2 + SHOWN]:
        print(f"{apart[*pair]:4}", *(f"{images[each].source}/{images[each].name}" for each in pair))
    apart[apart <= NEAR] = CODE_BITS
    print(f"\nThe nearest that is not joined\n{'':20}images", *(f"{part:>9}" for part in PARTS))
    for source in dict.fromkeys(sources):
        ours = sources == source
        tuning = apart[ours & (parts == PARTS[0])][:, parts == PARTS[0]].min(initial=CODE_BITS)
        aside = apart[ours & (parts == PARTS[1])].min(initial=CODE_BITS)
        print(f"{source:20}{ours.sum():6} {tuning:9} {aside:9}")


def report_time() -> None:
    print("\nThe search")
    for count in (2_000, 20_000):
        bits = np.random.default_rng(0).random((count, 8 * SIZE))
        # Copies of one picture each differ from it in a twentieth of their bits.
        for name, share in (("all different", 0.5), ("all copies of one", 0.05)):
            prints = [row.tobytes() for row in np.packbits(bits < share, axis=1)]
            start = time.process_time()
            joined = len(copies(prints))
            seconds = time.process_time() - start
            tracemalloc.start()
            copies(prints)
            megabytes = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            print(f"{count:6} prints, {name:17} {seconds:.2f} s, {megabytes:.0f} MB, {joined} joined")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=4, help="make copies of one image in this many")
    parser.add_argument("--phantoms", type=int, default=100, help="images of each synthetic kind")
    parser.add_argument("--no-masking", action="store_true")
    options = parser.parse_args()
    ultrasound = Ultrasound(masking=not options.no_masking)
    images: list[Image] = []
    prints: list[bytes] = []
    made: dict[str, dict[int, bytes]] = {kind: {} for kind in KINDS}
    for image in chain(real_images(options.data, ultrasound), synthetic_images(options.phantoms, ultrasound)):
        if original := print_of(image.picture, image.modality):
            for kind, change in KINDS.items() if len(prints) % options.every == 0 else ():
                if copy := print_of(change(image.picture), image.modality):
                    made[kind][len(prints)] = copy
            prints.append(original)
            images.append(replace(image, picture=np.empty(0, np.uint8)))
    report_recall(images, prints, made)
    report_margin(images, prints)
    report_time()


if __name__ == "__main__":
    main()
