"""Compose a whole screen, and then spoil it as exporting does."""

from random import choice, choices, randint, uniform

import cv2
import numpy as np

from training.canvas import Canvas
from training.chance import as_levels, maybe, noise, scale, seed, whole
from training.furniture import banner, paint, panel, surround, tool_bar
from training.marks import draw_marks
from training.others import document, render, trace_pane
from training.panes import add_foci, air_pane, geometry, tissue_pane

SIZES = ((480, 640), (540, 800), (576, 720), (600, 800), (660, 960), (768, 1024), (720, 1280), (852, 1136))
KINDS = {
    "single": 27,
    "real": 17,
    "bare": 18,
    "split": 8,
    "trace": 13,
    "air": 7,
    "render": 5,
    "document": 3,
    "blank": 2,
}


def compose(sources, photographs, number):
    seed(number)
    kind = choices(list(KINDS), list(KINDS.values()))[0]
    if kind in ("real", "bare"):
        canvas = _real_screen(sources) if kind == "real" else _bare_screen(sources)
    else:
        canvas = _furnished_screen(sources, photographs, kind)
    _export(canvas)
    return canvas


def _tint():
    cast = np.ones(3)
    if maybe(0.22):
        cast = np.array(
            choice(((1, 0.8, 0.55), (0.75, 0.87, 1), (1, uniform(0.7, 1), uniform(0.4, 1)), (0.9, 0.93, 1)))
        )
    levels = np.linspace(0, 1, 256)[:, None]
    table = as_levels(255 * (levels * cast if maybe(0.5) else levels ** (1 / cast)))[None]
    return lambda grey: cv2.LUT(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), table)


def _real_screen(sources):
    source = choice(
        sources[choices(("hc18", "breast", "placenta", "liver", "phantom"), (17, 13, 25, 37, 8))[0]]
    )
    height, width = source.grey.shape
    top = choice((0, 0, whole(25, 80)))
    canvas = Canvas(height + top, width, (0, 0, 0))
    grey, foci = np.float32(source.grey), np.zeros((height, width), bool)
    if maybe(0.4):
        drawn, foci = add_foci(grey)
        grey, foci = np.where(source.field == 255, drawn, grey), foci & (source.ink == 0)
    if maybe(0.5):
        grey = 255 * (grey / 255).clip(0) ** scale(0.5, 2) * scale(0.4, 1.8)
    canvas.paste(
        _tint()(as_levels(grey)), 0, top, field=source.field, ink=source.ink, foci=foci * np.uint8(255)
    )
    if top:
        banner(canvas, 0, top)
    if maybe(0.3):
        surround(canvas, 0, top, width, height + top)
    if maybe(0.5):
        draw_marks(canvas)
    return canvas


def _bare_screen(sources):
    """Tissue from edge to edge, or with a plain border."""
    height = round(scale(90, 640))
    width, border = round(height * scale(0.7, 1.8)), choice((0, 0, whole(4, 50)))
    canvas = Canvas(height + 2 * border, width + 2 * border, (0, 0, 0))
    depth, beam = np.float32(np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j])
    grey, inside, foci = tissue_pane(sources, height, width, (depth >= 0, beam, depth), real_share=0.4)
    canvas.paste(_tint()(grey), border, border, inside, field=255, foci=foci * np.uint8(255))
    if height > 200 and maybe(0.4):
        draw_marks(canvas)
    return canvas


def _furnished_screen(sources, photographs, kind):
    height, width = choice(SIZES)
    backdrop = choices(((0, 0, 0), (randint(1, 20),) * 3, paint()), (62, 20, 18))[0]
    canvas = Canvas(height, width, backdrop)
    if maybe(0.04):
        panel(canvas, 0, 0, width, height)
    head = whole(0.035 * height, 0.13 * height) if maybe(0.8) else 0
    foot = whole(0.04 * height, 0.15 * height) if maybe(0.25) else 0
    side = whole(0.07 * width, 0.17 * width) if maybe(0.2) else 0
    left, right = (side, width) if maybe(0.5) else (0, width - side)
    top, bottom = head + choice((0, whole(0, 12), whole(0, 0.1 * height))), height - foot
    is_clear = maybe(0.08)  # the banner is written over the pane
    top = whole(0, head) if is_clear else top
    if kind == "blank":
        canvas.fill(0, 0, width, height, choice((backdrop, (whole(0, 255),) * 3, (255, 255, 255))))
        canvas.write_lines(randint(0, 3), uniform(0, width), uniform(0, height))
        head, foot, side = (size * maybe(0.4) for size in (head, foot, side))
    elif kind == "document":
        document(canvas, head)
    else:
        _draw_panes(canvas, sources, photographs, kind, left, top, right - left, bottom - top)
        if kind not in ("render", "air") or maybe(0.3):
            draw_marks(canvas)
        surround(canvas, left, head, right, bottom)
    if head:
        banner(canvas, 0, head, is_clear=is_clear)
    if foot:
        tool_bar(canvas, sources, 0, bottom, width, foot) if maybe(0.7) else banner(canvas, bottom, foot)
    if side:
        tool_bar(canvas, sources, 0 if left else right, head, side, bottom - head)
    return canvas


