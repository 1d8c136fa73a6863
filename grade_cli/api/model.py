"""A trained model, for grading from Python."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from numpy.typing import ArrayLike

from grade_cli.api.images import AnyImage, Image, PathLike, row_of, rows_of
from grade_cli.api.runs import run_for
from grade_cli.errors import RowError, UsageError
from grade_cli.inputs.manifest import Row
from grade_cli.learning.conformal import COVERAGE
from grade_cli.pipeline import model as saved
from grade_cli.pipeline.describe import Status
from grade_cli.pipeline.predict import Grade, Prediction, predict
from grade_cli.storage.overwriting import MODEL, require_replaceable


@dataclass(frozen=True)
class Result:
    """A row of `predict`. Unless `status` is "ok", only `reason` is filled in."""

    status: Status
    reason: str = ""
    predicted: str | None = None
    confidence: float | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
    plausible_grades: tuple[str, ...] = ()
    expected_grade: float | None = None  # for ordered classes only
    details: dict[str, str] = field(default_factory=dict)  # the learner's own columns


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """From `load_model`, or a fitted Grader's `model_`."""

    trained: saved.Model

    def __repr__(self) -> str:
        return f"<Model of {', '.join(self.classes)}, by the recipe {self.trained.recipe.line!r}>"

    @property
    def classes(self) -> tuple[str, ...]:
        return self.trained.classes

    def grade(
        self,
        image: AnyImage,
        *,
        pixel_mm: float | None = None,
        mask: PathLike | ArrayLike | None = None,
        frame: int | None = None,
        coverage: float = COVERAGE,
        abstain: bool = True,
    ) -> Result:
        """One file or array; see `Image`. Raises GradeError where `predict` would print `error`."""
        if any(each is not None for each in (pixel_mm, mask, frame)):
            if isinstance(image, Image | Row):
                raise UsageError("give pixel_mm, mask and frame either in the Image or beside a bare image.")
            image = Image(image, pixel_mm, mask, frame)
        row = row_of(image, "the image")
        (result,) = self.grade_all([row], coverage=coverage, abstain=abstain)
        if result.status == "error":
            raise RowError(f"{row.path}: {result.reason}")
        return result

    def grade_all(
        self,
        images: Iterable[AnyImage],
        *,
        coverage: float = COVERAGE,
        abstain: bool = True,
        cache: PathLike | None = None,
        jobs: int | None = None,
    ) -> list[Result]:
        """A result for each image, in order. One that cannot be read gets the status "error"."""
        if not 0 < coverage < 1:
            raise UsageError(
                f"coverage={coverage} is not allowed; give a share between 0 and 1, such as 0.9."
            )
        rows = rows_of(images)
        predictions = predict(self.trained, rows, run_for(rows, cache, jobs), abstain=abstain)
        return [self._result(each, coverage) for each in predictions]

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """As a model file that every command takes. Without `force`, it replaces only another model."""
        target = Path(path).expanduser()
        if not force:
            require_replaceable(target, MODEL)
        saved.save_model(self.trained, target)

    def _result(self, prediction: Prediction, coverage: float) -> Result:
        if (verdict := prediction.verdict) is None:
            return Result(prediction.image.status, prediction.image.reason)
        grade = Grade.of(self.trained, verdict.probabilities, coverage)
        return Result("ok", **vars(grade), details=verdict.details)


def load_model(path: PathLike, *, backbone: str | None = None) -> Model:
    """Reads what `grade-cli train` wrote. `backbone` says where the weights of a deep model now lie."""
    return Model(saved.load_model(Path(path).expanduser(), backbone))
