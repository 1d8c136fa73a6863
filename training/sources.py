"""The real scans and phantoms that screens are composed of. A third of each set's patients is never used."""

import csv
from dataclasses import dataclass

import cv2
import numpy as np

from benchmarks.tissue_sets import is_held_out
from grade_cli.phantoms.cohort import cohort
from grade_cli.phantoms.placenta import simulate

UNKNOWN = 128  # in a label, beside 0 for no and 255 for yes
# Left, top, right and bottom, as shares of the picture or of the liver's fan, of a part with no graphics.
PLAIN = {
    "hc18": (0.22, 0.1, 0.78, 0.72),
    "breast": (0, 0, 1, 1),
    "placenta": (0.24, 0.12, 0.78, 0.9),
    "liver": (0.28, 0.2, 0.72, 0.85),
}


@dataclass(frozen=True)
class Source:
    grey: np.ndarray
    field: np.ndarray
    ink: np.ndarray
    plain: np.ndarray  # a rectangle of tissue alone


def load_sources(data):
    sets = {name: list(_scans(data / name)) for name in PLAIN}
    sets["phantom"] = [_phantom(view) for view in cohort(patients=70, views=1)[20:]]
    return sets


def load_photographs(data):
    """Smooth, lit surfaces that are no ultrasound, to stand beside the drawn 3D renders."""
    paths = sorted(path for path in (data / "eardrum").rglob("*") if path.suffix == ".jpg")
    return [cv2.imread(str(path))[..., ::-1] for path in paths[::8]]


def _scans(folder):
    with (folder / "manifest.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if not is_held_out(row["patient"])]
    for row in rows:
        grey = cv2.imread(str(folder / row["path"]), cv2.IMREAD_GRAYSCALE)
        if "fan" in row:
            field = (cv2.imread(str(folder / row["fan"]), cv2.IMREAD_GRAYSCALE) > 0) * np.uint8(255)
            x, y, width, height = cv2.boundingRect(field)
        else:
            field, (x, y, width, height) = _rough_field(grey, folder.name), (0, 0, *grey.shape[::-1])
        shares = PLAIN[folder.name]
        if folder.name == "breast" and field.min() < 255:
            shares = 0.2, 0.1, 0.8, 0.85
        left, top, right, bottom = (np.array(shares) * ((width, height) * 2) + (x, y) * 2).astype(int)
        ink = np.full_like(grey, UNKNOWN)
        ink[top:bottom, left:right] = 0
        field[top:bottom, left:right] = 255
        yield Source(grey, field, ink, grey[top:bottom, left:right])


def _rough_field(grey, name):
    """The broad patch of echoes is field and what lies well outside its hull is not. Bays are unknown."""
    if name == "breast" and min(grey[:20, :20].max(), grey[:20, -20:].max()) > 8:
        return np.full_like(grey, 255)
    lit = (cv2.medianBlur(grey, 5) > np.percentile(grey[:60], 5).clip(0, 12) + 1) * np.uint8(255)
    lit = cv2.morphologyEx(lit, cv2.MORPH_OPEN, np.ones((25, 25)))
    outlines = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    outlines = [outline for outline in outlines if cv2.contourArea(outline) > 0.02 * grey.size]
    field = np.zeros_like(grey)
    cv2.fillPoly(field, [cv2.convexHull(np.vstack(outlines))], UNKNOWN)
    hull, field = field > 0, cv2.dilate(field, np.ones((9, 9)))
    if name == "placenta":  # the sides of these sectors are often black, and the corners hold writing
        field = np.maximum.accumulate(cv2.dilate(field, np.ones((1, 41))), axis=0)
        field[len(grey) // 4 :][hull[len(grey) // 4 :]] = 255
    cv2.drawContours(field, outlines, -1, 255, cv2.FILLED)
    if name == "placenta":
        corner = field[: len(grey) // 4, -grey.shape[1] // 7 :]
        np.minimum(corner, UNKNOWN, out=corner)
    if name == "hc18":  # the readings on the right were painted out
        right = np.s_[:, -grey.shape[1] // 3 :]
        field[right][cv2.morphologyEx(grey[right], cv2.MORPH_CLOSE, np.ones((25, 41))) == 0] = 0
    edge = field[: len(grey) // 2, : grey.shape[1] // 14]  # the grey bar
    np.minimum(edge, UNKNOWN, out=edge)
    return field


def _phantom(view):
    phantom = simulate(view)
    ink = cv2.dilate(phantom.annotations * np.uint8(UNKNOWN), np.ones((9, 9)))
    ink = np.maximum(ink, cv2.dilate(phantom.annotations * np.uint8(255), np.ones((3, 3))))
    plain = phantom.image[130:380, 220:420]
    if phantom.annotations[130:380, 220:420].any():
        plain = None
    return Source(phantom.image, phantom.sector * np.uint8(255), ink, plain)
