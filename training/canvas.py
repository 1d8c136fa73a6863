"""A screen being drawn, with its labels, and the pen and fonts that draw on it."""

import string
from functools import cache
from pathlib import Path
from random import choice, choices, randint, uniform

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from training.chance import maybe, scale, whole

FONTS = Path("/usr/share/fonts")
PICTOGRAMS = ("Math", "D050", "Symbol")
WORDS = (
    "PLACENTA PLAC ANT POST FUNDUS LT RT SAG TRV LONG BPD HC AC FL GA EDD EFW Dist cm mm MHz Hz dB Gn MI TIs "
    "TIb FR Har-high OB Trim. PRF kHz cm/s Depth Map DR AO% Hospital Clinic OVARY UTERUS LIVER CERVIX 2D + x"
)
COLOURS = ((255, 255, 0), (0, 255, 0), (0, 255, 255), (255, 170, 40), (120, 190, 255), (230, 230, 130))
LUMA = np.array([0.299, 0.587, 0.114])


@cache
def _font_files():
    paths = sorted(path for path in FONTS.rglob("*") if path.suffix in (".ttf", ".otf", ".ttc"))
    paths = [path for path in paths if not any(word in path.name for word in PICTOGRAMS)]
    upright = [
        path for path in paths if not any(word in path.name for word in ("Ital", "Obli", "Thin", "Hair"))
    ]
    return paths + 4 * upright


def words(most=3):
    def word():
        if maybe(0.4):
            return choice(WORDS.split())
        if maybe(0.5):
            return choice(("{}", "{}.{}", "{}/{}", "{}:{}", "C{}-{}")).format(
                round(scale(1, 999)), randint(0, 99)
            )
        letters = "".join(choices(string.ascii_uppercase, k=randint(1, 9)))
        return letters if maybe(0.6) else letters.title()

    return " ".join(word() for _ in range(randint(1, most)))


def ink_colour():
    if maybe(0.22):
        return choice(COLOURS)
    return (choice((255, 255, whole(215, 255), whole(100, 220))),) * 3


class Pen:
    """One scanner's way of writing."""

    def __init__(self, size):
        self.size, self.colour = max(round(size), 7), ink_colour()
        self.rim = choices((None, "outline", "shadow"), (6, 2, 2))[0]
        self.smooth = maybe(0.6)
        self.blocky = (
            choice(((2, 1), (2, 2))) if self.size > 13 and not self.smooth and maybe(0.3) else (1, 1)
        )
        size = self.size // self.blocky[1]
        self.font = ImageFont.truetype(choice(_font_files()), size, layout_engine=ImageFont.Layout.BASIC)
        self.opencv_weight = choice((1, 2)) if maybe(0.08) else 0

    def render(self, text):
        """The coverage of a line of text, cut close."""
        picture = Image.new("L", (self.size * (len(text) + 1), 2 * self.size))
        if self.opencv_weight:
            cover = cv2.putText(
                np.array(picture), text, (2, self.size), 0, self.size / 30, 255, self.opencv_weight
            )
        else:
            draw = ImageDraw.Draw(picture)
            draw.fontmode = "L" if self.smooth else "1"
            draw.text((2, 0), text, 255, self.font)
            cover = np.array(picture).repeat(self.blocky[0], axis=1).repeat(self.blocky[1], axis=0)
        left, top, width, height = cv2.boundingRect(cover)
        return cover[top : top + max(height, 1), left : left + max(width, 1)]


