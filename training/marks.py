"""What a sonographer or a scanner draws over the tissue."""

from random import choice, randint, uniform

import cv2
import numpy as np

from training.canvas import Pen, ink_colour, words
from training.chance import as_levels, clouds, maybe, noise, scale, whole

PLUS = np.array([[(-1, 0), (1, 0)], [(0, -1), (0, 1)]], float)
CROSS = np.array([[(-1, -1), (1, 1)], [(1, -1), (-1, 1)]]) * 0.8
OPEN_PLUS = np.array([[(0.35 * x, 0.35 * y), (x, y)] for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1))])
OPEN_CROSS = OPEN_PLUS @ ((0.75, 0.75), (-0.75, 0.75))
SQUARE = np.array([[(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]], float)
DIAMOND = SQUARE @ ((0.5, 0.5), (-0.5, 0.5))
CALIPERS = (
    *[PLUS] * 5,
    CROSS,
    CROSS,
    OPEN_PLUS,
    OPEN_CROSS,
    [*PLUS, *CROSS],
    DIAMOND,
    [*PLUS, *(SQUARE * 0.4)],
)


def oval(centre, wide, tall, turn=0.0):
    angles = np.linspace(0, 2 * np.pi, 60)
    points = (wide * np.cos(angles) + 1j * tall * np.sin(angles)) * np.exp(1j * turn)
    return np.c_[points.real, points.imag] + centre


def _rim():
    return choice((None, None, None, "outline", "shadow"))


def broken_line(canvas, path, colour, style=None):
    """A path drawn solid, dashed, dotted or in little crosses."""
    style = style or choice(("solid", "dashed", "dotted", "dotted", "dotted", "crosses"))
    if style == "solid":
        return canvas.trace([path], colour, thickness=choice((1, 1, 2)), rim=_rim())
    lengths = np.r_[0, np.hypot(*np.diff(path, axis=0).T).cumsum()]
    pitch = uniform(4, 16) + 4 * (style == "crosses")
    steps = np.arange(0, lengths[-1], pitch)
    starts, ends = (
        np.c_[np.interp(at, lengths, path[:, 0]), np.interp(at, lengths, path[:, 1])]
        for at in (steps, steps + (pitch * uniform(0.3, 0.6) if style == "dashed" else 0))
    )
    if style == "crosses":
        return canvas.trace(
            [arm + np.rint(start) for start in starts for arm in PLUS], colour, thickness=1, rim=_rim()
        )
    thickness = choice((1, 2, 2, 3) if pitch > 7 and style == "dotted" else (1, 1, 2))
    return canvas.trace(list(np.stack([starts, ends], axis=1)), colour, thickness=thickness, rim=_rim())


def measurement(canvas):
    start = canvas.in_field()
    end = np.rint(start + (canvas.in_field() - start) * uniform(0.2, 1))
    colour, shape, size, rim = ink_colour(), choice(CALIPERS), round(scale(3.5, 11)), _rim()
    if maybe(0.2):
        half = (end - start) / 2
        wide = np.hypot(*half)
        broken_line(canvas, oval(start + half, wide, wide * uniform(0.5, 1), np.arctan2(*half[::-1])), colour)
    elif maybe(0.65):
        broken_line(canvas, np.array([start, end]), colour)
    thickness = choice((1, 1, 2, 2, 3)) if size > 5 else 1
    for point in (start, end):
        canvas.trace([point + np.rint(size * line) for line in shape], colour, thickness=thickness, rim=rim)
        if maybe(0.35):
            canvas.write(
                choice("1234ABDL"),
                *(point + np.array([choice((size + 3, -size - 12)), uniform(-18, 10)])),
                colour=colour,
            )


def annotation(canvas):
    pen = Pen(canvas.pen.size * scale(0.75, 2))
    if maybe(0.06):
        pen.colour, pen.rim = (0, 0, 0), None
    canvas.write_lines(choice((1, 1, 1, 2, 4)), *(canvas.in_field() - (50, 0)), pen, most=4)


def arrow(canvas):
    turn, length = np.exp(1j * uniform(0, 2 * np.pi)), scale(14, 50)
    points = (
        np.array([0, 0.4 + 0.25j, 0.35 + 0.06j, 1 + 0.06j, 1 - 0.06j, 0.35 - 0.06j, 0.4 - 0.25j, 0]) * turn
    )
    points = np.c_[points.real, points.imag] * length
    if maybe(0.5):
        return canvas.trace([points + canvas.in_field()], ink_colour(), rim=_rim())
    cover = cv2.fillPoly(np.zeros((104, 104), np.uint8), [np.int32(points + 52)], 255)
    return canvas.stamp(cover, *(canvas.in_field() - 52), ink_colour(), _rim())


def body_marker(canvas, centre):
    size, colour = uniform(20, 55), (whole(140, 255),) * 3
    if maybe(0.25):
        canvas.fill(*(centre - 1.1 * size), 2.2 * size, 2.2 * size, (choice((0, 0, 40)),) * 3)
    if maybe(0.5):
        y = np.linspace(-1, 1, 12)
        side, ribs = (
            np.c_[0.65 + 0.12 * np.cos(y * uniform(2, 4) + 3), y],
            np.c_[y * 0.55, -0.25 - 0.4 * np.exp(-6 * y**2)],
        )
        lines = [
            side,
            side * (-1, 1),
            ribs,
            oval((0, 0.2), 0.04, 0.04),
            np.array([(-0.25, 0.7), (0, 0.95), (0.25, 0.7)]),
        ]
    else:
        lines = [
            oval(noise(1, 2)[0] * 0.3, scale(0.15, 0.9), scale(0.15, 0.9), uniform(0, 3))
            for _ in range(randint(1, 4))
        ]
    canvas.trace([centre + size * line for line in lines], colour, rim=_rim())
    canvas.trace([centre + size * 0.3 * noise(2, 2)], ink_colour(), thickness=randint(2, 5))


def icon(canvas, left, top, size):
    """A logo or a probe mark: a filled shape, often with a letter in it."""
    size = max(int(size), 6)
    cover = np.zeros((size, size), np.uint8)
    shape = choice((oval((0, 0), 1, 1), SQUARE[0], DIAMOND[0], np.array([(-1, -1), (1, 0), (-1, 1)])))
    cv2.fillPoly(cover, [np.int32((shape + 1) * (size - 1) / 2)], 255, cv2.LINE_AA)
    colour = choice((ink_colour(), (60, 130, 220), (150, 150, 150)))
    canvas.stamp(cover, left, top, colour, _rim())
    if size > 11 and maybe(0.4):
        facets = as_levels(255 * (clouds(size, size, uniform(3, 8), uniform(3, 8)) > 0)) & cover
        canvas.stamp(facets, left, top, (whole(0, 255),) * 3)
    elif size > 11:
        letter = Pen(size * 0.7).render(choice("PSGETMVR"))
        corner = left + (size - letter.shape[1]) / 2, top + (size - len(letter)) / 2
        canvas.stamp(letter, *corner, (0, 0, 0) if sum(colour) > 450 else (255, 255, 255))


def ruler(canvas, start, end):
    start, end, colour = np.array(start, float), np.array(end, float), ink_colour()
    tick = np.array((1, 0) if abs(end - start).argmax() else (0, 1)) * choice((2, 4, 6, 9)) * choice((1, -1))
    places, every = np.rint(np.linspace(start, end, randint(6, 30))), choice((2, 5))
    lines = [
        np.array([place, place + tick * (1 + (index % every == 0))]) for index, place in enumerate(places)
    ]
    canvas.trace(lines + [np.array([start, end])] * maybe(0.3), colour, rim=_rim())
    if maybe(0.6):
        for index, place in enumerate(places[::every][:6]):
            canvas.write(str(index), *(place + 2 * tick + (5 if tick.sum() > 0 else -14, -5)), colour=colour)
    if maybe(0.5):
        icon(canvas, *(choice(places) - 5), uniform(8, 15))


def heartbeat(canvas, left, top, width):
    x = np.arange(0, width, 2.0)
    phase = x / uniform(60, 200) % 1
    y = -uniform(15, 45) * np.exp(-(((phase - 0.3) / 0.025) ** 2)) - 7 * np.exp(
        -(((phase - 0.6) / 0.07) ** 2)
    )
    canvas.trace([np.c_[left + x, top + y]], choice(((0, 220, 140), ink_colour())), thickness=choice((1, 2)))


def doppler(canvas):
    """A colour box with flow in it, or the line and gate of pulsed Doppler."""
    centre, colour = canvas.in_field(), ink_colour()
    if maybe(0.4):
        top = centre * (1, 0) + (uniform(-60, 60), canvas.field.any(axis=1).argmax())
        broken_line(canvas, np.array([top, centre + (centre - top) * uniform(0, 0.6)]), colour)
        canvas.trace([centre + np.array([(-8, y), (8, y)]) for y in (-6, 6)], colour)
    if maybe(0.25):
        return
    width, height = (int(np.sqrt(np.count_nonzero(canvas.field)) * uniform(0.2, 0.7)) + 9 for _ in range(2))
    corners = SQUARE[0] * (width / 2, height / 2)
    corners[:, 0] = (
        corners[:, 0] * (1 + choice((0, 0.2)) * SQUARE[0, :, 1]) + choice((0, 0, 0.3)) * corners[:, 1]
    )
    if maybe(0.8):
        speed = clouds(height, width, scale(3, 14), scale(3, 14))
        shade = np.abs(speed) * 110 + 12 * clouds(height, width, height / 5, width / 7)
        hot = as_levels(np.dstack([shade + 60, 2 * shade - 280, 0 * shade]))
        flow = np.where(speed[..., None] > 0, hot, hot[..., ::-1]) if maybe(0.7) else hot
        where = np.abs(speed) > uniform(0.6, 1.6)
        canvas.paste(flow, *(centre - (width / 2, height / 2)), where, field=None, ink=128)
    broken_line(canvas, centre + corners, colour, choice(("solid", "solid", "solid", "dashed")))


def draw_marks(canvas):
    for mark, chance in (
        (doppler, 0.2),
        (measurement, 0.55),
        (measurement, 0.3),
        (annotation, 0.45),
        (arrow, 0.12),
    ):
        if maybe(chance):
            mark(canvas)
    if maybe(0.15):
        body_marker(canvas, canvas.in_field())
    if maybe(0.12):
        icon(canvas, *canvas.in_field(), uniform(13, 26))
    if maybe(0.1):
        canvas.write(words(1), *canvas.in_field())
