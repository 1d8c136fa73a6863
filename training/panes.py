"""B-mode panes: tissue, or a probe in air, within a sector or a rectangle."""

from random import choice, choices, randint, uniform

import cv2
import numpy as np

from training.chance import as_levels, clouds, maybe, noise, scale, whole


def geometry(height, width):
    """The pane's mask, and each pixel's place across the beams and along them, both from 0 to 1."""
    y, x = np.ogrid[:height, :width]
    y, x = y.astype(np.float32), x.astype(np.float32) - width / 2
    kind = choices(("linear", "trapezium", "convex", "phased", "cavity"), (30, 7, 41, 11, 11))[0]
    if kind in ("linear", "trapezium"):
        depth = np.broadcast_to(y / height, (height, width))
        top = 1 if kind == "linear" else uniform(0.55, 0.9)
        beam = 0.5 + x / (width * (top + (1 - top) * depth))
    else:
        degrees = {"convex": uniform(14, 44), "phased": uniform(28, 46), "cavity": uniform(50, 88)}[kind]
        half = np.radians(degrees)
        ratio = {"convex": uniform(0.13, 0.55), "phased": uniform(0, 0.04), "cavity": uniform(0.07, 0.2)}[
            kind
        ]
        far = height / (1 - ratio * np.cos(half))
        if maybe(0.6):
            far = min(far, max(width / 2 / np.sin(half), 0.8 * far))
        else:  # zoomed, so that the pane cuts the sector
            far *= uniform(1, 1.4)
        apex = far * ratio * (np.cos(half) if maybe(0.8) else uniform(1, 1.2))
        x, y = np.broadcast_arrays(x + (uniform(-0.1, 0.1) * width if maybe(0.15) else 0), y + float(apex))
        radius, angle = cv2.cartToPolar(np.float32(y), np.float32(np.abs(x)))
        depth = (radius - float(far * ratio)) / float(far * (1 - ratio))
        beam = 0.5 + np.copysign(angle, x) / float(2 * half)
    beam, depth = np.float32(beam), np.float32(depth)
    return (beam >= 0) & (beam <= 1) & (depth >= 0) & (depth <= 1), beam, depth


