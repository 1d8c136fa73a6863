"""What can be wrong with a mask of any kind."""

from collections.abc import Sequence

from grade_cli.errors import RowError
from grade_cli.messages import some_of


def check_shape(found: tuple[int, ...], shape: tuple[int, int]) -> None:
    if found != shape:
        raise RowError(
            f"it is {found[1]} x {found[0]} pixels and the image is {shape[1]} x {shape[0]}; "
            "draw it on the image at its full size"
        )


def choose_label(cause: str, labels: Sequence[str]) -> RowError:
    return RowError(
        f"{cause}; write the placenta's label in the manifest's `mask_label` column "
        f"(it has {some_of(labels, 10) or 'none'})"
    )