class Canvas:
    def __init__(self, height, width, backdrop):
        self.height, self.width = height, width
        self.rgb = cv2.merge([np.full((height, width), level, np.uint8) for level in backdrop])
        self.field, self.ink, self.foci = np.zeros((3, height, width), np.uint8)
        self.is_air = False
        self.pen = Pen(max(height, 0.7 * width) / scale(28, 62))

    def _overlap(self, left, top, height, width):
        left, top = int(left), int(top)
        x, y = max(left, 0), max(top, 0)
        right, bottom = max(min(left + width, self.width), x), max(min(top + height, self.height), y)
        return np.s_[y:bottom, x:right], np.s_[y - top : bottom - top, x - left : right - left]

    def paste(self, picture, left, top, inside=None, *, field=0, ink=0, foci=0):
        """Cover the screen with a picture, where `inside` is true, and give those pixels these labels."""
        where, part = self._overlap(left, top, *picture.shape[:2])
        if not self.ink[where].size:
            return
        picture = np.ascontiguousarray(picture[part])
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) if picture.ndim == 2 else picture
        inside = np.ones(picture.shape[:2], bool) if inside is None else np.ascontiguousarray(inside[part])
        cv2.copyTo(picture, inside.view(np.uint8), self.rgb[where])
        for label, value in ((self.field, field), (self.ink, ink), (self.foci, foci)):
            if value is not None:
                np.copyto(label[where], value[part] if np.ndim(value) else value, where=inside)

    def fill(self, left, top, width, height, colour, far_colour=None, *, downwards=True, ink=0):
        """An opaque box, plain or shaded."""
        width, height = max(int(width), 1), max(int(height), 1)
        ramp = np.uint8(np.linspace(colour, far_colour or colour, height if downwards else width))
        ramp = ramp[:, None] if downwards else ramp[None]
        self.paste(cv2.resize(ramp, (width, height), interpolation=cv2.INTER_NEAREST), left, top, ink=ink)

    def stamp(self, cover, left, top, colour=None, rim=None, *, as_block=False):
        """Blend ink in. A block is labelled whole, so that the gap it leaves spells nothing."""
        cover = cv2.copyMakeBorder(cover, 2, 2, 2, 2, cv2.BORDER_CONSTANT)
        where, part = self._overlap(left - 2, top - 2, *cover.shape)
        if not cover[part].any():
            return
        colour, under = colour or self.pen.colour, self.rgb[where]
        drawn = cover > 40
        rows, columns = np.nonzero(cover[part])
        contrast = np.abs(under[rows, columns] @ LUMA - LUMA @ colour) * cover[part][rows, columns] / 255
        if not rim and np.percentile(contrast, 70) < 28:
            return
        layers = [(cover, colour)]
        if rim:
            dark = cv2.dilate(cover, np.ones((3, 3))) if rim == "outline" else np.roll(cover, 1, (0, 1))
            layers.insert(0, (dark, (0, 0, 0)))
            drawn |= dark > 40
        for layer, level in layers:
            rows, columns = np.nonzero(layer[part])
            share = layer[part][rows, columns, None] / 255
            under[rows, columns] = under[rows, columns] * (1 - share) + share * level + 0.5
        if as_block:
            drawn[2:-2, 2:-2] = True
        self.ink[where][cv2.dilate(drawn.view(np.uint8), np.ones((3, 3)))[part] > 0] = 255

    def write(self, text, left, top, pen=None, *, colour=None, from_right=False):
        pen = pen or self.pen
        cover = pen.render(text)
        left -= cover.shape[1] * from_right
        self.stamp(cover, left, top, colour or pen.colour, pen.rim, as_block=True)
        return cover.shape[1]

    def write_lines(self, count, left, top, pen=None, *, most=2, from_right=False):
        pen = pen or self.pen
        pitch = pen.size * uniform(1, 1.5)
        for line in range(count):
            colour = ink_colour() if maybe(0.12) else None
            self.write(words(most), left, top + line * pitch, pen, colour=colour, from_right=from_right)

    def trace(self, lines, colour=None, *, thickness=None, rim=None):
        """Draw polylines of (x, y) points."""
        lines = [np.rint(line).astype(np.int32) for line in lines]
        if not lines:
            return
        left, top, width, height = cv2.boundingRect(np.vstack(lines))
        cover = np.zeros((height + 8, width + 8), np.uint8)
        edges = cv2.LINE_AA if maybe(0.4) else cv2.LINE_8
        thickness = thickness or choice((1, 1, 1, 2, 2, 3))
        corner = np.int32([left - 4, top - 4])
        cv2.polylines(cover, [line - corner for line in lines], False, 255, 1, edges)
        if thickness > 1:
            cover = cv2.dilate(cover, np.ones((thickness, thickness)))
        self.stamp(cover, *corner, colour, rim)

    def in_field(self):
        for _ in range(30):
            x, y = randint(0, self.width - 1), randint(0, self.height - 1)
            if self.field[y, x]:
                break
        return np.array([x, y], float)