def _draw_panes(canvas, sources, photographs, kind, left, top, width, height):
    tint, is_lifted, is_boxed = _tint(), maybe(0.5), maybe(0.25)
    floor = int(canvas.rgb[top + 5, left + 5].min())
    shape_seed = randint(0, 2**30)

    def b_mode(x, y, wide, tall):
        wide, tall = int(wide), int(tall)
        seed(shape_seed)  # twins have one shape
        shape = geometry(tall, wide)
        seed(shape_seed + int(x + y))
        grey, inside, foci = air_pane(shape) if kind == "air" else tissue_pane(sources, tall, wide, shape)
        if is_boxed:
            canvas.fill(x, y, wide, tall, (0, 0, 0))
        elif is_lifted and floor <= 20:
            grey = np.maximum(grey, floor)
        if maybe(0.04):
            grey, inside, foci = grey[::-1], inside[::-1], foci[::-1]
        canvas.paste(tint(grey), x, y, inside, field=255, foci=foci * np.uint8(255))

    def surface(x, y, wide, tall):
        picture, inside = render(photographs, int(tall), int(wide))
        canvas.paste(picture, x, y, inside if maybe(0.7) else None)

    canvas.is_air = kind == "air"
    if kind == "trace" and maybe(0.65):
        tall = int(height * uniform(0.3, 0.58))
        wide = min(tall * uniform(1, 1.7), width)
        if maybe(0.93):
            b_mode(left + (width - wide) * uniform(0.3, 0.7), top, wide, tall)
        gap, inset = choice((0, whole(0, 40))), whole(0, 0.08 * width)
        trace_pane(
            canvas,
            sources,
            choice((tint, _tint())),
            left + inset,
            top + tall + gap,
            width - inset - whole(20, 90),
            height - tall - gap - whole(0, 25),
        )
    elif kind == "trace":
        wide = int(width * uniform(0.35, 0.5))
        b_mode(left + 20, top, wide, height * uniform(0.5, 0.9))
        trace_pane(
            canvas,
            sources,
            tint,
            left + wide + whole(22, 60),
            top,
            width - wide - 90,
            int(height * uniform(0.7, 0.95)),
        )
    elif kind == "split" or (kind == "render" and maybe(0.35)):
        rows, gap, inset = (
            choice((1, 2)),
            choice((0, 2, whole(0, 30), whole(8, 30))),
            uniform(0, 0.12) * width,
        )
        wide, tall = (width - 2 * inset - gap) // 2, (height * uniform(0.7, 1) - gap) // rows
        for index in range(2 * rows):
            draw = surface if kind == "render" and index == 2 * rows - 1 else b_mode
            draw(left + inset + index % 2 * (wide + gap), top + index // 2 * (tall + gap), wide, tall)
    else:
        wide, tall = width * min(uniform(0.42, 1.1), 1), height * min(uniform(0.55, 1.15), 1)
        (surface if kind == "render" else b_mode)(
            left + (width - wide) * uniform(0.25, 0.75), top, wide, tall
        )


def _export(canvas):
    """Crop, frame, mirror, rescale, sharpen, add noise and compress."""
    layers = [canvas.rgb, canvas.field, canvas.ink, canvas.foci]
    if canvas.height > 300 and maybe(0.3):
        x, y, wide, tall = cv2.boundingRect(canvas.field)
        if min(wide, tall) > 150:
            top, left = (
                max(whole(start - 0.12 * size, start + (0 if canvas.is_air else 0.08) * size), 0)
                for start, size in ((y, tall), (x, wide))
            )
            bottom, right = y + whole(0.8 * tall, 1.15 * tall), x + whole(0.88 * wide, 1.15 * wide)
            layers = [layer[top:bottom, left:right] for layer in layers]
    if maybe(0.08):
        margins = [whole(0, 0.15 * side) for side in layers[1].shape for _ in range(2)]
        colours = choice(((255, 255, 255), (0, 0, 0), paint())), 0, 0, 0
        layers = [
            cv2.copyMakeBorder(layer, *margins, cv2.BORDER_CONSTANT, value=colour)
            for layer, colour in zip(layers, colours, strict=True)
        ]
    if maybe(0.1):
        layers = [layer[:, ::-1] for layer in layers]
    rgb, *labels = (np.ascontiguousarray(layer) for layer in layers)
    if maybe(0.35):
        zoom = max(scale(0.4, 2.2), 70 / min(rgb.shape[:2]))
        size = round(rgb.shape[1] * zoom * (scale(0.8, 1.2) if maybe(0.2) else 1)), round(len(rgb) * zoom)
        rgb = cv2.resize(rgb, size, interpolation=choice((cv2.INTER_AREA, cv2.INTER_LINEAR, cv2.INTER_CUBIC)))
        labels = [cv2.resize(label, size, interpolation=cv2.INTER_NEAREST_EXACT) for label in labels]
    if maybe(0.07):  # through analogue video
        rgb = cv2.GaussianBlur(rgb, (0, 0), uniform(0.5, 1.1), sigmaY=0.4)
    if maybe(0.1):
        amount = scale(0.5, 2.2)
        rgb = cv2.addWeighted(rgb, 1 + amount, cv2.GaussianBlur(rgb, (0, 0), uniform(0.8, 2.2)), -amount, 0)
    if maybe(0.15):
        rgb = cv2.convertScaleAbs(
            rgb,
            alpha=scale(0.25, 1) if maybe(0.3) else uniform(0.8, 1.1),
            beta=choice((0, 16, uniform(0, 40))),
        )
    if maybe(0.2):
        grain = noise(*rgb.shape[:2])
        grain *= scale(0.7, 16) if maybe(0.65) else rgb[..., 1] * np.float32(uniform(0.04, 0.25))
        rgb = cv2.add(rgb, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
    if maybe(0.35):
        rgb = cv2.imdecode(
            cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, randint(45, 95)])[1], cv2.IMREAD_COLOR
        )
    canvas.rgb, (canvas.field, canvas.ink, canvas.foci) = rgb, labels
