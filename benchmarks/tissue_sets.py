"""Which real images the tissue mask is built on, and which are set aside to measure it."""

import hashlib

# The first sources in the order of their SHA-256 that make up a third of screens/.
HELD_OUT_SOURCES = ("daothanhphuc/MMOTU", "davycro/sonocrop", "baumgach/SonoNet-weights")


def is_held_out(patient: str) -> bool:
    return int(hashlib.sha256(patient.encode()).hexdigest(), 16) % 3 == 0
