"""Otoscope photographs, made ready to describe: in colour, cropped to the lit field, and at one size."""

from dataclasses import dataclass

import cv2
import numpy as np

from grade_cli.arrays import Floats, Mask
from grade_cli.ear.otoscopy.lit_field import find_lit_field, resized
from grade_cli.errors import Ungradable
from grade_cli.features.cropping import MIN_SIDE, continued
from grade_cli.features.tissue import Tissue
from grade_cli.features.tissue.refusal import refuse_tiny
from grade_cli.features.view import Modality, View
from grade_cli.inputs.files import OTOSCOPY_MODALITIES, read_scan
from grade_cli.inputs.manifest import Row
from grade_cli.inputs.pictures.records import Scan

SIDE = 320  # pixels across the field, so that no description depends on the camera's resolution
ONE_TINT = 0.025  # the colours' spread off their main axis, as a share of that along it
COLD = 0.6  # red, as a share of green or blue, below which no white balance explains the colour
GRAINY = 0.45  # the finest detail, as a share of all contrast; hairs and wax stay under it


@dataclass(frozen=True)
class Otoscopy(Modality):
    """The lit field of an otoscope photograph, in colour."""

    def read(self, row: Row) -> Scan:
        return read_scan(row.path, row.frame, modalities=OTOSCOPY_MODALITIES)

    def find_tissue(self, scan: Scan) -> Tissue:
        refuse_tiny(*scan.grey.shape)
        field = find_lit_field(scan.grey if scan.colour is None else scan.colour)
        inside = field > 0
        return Tissue(mask=inside, field=inside, grey=scan.grey & field)

    def view(self, scan: Scan, tissue: Tissue, region: Mask | None) -> View:
        inside = (tissue.field if region is None else tissue.field & region).view(np.uint8)
        left, top, width, height = cv2.boundingRect(inside)
        if width == 0:
            raise Ungradable("the mask covers none of the lit field; check that it was drawn on this image")
        zoom = SIDE / max(width, height * scan.aspect)
        size = round(width * zoom), round(height * scan.aspect * zoom)
        if min(width, height, *size) < MIN_SIDE:
            raise Ungradable(f"too small or too narrow: the lit field is {width}x{height} pixels")
        step = max(1, min(width // size[0], height // size[1]) // 2)
        crop = np.s_[top : top + height : step, left : left + width : step]
        picture, inside = (scan.grey if scan.colour is None else scan.colour)[crop], inside[crop]
        # Masked before it is resized, so that nothing outside can bleed in.
        picture = resized(cv2.copyTo(picture, inside), size)
        field = (resized(inside * np.uint8(255), size) >= 250).view(np.uint8)
        if cv2.countNonZero(field) < 4 * MIN_SIDE**2:
            raise Ungradable("the mask is too thin to describe; fill in the outline of the eardrum")
        colour = cv2.copyTo(picture if picture.ndim == 3 else cv2.merge([picture] * 3), field)
        grey = continued(cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY), field)
        return View(grey, field.view(np.bool_), (left, top, width, height), np.asarray(colour, np.uint8))

    def profile(self, view: View) -> Floats:
        """Flags for what no ordinary ear shows. Finer measures would decline every other camera."""
        assert view.colour is not None
        pixels = view.colour[::4, ::4][view.field[::4, ::4]].astype(np.float32)
        red, green, blue = pixels.mean(axis=0)
        spreads = np.linalg.svd(pixels - pixels.mean(axis=0), compute_uv=False)
        is_monochrome = spreads[1] <= ONE_TINT * spreads[0]
        is_cold = red < COLD * max(green, blue)
        grain = cv2.absdiff(view.grey, cv2.GaussianBlur(view.grey, (0, 0), 2))[view.field].mean()
        return np.array([is_monochrome, is_cold, grain > GRAINY * view.grey[view.field].std()], np.float32)
