"""What surrounds a pane: banners, bars, settings, boxes of readings, soft keys and thumbnails."""

from random import choice, randint, uniform

import cv2
import numpy as np

from training.canvas import Pen, words
from training.chance import as_levels, clouds, maybe, noise, scale, whole
from training.marks import body_marker, broken_line, heartbeat, icon, ruler
from training.panes import tissue_pane


def paint():
    level = choice((whole(8, 45), whole(20, 90), whole(20, 90), whole(90, 235)))
    cast = choice(((1, 1, 1), (1, 1, 1), (0.65, 1, 1.5), (uniform(0.8, 1.2), 1, uniform(0.8, 1.4))))
    return tuple(min(int(level * part), 255) for part in cast)


def _pen_for(colour, size):
    pen = Pen(size)
    if sum(colour) > 400:
        pen.colour, pen.rim = (whole(0, 50),) * 3, None
    return pen


def panel(canvas, left, top, width, height):
    """A plain, shaded, glossy or mottled surface. Returns its colour."""
    colour, style = paint(), choice(("plain", "plain", "shaded", "shaded", "glossy", "mottled"))
    width, height = max(int(width), 2), max(int(height), 2)
    darker = tuple(int(part * share) for share in [uniform(0, 0.7)] for part in colour)
    if style == "plain":
        canvas.fill(left, top, width, height, colour)
    elif style == "shaded":
        canvas.fill(
            left, top, width, height, *choice(((colour, darker), (darker, colour))), downwards=maybe(0.7)
        )
    elif style == "glossy":
        bands = randint(2, 3)
        for band in range(bands):
            canvas.fill(
                left, top + band * (height // bands), width, height // bands + bands - 1, colour, darker
            )
    else:
        sheen = (
            1
            + 0.2 * clouds(height, width, scale(1, 6), scale(1, 8))
            + uniform(0, 0.06) * noise(height, width)
        )
        canvas.paste(as_levels(sheen[..., None] * np.float32(colour)), left, top)
    return colour


def banner(canvas, top, height, *, is_clear=False):
    """Rows of names and dates, bare or on a panel, with dividers, a logo and blacked-out fields."""
    colour = panel(canvas, 0, top, canvas.width, height) if maybe(0.75) and not is_clear else (0, 0, 0)
    rows = int(np.clip(height / canvas.pen.size / uniform(1.1, 1.6), 1, 4))
    pen = _pen_for(colour, min(height / rows * uniform(0.55, 0.95), 30))
    has_cells, crowding = maybe(0.4), choice((0.01, 0.05, 0.25))
    for row in range(rows):
        x, y = uniform(0, 0.1) * canvas.width, top + height * row / rows
        while x < canvas.width:
            if has_cells:
                canvas.fill(x - 5, y, randint(1, 2), height / rows, paint())
            if maybe(0.15):
                canvas.fill(x, y, uniform(60, 260), height / rows, choice(((0, 0, 0), paint())))
            x += canvas.write(words(6), x, y + height / rows * 0.15, pen) + uniform(
                5, 9 + crowding * canvas.width
            )
    if maybe(0.5):
        icon(canvas, choice((4, canvas.width - height)), top + 2, height * uniform(0.5, 0.9))
    if maybe(0.35):
        canvas.fill(0, top + height - 2, canvas.width, randint(1, 2), paint())


def grey_bar(canvas, left, top):
    width, height = whole(7, 30), whole(0.1 * canvas.height, 0.4 * canvas.height)
    steps = choice((height, height, 16))
    levels = (np.linspace(1, 0, steps) ** scale(0.6, 2))[:: choice((1, 1, 1, -1)), None, None]
    bar = 255 * levels * np.ones(3)
    if maybe(0.25):
        bar = np.concatenate(
            [levels * (200, 300, 0) + (55, -80, 0), levels[::-1] * (0, 300, 200) + (0, -80, 55)]
        )
    bar = cv2.resize(as_levels(bar), (width, height), interpolation=cv2.INTER_NEAREST)
    canvas.paste(bar, left, top, ink=128)


def readings(canvas, left, top, from_right, from_bottom):
    """An opaque box of measurements, or the black one that anonymising leaves."""
    colour = choice(((0, 0, 0), paint()))
    pen, lines = _pen_for(colour, canvas.pen.size * uniform(0.9, 1.3)), round(scale(1, 9))
    width, height = pen.size * uniform(3, 14), pen.size * 1.35 * lines + 8
    left, top = left - width * from_right, top - height * from_bottom
    canvas.fill(left, top, width, height, colour)
    if maybe(0.8):
        for line in range(lines):
            cover = pen.render(words(5))[:, : int(width) - 8]
            canvas.stamp(cover, left + 4, top + 5 + 1.35 * pen.size * line, pen.colour, as_block=True)
    if maybe(0.4):
        corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * (width, height) + (left, top)
        canvas.trace([corners], thickness=1)


def tool_bar(canvas, sources, left, top, width, height):
    """A row or a column of soft keys or of thumbnails."""
    if maybe(0.7):
        panel(canvas, left, top, width, height)
    is_row, has_pictures = width > height, maybe(0.5)
    size = (
        (int(height * uniform(1.2, 1.4 if has_pictures else 4)), height)
        if is_row
        else (width, int(width * uniform(0.7 if has_pictures else 0.25, 0.8)))
    )
    for index in range(randint(1, 9)):
        x, y = (left + index * size[0], top) if is_row else (left, top + index * size[1])
        if y + size[1] > top + height or min(size) < 16:
            break
        if has_pictures:
            canvas.fill(x + 2, y + 2, size[0] - 4, size[1] - 4, (0, 0, 0))
            grey, inside, _ = tissue_pane(sources, 160, 200)
            small = cv2.resize(grey * inside, (size[0] - 10, size[1] - 10), interpolation=cv2.INTER_AREA)
            canvas.paste(small, x + 5, y + 5)
        else:
            colour = panel(canvas, x + 2, y + 2, size[0] - 4, size[1] - 4)
            cover = _pen_for(colour, canvas.pen.size).render(words(2))[:, : size[0] - 10]
            canvas.stamp(
                cover, x + 5, y + size[1] / 4, (0, 0, 0) if sum(colour) > 400 else None, as_block=True
            )


def surround(canvas, left, top, right, bottom):
    """Furnish the edges of the area that the panes lie in. Some of it falls on them."""
    width, height = right - left, bottom - top

    def near_side():
        inset = scale(0.004, 0.16) * width
        return choice((left + inset, right - inset - 10))

    for _ in range(choice((0, 1, 1, 1, 2))):
        grey_bar(canvas, near_side(), top + uniform(0, 0.35) * height)
    for x, from_right in ((left + uniform(2, 20), False), (right - uniform(2, 20), True)):
        for _ in range(choice((0, 1, 1, 2))):
            y = top + choice((2, uniform(0, 0.8) * height))
            canvas.write_lines(randint(2, 10), x, y, from_right=from_right)
    x, y, wide, tall = cv2.boundingRect(canvas.field)
    for _ in range(choice((0, 1, 1, 2))):
        column = choice((near_side(), x + uniform(-15, 15), x + wide + uniform(-15, 15)))
        ruler(canvas, (column, y), (column, y + tall))
    if maybe(0.15):
        ruler(canvas, (x, y + tall), (x + wide, y + tall))
    if maybe(0.2):
        curve = np.c_[near_side() + 8 * noise(1, 6)[0].cumsum(), np.linspace(top, bottom, 6)]
        broken_line(canvas, curve, (whole(110, 230),) * 3, choice(("solid", "solid", "dashed", "dotted")))
    if maybe(0.5):
        place = x + uniform(0, 0.35) * wide, y + uniform(-5, 25)
        icon(canvas, *place, uniform(10, 24)) if maybe(0.5) else canvas.write_lines(
            2, *place, Pen(uniform(8, 13)), most=1
        )
    if maybe(0.3):
        body_marker(canvas, np.array([near_side(), bottom - uniform(30, 110)]))
    if maybe(0.12):
        heartbeat(canvas, left + uniform(0, 0.2) * width, bottom - uniform(8, 50), uniform(0.3, 0.8) * width)
    if maybe(0.4):
        canvas.write(words(7), left + uniform(0, 0.5) * width, bottom - canvas.pen.size * uniform(1, 3))
    for _ in range(choice((0, 0, 1, 1, 2))):
        from_right, from_bottom = maybe(0.6), maybe(0.7)
        corner = (
            (right if from_right else left, bottom if from_bottom else top)
            if maybe(0.6)
            else canvas.in_field()
        )
        readings(canvas, *corner, from_right, from_bottom)
