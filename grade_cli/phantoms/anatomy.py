"""The mother and the fetus: all that is in the picture and does not depend on the grade."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from grade_cli.phantoms.sector import Points
from grade_cli.phantoms.tissue import FLUID_DB, FLUID_LOSS, Medium, oval, roughen, wander

PLATE_POINTS = 240


@dataclass(frozen=True)
class Build:
    """What all the views of one patient share."""

    anterior: bool
    wall_mm: float  # from the skin to the uterus
    placenta_mm: float  # at its thickest
    gap_mm: float  # the room for fluid and fetus, between the placenta and the opposite wall

    @classmethod
    def draw(cls, rng: Generator) -> "Build":
        anterior = rng.random() < 0.65
        gap_mm = rng.uniform(42, 62) if anterior else rng.uniform(18, 28)
        return cls(anterior, rng.uniform(12, 22), rng.uniform(36, 48), gap_mm)

    @property
    def needed_depth_mm(self) -> float:
        """The least depth setting that shows the whole placenta and something behind it."""
        return self.wall_mm + self.placenta_mm + (36 if self.anterior else self.gap_mm + 20)


@dataclass(frozen=True)
class Bed:
    """Where the placenta lies: two smooth plates, matched point for point."""

    basal: Points
    chorionic: Points

    def at(self, along: Points, through: Points) -> Points:
        """Points by their share of the way along the placenta, and from the basal plate to the other."""
        index = np.rint(np.clip(along, 0, 1) * (PLATE_POINTS - 1)).astype(int)
        basal, chorionic = self.basal[index], self.chorionic[index]
        return np.asarray(basal + through[..., None] * (chorionic - basal))

    @property
    def length_mm(self) -> float:
        return float(np.hypot(*np.diff((self.basal + self.chorionic) / 2, axis=0).T).sum())


def paint_anatomy(tissue: Medium, build: Build, rng: Generator) -> Bed:
    """Paint all but the placenta, and return the place left for it."""
    muscle_mm = rng.uniform(6, 9)
    half_height = (build.placenta_mm + build.gap_mm) / 2
    centre = np.array([rng.uniform(-14, 14), build.wall_mm + muscle_mm + half_height - 1])
    half_width, tilt = rng.uniform(95, 125), rng.uniform(-0.22, 0.22)
    cavity = oval(centre, half_width, half_height, tilt, 160)
    cavity[:, 1] += 1.2 * wander(rng, len(cavity), 14) + 0.4 * wander(rng, len(cavity), 60)
    serosa = centre + (cavity - centre) * (1 + muscle_mm / half_height)

    fibres = tissue.mottle(rng, 9, 1.1)
    tissue.scatter_db[:] = -6 + 4.5 * tissue.mottle(rng, 9, 4) + 2.5 * fibres  # bowel and fat
    tissue.fill(tissue.area(serosa), -6.5 + 2 * fibres + 1.5 * tissue.mottle(rng, 12, 4))
    tissue.interface(serosa, 4)
    reverberation = 12 * np.exp(-np.maximum(tissue.sector.depths_mm - build.wall_mm - muscle_mm, 0) / 14)
    clutter = 3 * tissue.mottle(rng, 16, 9) + 1.5 * fibres + reverberation
    tissue.fill(tissue.area(cavity), FLUID_DB + clutter, FLUID_LOSS)
    tissue.interface(cavity, 0)
    _paint_wall(tissue, build.wall_mm, rng)

    bed = _lay_bed(cavity, build, rng)
    _paint_fetus(tissue, bed, build, rng)
    return bed


def _paint_wall(tissue: Medium, wall_mm: float, rng: Generator) -> None:
    """Skin, fat, and muscle in its sheath, which the probe presses into arcs."""
    depths = tissue.sector.depths_mm
    beams = tissue.scatter_db.shape[1]
    share = depths / (wall_mm * (1 + 0.07 * wander(rng, beams, 4))).astype(np.float32)
    share += 0.03 * tissue.mottle(rng, 22, 5)
    streaks = tissue.mottle(rng, 14, 0.8)
    fat_end = rng.uniform(0.4, 0.6)
    levels = np.interp(
        share.astype(np.float64),
        [0.0, 0.1, 0.17, fat_end - 0.05, fat_end, fat_end + 0.07, 0.86, 0.95, 1.0],
        [5, 3, -9, -8, 7, -10, -8, 7, -2],
    )
    tissue.fill(share < 1, levels.astype(np.float32) + 3.5 * streaks + 2 * tissue.mottle(rng, 5, 2))


def _lay_bed(cavity: Points, build: Build, rng: Generator) -> Bed:
    """A lens against the near or the far wall of the cavity."""
    middle = (0.25 if build.anterior else 0.75) + rng.uniform(-0.025, 0.025)
    along = np.linspace(-1, 1, PLATE_POINTS)
    index = (middle + rng.uniform(0.125, 0.17) * along) * (len(cavity) - 1)
    basal = np.stack([np.interp(index, np.arange(len(cavity)), axis) for axis in cavity.T], axis=-1)
    chord = basal[-1] - basal[0]
    inward = np.array([-chord[1], chord[0]]) / np.hypot(*chord)
    profile = (1 - along**2) ** 0.8 * (1 + 0.06 * wander(rng, PLATE_POINTS, 2))
    thickness = build.placenta_mm * rng.uniform(0.88, 1.0) * profile
    return Bed(basal, basal + thickness[:, None] * inward)


def _paint_fetus(tissue: Medium, bed: Bed, build: Build, rng: Generator) -> None:
    """A trunk or a head, limbs and loops of cord. The placenta is painted over any that touch it."""
    away = np.array([0, 1 if build.anterior else -1])

    def beside_plate(clearance_mm: float) -> Points:
        centre: Points = bed.chorionic[int(rng.uniform(0.28, 0.72) * PLATE_POINTS)] + clearance_mm * away
        return centre

    flesh = -6 + 3 * tissue.mottle(rng, 9, 5) + 2.5 * tissue.mottle(rng, 5, 1.5)
    for _ in range(rng.integers(0, 3)):
        _paint_cord(tissue, beside_plate(rng.uniform(8, 14)), rng)
    for _ in range(rng.integers(1, 4 if build.anterior else 3)):
        radius = rng.uniform(8, 13)
        centre, tilt = (
            beside_plate(radius + rng.uniform(0, 9 if build.anterior else 3)),
            rng.uniform(-0.5, 0.5),
        )
        stretch = rng.uniform(1.1, 2.6 if build.anterior else 1.6)
        skin = roughen(oval(centre, radius * stretch, radius, tilt), 0.07, rng)
        tissue.fill(tissue.area(skin), flesh)
        tissue.interface(skin, 5)
        bone = oval(centre, radius * (stretch - 0.8), 1.5, tilt)[3:22]
        tissue.interface(bone, 18, 1.3, loss=7 if build.anterior else 4)
    if build.anterior and rng.random() < 0.9:
        radius = rng.uniform(28, 38)
        centre, tilt = beside_plate(radius + rng.uniform(1, 10)), rng.uniform(-0.4, 0.4)
        skin = roughen(oval(centre, 1.35 * radius, radius, tilt, 96), 0.025, rng)
        bones = centre + 0.88 * (skin - centre)
        tissue.fill(tissue.area(skin), flesh)
        tissue.interface(skin, 5)
        if rng.random() < 0.5:  # a skull, parted by a suture
            tissue.fill(tissue.area(bones), flesh - 5)
            for plate in np.split(bones, [rng.integers(14, 34)]):
                tissue.interface(plate[1:], 19, 1.5, loss=2.5)
        else:  # ribs
            for start in range(rng.integers(4, 18), rng.integers(30, 44), 4):
                tissue.interface(bones[start : start + 2], rng.uniform(14, 20), 1.4, rng.uniform(3, 7))


def _paint_cord(tissue: Medium, centre: Points, rng: Generator) -> None:
    """The cord in section: a vein and two arteries in their jelly."""
    tissue.fill(tissue.area(roughen(oval(centre, 7.5, 6.5), 0.06, rng)), -10.0)
    turn = rng.uniform(0, 2 * np.pi)
    for angle, radius in ((turn, 3.3), (turn + 2.4, 1.9), (turn - 2.4, 1.9)):
        vessel = oval(centre + 3.4 * np.array([np.cos(angle), np.sin(angle)]), radius, radius, points=20)
        tissue.fill(tissue.area(vessel), FLUID_DB)
        tissue.interface(vessel, 3)
