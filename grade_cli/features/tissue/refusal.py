"""Refuse pictures that show nothing to grade."""

import cv2

from grade_cli.errors import Ungradable
from grade_cli.features.tissue.pixels import Picture

LEAST_SIDE = 64  # pixels
LEAST_SHARE = 0.02  # of the picture
SMALL_SHARE = 0.05
SURELY_AIR = 0.0  # log odds
IN_AIR = "the echoes end just under the probe, as they do in air: export a frame with tissue"


def refuse_tiny(height: int, width: int) -> None:
    if min(height, width) < LEAST_SIDE:
        raise Ungradable(
            f"the image is too small ({width}x{height} pixels; each side needs {LEAST_SIDE}): "
            "export it at full size"
        )


def refuse_air(odds: float) -> None:
    if odds > SURELY_AIR:
        raise Ungradable(IN_AIR)


def refuse_shallow(mask: Picture) -> None:
    """A small, shallow band is the ringing of the lens, whatever the network made of the rest."""
    width, height = cv2.boundingRect(mask)[2:]
    if height < min(width / 2, len(mask) / 5) and cv2.countNonZero(mask) < SMALL_SHARE * mask.size:
        raise Ungradable(IN_AIR)


def refuse_empty(field: Picture) -> None:
    if cv2.countNonZero(field) < LEAST_SHARE * field.size:
        raise Ungradable(
            "the image is blank, or is a form, a worksheet, a trace or a 3D render: "
            "export a frame that shows B-mode tissue"
        )


def refuse_covered(mask: Picture) -> None:
    if cv2.countNonZero(mask) < LEAST_SHARE * mask.size / 2:
        raise Ungradable("colour or graphics cover all of the tissue: export a plain B-mode frame")
