"""Refuse pictures that show nothing to grade."""

import cv2

from grade_cli.errors import Ungradable
from grade_cli.features.tissue.pixels import Picture

LEAST_SIDE = 64  # pixels
LEAST_SHARE = 0.02  # of the picture
SMALL_SHARE = 0.05
SURELY_AIR = 0.0  # log odds


def refuse_tiny(height: int, width: int) -> None:
    if min(height, width) < LEAST_SIDE:
        raise Ungradable(
            f"the image is too small ({width}x{height} pixels; each side needs {LEAST_SIDE}): "
            "export it at full size"
        )


def refuse_air(odds: float, panes: Picture) -> None:
    """The layout network may say that it is air, or take only the ringing of the lens for tissue."""
    width, height = cv2.boundingRect(panes)[2:]
    is_shallow = height < min(width / 2, len(panes) / 5)
    if odds > SURELY_AIR or (is_shallow and LEAST_SHARE < cv2.countNonZero(panes) / panes.size < SMALL_SHARE):
        raise Ungradable("the echoes end just under the probe, as they do in air: export a frame with tissue")


def refuse_empty(field: Picture) -> None:
    if cv2.countNonZero(field) < LEAST_SHARE * field.size:
        raise Ungradable(
            "the image is blank, or is a form, a worksheet, a trace or a 3D render: "
            "export a frame that shows B-mode tissue"
        )


def refuse_covered(mask: Picture) -> None:
    if cv2.countNonZero(mask) < LEAST_SHARE * mask.size / 2:
        raise Ungradable("colour or graphics cover all of the tissue: export a plain B-mode frame")