def _along_beams(values, beam, depth):
    rows, columns = values.shape
    places = beam * (columns - 1), depth * (rows - 1)
    return cv2.remap(np.float32(values), *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def real_tissue(sources):
    name = choices(("hc18", "breast", "placenta", "liver", "phantom"), (20, 30, 28, 18, 4))[0]
    plain = choice([source.plain for source in sources[name] if source.plain is not None])
    return np.ascontiguousarray(plain[:, :: choice((1, -1))])


def speckle(height, width):
    """Simulated speckle or plain noise, rougher than a scanner shows, sometimes with a pattern in it."""
    grain = uniform(0.25, 3.5)
    if maybe(0.25):
        values = cv2.randu(np.empty((int(height / grain) + 2, int(width / grain) + 2), np.float32), -1.7, 1.7)
        values = cv2.resize(values, (width, height)) if grain > 1 else values[:height, :width]
    else:
        real, imaginary = (
            cv2.GaussianBlur(noise(height, width), (0, 0), grain, sigmaY=grain * flat)
            for flat in [uniform(0.4, 1)] * 2
        )
        values = choice((np.log, np.sqrt, np.abs))(cv2.magnitude(real, imaginary) + 1e-6)
        values = (values - values.mean()) / values.std()
    level = uniform(15, 255) if maybe(0.4) else uniform(50, 150)
    values = level + values * uniform(12, 62)
    if maybe(0.5):
        size = scale(6, 30)
        pattern = clouds(height, width, height / size + 2, width / size + 2)
        pattern = np.exp(-((pattern / 0.4) ** 2)) if maybe(0.5) else np.tanh(3 * pattern - uniform(0, 4))
        values *= 1 + uniform(-0.8, 1.6) * pattern
    return values


def _tiled(plain, height, width):
    zoom = 1 if maybe(0.45) else scale(0.45, 1.9)
    if zoom != 1:
        method = choice((cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_AREA))
        plain = cv2.resize(plain, None, fx=zoom * scale(0.85, 1.5), fy=zoom, interpolation=method)
    left = randint(0, max(plain.shape[1] - width, plain.shape[1] // 3))
    top = 0 if maybe(0.5) else randint(0, len(plain) // 3)
    return np.float32(
        cv2.copyMakeBorder(plain, 0, height, 0, width, cv2.BORDER_REFLECT_101)[top:, left:][:height, :width]
    )


def _shading(is_real):
    """Gain and added echo by depth and beam: attenuation, shadows, fluid, and the lines of a lung."""
    rows, columns = 240, 64
    depth, beam = np.ogrid[0 : 1 : rows * 1j, 0 : 1 : columns * 1j]
    gain, echo = np.ones((rows, columns)), np.zeros((rows, columns))
    if maybe(0.5):
        gain *= np.exp(-uniform(0, 3.2) * np.maximum(depth - uniform(0.1, 0.6), 0))
    for _ in range(choice((0, 0, 1, 1, 2, 3))):
        middle = choice((0, 1, uniform(0, 1), uniform(0, 1)))
        across = np.exp(-(((beam - middle) / uniform(0.04, 0.28)) ** 4))
        start = uniform(-0.1, 0.6) + 0.04 * clouds(1, columns, 1, 6)
        gain *= 1 - min(uniform(0.6, 1.3), 1) * across * np.clip((depth - start) * scale(5, 40), 0, 1)
    if maybe(0.3):
        fluid = (
            clouds(rows, columns, uniform(3, 7), uniform(3, 6)) - uniform(0.1, 1) - 9 * (0.12 - depth).clip(0)
        )
        gain *= 1 - min(uniform(0.8, 1.2), 1) * np.clip(fluid * scale(2, 10), 0, 1)
    if is_real and maybe(0.12):
        pleura = uniform(0.12, 0.35) + 0.012 * clouds(1, columns, 1, 5)
        between_ribs = np.clip(0.7 + clouds(1, columns, 1, 6), 0, 1)
        gain *= np.where(depth > pleura, uniform(0.2, 0.7) * between_ribs, 1)
        for order in range(1, 6):
            line = np.exp(-(((depth - order * pleura) / (uniform(0.004, 0.012) * order)) ** 2))
            echo += line * between_ribs * uniform(120, 220) / order ** uniform(0.7, 2)
        comets = np.clip(clouds(1, columns, 1, uniform(8, 30)) - 0.3, 0, 1)
        echo += (depth > pleura) * comets * between_ribs * choice((0, uniform(30, 150))) * (1.2 - depth)
    if is_real and maybe(0.35):  # the lens and the skin
        echo += (
            uniform(50, 230)
            * np.exp(-depth / scale(0.006, 0.04))
            * (0.6 + 0.4 * np.cos(depth * uniform(200, 500)))
        )
    return gain, echo


def _add_fibres(values):
    """Long, thin, bright echoes, as from muscle, membranes and needles."""
    height, width = values.shape
    layer, slope = np.zeros((height, width), np.uint8), uniform(-0.45, 0.45)
    for _ in range(whole(3, 90)):
        x = uniform(-0.2, 0.9) * width + np.linspace(0, scale(30, width + 31), 8)
        y = (
            uniform(0, height)
            + (x - x[0]) * choice((slope, slope, uniform(-0.1, 0.1)))
            + 1.5 * noise(1, 8)[0]
        )
        cv2.polylines(
            layer,
            [np.int32(np.c_[x, y] * 16)],
            False,
            whole(60, 255),
            choice((1, 1, 1, 2, 4)),
            cv2.LINE_AA,
            4,
        )
    layer = cv2.GaussianBlur(layer, (0, 0), uniform(1.2, 3), sigmaY=uniform(0.4, 1.2))
    beading = np.clip(0.8 + 0.4 * clouds(height, width, height / 4, width / uniform(7, 20)), 0, 2)
    return values * uniform(0.4, 1) + layer * beading


def add_foci(values):
    """Calcifications: soft or hard spots, commas and clusters. Returns where they are, too."""
    height, width = values.shape
    layer, size = np.zeros((height, width), np.uint8), scale(0.6, 2)
    is_hard = maybe(0.25)
    places = [(uniform(0, width), uniform(0, height)) for _ in range(round(scale(5, 25 if is_hard else 500)))]
    for x, y in places:
        level, centre = 255 if is_hard else whole(130, 255), (int(x), int(y))
        if is_hard:
            cv2.circle(layer, centre, randint(1, 6), level, cv2.FILLED)
        elif maybe(0.85):
            axes = round(size * uniform(1, 5)), round(size * uniform(0.5, 2.2))
            cv2.ellipse(layer, centre, axes, uniform(-30, 30), 0, 360, level, cv2.FILLED)
        else:
            axes, start = (whole(4, 25), whole(3, 16)), uniform(0, 360)
            cv2.ellipse(layer, centre, axes, 0, start, start + uniform(50, 220), level, randint(2, 4))
    blur = scale(0.3, 2) if is_hard else uniform(0.9, 2.2)
    layer = cv2.GaussianBlur(
        layer, (0, 0), blur, sigmaY=blur * (1 if is_hard else uniform(0.4, 1))
    ) / np.float32(255)
    if not is_hard and maybe(0.7):
        layer *= np.clip(values / (cv2.blur(values, (13, 13)) + 1), 0.5, 1.5)
    return values + layer * (255 - values) * (uniform(1, 1.5) if is_hard else uniform(0.4, 1.6)), layer > 0.3


def tissue_pane(sources, height, width, shape=None, real_share=0.9):
    """Levels, the pane's mask and the mask of its foci."""
    inside, beam, depth = shape or geometry(height, width)
    is_real = maybe(real_share)
    if not is_real:
        values = speckle(height, width)
    elif maybe(0.35):
        values = _along_beams(real_tissue(sources), beam, depth)
    else:
        values = _tiled(real_tissue(sources), height, width)
    if is_real and maybe(0.15):
        values = _add_fibres(values)
    if maybe(0.8 if is_real else 0.3):
        gain, echo = (_along_beams(each, beam, depth) for each in _shading(is_real))
        values = values * gain + echo * np.clip(values / (cv2.blur(values, (15, 15)) + 1), 0.3, 1.7)
    foci = np.zeros_like(inside)
    if maybe(0.4):
        values, foci = add_foci(values)
    return _displayed(values) if is_real else as_levels(values), inside, foci & inside


def air_pane(shape):
    """The lens rings, alike under every beam or smeared by gel, and below it there is only noise."""
    inside, beam, depth = shape
    rows = np.linspace(0, 1, 480)[:, None]
    reach = scale(0.02, 0.15)
    if maybe(0.5):
        rings = 1 + uniform(0.3, 0.9) * np.cos(rows * scale(120, 600))
    else:
        rings = np.clip(1 + uniform(0.2, 0.8) * clouds(480, 1, uniform(70, 240), 1), 0.05, 2)
    rings = uniform(70, 240) * rings * np.exp(-((rows / reach) ** choice((1, 1, 2))))
    rings = rings * (1 + uniform(0, 0.15) * clouds(1, 128, 1, scale(4, 100)))
    rings *= 1 + choice((0.01, 0.03, 0.1, 0.25)) * clouds(480, 128, uniform(80, 240), scale(10, 90))
    floor = choice((0, uniform(0, 6), uniform(0, 15), uniform(10, 60), uniform(30, 100)))
    hiss = floor * np.clip(
        uniform(0.2, 1) + uniform(0, 1) * rows + uniform(0, 0.15) * clouds(480, 1, 9, 1), 0, 2
    )
    grain = (
        _along_beams(noise(whole(200, 500), whole(100, 400)), beam, depth)
        if maybe(0.7)
        else noise(*inside.shape)
    )
    grain *= min(scale(1.5, 9) / (floor + 1), 0.55)
    values = _along_beams(rings, beam, depth) + _along_beams(hiss * np.ones(2), beam, depth) * (1 + grain)
    return as_levels(values * scale(0.4, 1.2)), inside, np.zeros_like(inside)


def _displayed(values):
    """Through a scanner's edge enhancement, gain and grey map."""
    if maybe(0.25):
        values = values + scale(0.4, 2.5) * (values - cv2.GaussianBlur(values, (0, 0), uniform(0.8, 2.5)))
    if maybe(0.12):
        values = values * (1 + uniform(0.03, 0.25) * noise(*values.shape))
    curve = np.arange(256) / 255
    if maybe(0.65):
        curve = curve ** scale(0.6, 1.6) * scale(0.55, 1.9) + choice((0, 0, uniform(-0.06, 0.12)))
    return cv2.LUT(as_levels(values), as_levels(255 * curve))
