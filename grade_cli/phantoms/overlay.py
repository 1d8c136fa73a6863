"""What a scanner burns into its picture. Each mark is drawn as coverage, 0 to 255, on a clear layer."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from grade_cli.phantoms.anatomy import Bed
from grade_cli.phantoms.cohort import PhantomView
from grade_cli.phantoms.scanners import SCANNERS
from grade_cli.phantoms.sector import HEIGHT, REGION, WIDTH, Sector

Layer = NDArray[np.uint8]

BANNER_HEIGHT, BANNER_WIDTH = 24, 400
LABELS = ("PLACENTA", "PLAC", "PLACENTA LONG", "PLAC TRV", "MID", "FUNDAL")


def draw_frame(layer: Layer, view: PhantomView, sector: Sector, banner: str) -> None:
    """The marks around the sector: text, depth ticks and a body marker."""
    scanner = SCANNERS[view.site]
    _write(layer[:BANNER_HEIGHT, :BANNER_WIDTH], banner, 8, 17, 0.5)  # a long banner is cut short
    _write(layer, f"{view.site}  {view.date}", 420, 17)
    _write(layer, "SYNTHETIC IMAGE - NOT A PATIENT", 8, 38)
    _write(layer, f"{scanner.model}  MI 0.9  TIb 0.2", 420, 38)
    settings = ("OB", f"{scanner.megahertz} MHz", f"DR {scanner.range_db:.0f}", f"{sector.depth_mm / 10} cm")
    for line, text in enumerate(settings):
        _write(layer, text, 548, 70 + 16 * line)

    for centimetres in range(int(sector.depth_mm / 10) + 1):
        row = min(round(sector.to_pixels(np.array([0, 10.0 * centimetres]))[1]), REGION.bottom)
        cv2.line(layer, (610, row), (614 if centimetres % 5 else 618, row), 255)
        if centimetres % 5 == 0:
            _write(layer, str(centimetres), 621, row + 4, 0.35)

    cv2.ellipse(layer, (68, 88), (17, 22), 0, 0, 360, 255, 1, cv2.LINE_AA)
    cv2.circle(layer, (68, 90), 1, 255, cv2.FILLED)
    cv2.line(layer, (60, 80), (76, 78), 255, 2, cv2.LINE_AA)


def draw_label(layer: Layer, sector: Sector, bed: Bed, rng: Generator) -> None:
    """A word that the sonographer typed over the tissue."""
    place = bed.at(np.array(rng.uniform(0.35, 0.55)), np.array(rng.uniform(-0.1, 1.3)))
    column, row = np.rint(sector.to_pixels(place)).astype(int).tolist()
    _write(layer, LABELS[rng.integers(len(LABELS))], column, row, 0.5)


def draw_calipers(layer: Layer, sector: Sector, bed: Bed, rng: Generator) -> None:
    """Two crosses and a dotted line across the placenta's thickness, with the reading."""
    ends = bed.at(np.full(2, rng.uniform(0.4, 0.6)), np.array([0.0, 1.0]))
    start, end = sector.to_pixels(ends)
    dots = np.rint(np.linspace(start, end, int(np.hypot(*(end - start)) / 7))).astype(int).tolist()
    for column, row in dots:
        cv2.rectangle(layer, (column, row), (column + 1, row + 1), 255, cv2.FILLED)
    for cross in (dots[0], dots[-1]):
        cv2.drawMarker(layer, cross, 255, cv2.MARKER_CROSS, 11)
    _write(layer, "1", dots[-1][0] + 8, dots[-1][1] + 12)
    _write(layer, f"1 D {np.hypot(*(ends[1] - ends[0])) / 10:.2f} cm", WIDTH - 130, HEIGHT - 10, 0.45)


def burn_in(image: Layer, layer: Layer) -> NDArray[np.bool_]:
    """Blend the layer into the image, add the grey bar, and return every pixel that was touched."""
    marked = layer > 0
    under = image[marked]
    image[marked] = under + (255 - under) * (layer[marked] / 255)
    bar = np.s_[70:230, 12:24]
    image[bar] = np.linspace(255, 1, 160)[:, None]
    marked[bar] = True
    return marked


def _write(layer: Layer, text: str, left: int, baseline: int, scale: float = 0.4) -> None:
    cv2.putText(layer, text, (left, baseline), cv2.FONT_HERSHEY_SIMPLEX, scale, 255, 1, cv2.LINE_AA)
