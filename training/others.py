"""Pictures that are easily taken for B-mode tissue: spectra, M-mode, 3D renders, forms and worksheets."""

from random import choice, randint, uniform

import cv2
import numpy as np

from training.canvas import Pen, words
from training.chance import as_levels, clouds, maybe, noise, scale, whole
from training.furniture import paint, panel
from training.marks import broken_line, ruler
from training.panes import real_tissue


def spectrum(height, width):
    phase = (np.arange(width) / (width / scale(2, 13)) + uniform(0, 1)) % 1
    rise, floor = uniform(0.08, 0.3), uniform(-0.1, 0.65)
    pulse = np.where(phase < rise, np.sin(phase / rise * np.pi / 2), np.exp(-(phase - rise) * uniform(2, 9)))
    pulse = (
        floor + (1 - floor) * pulse - choice((0, 0, uniform(0.2, 1))) * np.exp(-(((phase - 0.6) / 0.1) ** 2))
    )
    baseline = uniform(0.45, 0.92)
    peak = (
        pulse * baseline * uniform(0.5, 0.95) * (1 + uniform(0.01, 0.08) * clouds(1, width, 1, width / 3))
        + 1e-3
    )
    speed = baseline - np.linspace(0, 1, height)[:, None]
    share = np.float32(speed / peak)
    power = np.clip((1 - share) * scale(3, 20), 0, 1) * (share > 0) * np.clip(uniform(0.1, 1.2) + share, 0, 1)
    power += choice((0, uniform(0.3, 1))) * ((speed < 0) & (speed > -uniform(0.03, 0.25)))
    power *= np.abs(speed) > uniform(0, 0.025)
    grain = clouds(height, width, height / scale(1.5, 7), width / scale(1, 4))
    values = (power * uniform(90, 240) + choice((0, 0, uniform(3, 35)))) * (1 + uniform(0.08, 0.45) * grain)
    values[:, whole(0.5, 2) * width // 2 + randint(0, width // 2) :] = 0
    return as_levels(values[:: choice((1, 1, -1))]), baseline


def m_mode(sources, height, width):
    plain = real_tissue(sources)
    beats = np.sin(np.arange(width) * scale(7, 70) / width + uniform(0, 6))
    beats = beats + uniform(0, 0.6) * np.roll(beats, 5) ** 3
    sway = choice((0, 0, uniform(1, 6))) + (
        np.clip(clouds(height, 1, uniform(4, 12), 1), -1, 1)
        * np.linspace(0.1, 1, height)[:, None]
        * scale(2, 25)
    )
    y = np.linspace(0, len(plain), height)[:, None] + sway * beats
    x = (
        uniform(0.2, 0.8) * plain.shape[1]
        + sway * beats * uniform(0, 0.4)
        + uniform(0, 1.5) * clouds(height, width, 5, width / 6)
    )
    values = cv2.remap(plain, np.float32(x), np.float32(y), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return as_levels(
        values * scale(0.8, 1.8) * (1 + uniform(0.01, 0.15) * clouds(height, width, height / 2, width / 2))
    )


def trace_pane(canvas, sources, tint, left, top, width, height):
    if maybe(0.65 if width > 2 * height else 0.3):
        grey, baseline = spectrum(height, width)
        canvas.paste(tint(grey), left, top, None if maybe(0.6) else grey > 3)
        if maybe(0.8):
            broken_line(
                canvas,
                np.array([(left, top + baseline * height), (left + width, top + baseline * height)]),
                None,
                "solid",
            )
    else:
        canvas.paste(tint(m_mode(sources, height, width)), left, top)
    ruler(canvas, (left + width + 4, top), (left + width + 4, top + height))
    if maybe(0.6):
        ruler(canvas, (left, top + height), (left + width, top + height))


def render(photographs, height, width):
    """A lit, lumpy surface in the colours of skin, with a ragged or boxed outline."""
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    edge = uniform(0.6, 1.3) - np.float32(np.abs(x) ** 2.5 + np.abs(y) ** 2.5)
    edge += uniform(0.05, 0.3) * clouds(height, width, 6, 6) + uniform(0, 0.08) * clouds(
        height, width, 30, 30
    )
    if maybe(0.25):
        shade = cv2.resize(choice(photographs)[..., randint(0, 2)], (width, height)) / np.float32(200)
    else:
        relief, roughness = np.sqrt(edge.clip(0, 1)), uniform(1.15, 1.7)
        for swings in (4, 8, 16, 32, 64, 128):
            lumps = clouds(height, width, swings, swings)
            relief += choice((lumps, np.abs(lumps), np.tanh(3 * lumps) / 2)) * 1.5 / swings**roughness
        relief += 0.25 * np.tanh(12 * clouds(height, width, 5, 5) - 8)
        across, down = (cv2.Sobel(relief, -1, *order) * width / 24 for order in ((1, 0), (0, 1)))
        lit = (1 + uniform(-0.7, 0.7) * across + uniform(-0.2, 0.8) * down) / np.sqrt(1 + across**2 + down**2)
        shade = (0.15 + 0.65 * lit.clip(0)) * np.clip(
            0.85 + 0.3 * (relief - relief.mean()) / relief.std(), 0.1, 1.2
        )
        shade = cv2.GaussianBlur(shade, (0, 0), uniform(0.6, 2.5))
    shade = (shade * np.clip(edge * scale(4, 40), 0, 1)).clip(0, 1.3)
    skin = (1, 1, 1) if maybe(0.15) else (1, uniform(0.62, 0.85), uniform(0.25, 0.65))
    curves = (
        np.linspace(0, 1.3, 256)[:, None] ** (1 / np.array(skin) ** uniform(0, 0.7))
        * skin
        * uniform(200, 290)
    )
    return as_levels(curves)[as_levels(shade * 196)], edge > 0


def document(canvas, top):
    """A scanned form or a scanner's worksheet: text, rules, cells and a growth chart."""
    is_paper = maybe(0.5)
    width, height = canvas.width, canvas.height - top
    if is_paper:
        paper = (
            uniform(170, 255)
            + uniform(0, 12) * clouds(height, width, 3, 3)
            + choice((0, scale(1, 12))) * noise(height, width)
        )
        paper += choice((0, uniform(0, 5))) * clouds(height, width, height / 3, width / 3)
        canvas.paste(as_levels(paper), 0, top)
        is_light = True
    else:
        is_light = maybe(0.7) and sum(panel(canvas, 0, top, width, height)) > 400
    pen = Pen(canvas.pen.size * scale(0.7, 1.8))
    if is_light:
        pen.colour, pen.rim = (whole(0, 90),) * 3, None
    pitch, columns = pen.size * scale(1.15, 3), randint(1, 5)
    is_ruled, has_cells = maybe(0.4), maybe(0.3)
    lines = [pen.render(words(14 // columns)) for _ in range(12)]
    for y in np.arange(top + uniform(5, 60), top + height * uniform(0.4, 1.1), pitch):
        if is_ruled:
            canvas.fill(20, y - 3, width - 40, 1, pen.colour)
        for x in np.linspace(25, width, columns, endpoint=False):
            if has_cells and maybe(0.7):
                canvas.fill(x - 3, y - 2, width / columns * 0.8, pitch - 2, paint())
            if maybe(0.85):
                canvas.stamp(choice(lines), x, y, pen.colour, as_block=True)
    if maybe(0.3):
        corner, size = (
            np.array([uniform(0, 0.5) * width, top + uniform(0, 0.5) * height]),
            uniform(0.3, 0.5) * width,
        )
        canvas.fill(*corner, size, size, paint())
        weeks = np.linspace(0, 1, 20)
        canvas.trace(
            [corner + size * np.c_[weeks, 1 - rise * weeks**1.5] for rise in (0.6, 0.75, 0.9)], pen.colour
        )
