"""Tests a recipe on patients that it has not seen, fitting everything again for each fold."""

from dataclasses import replace

from grade_cli.errors import GradeError
from grade_cli.evaluation.intervals import content_key
from grade_cli.evaluation.outcome import Outcome, tabulate
from grade_cli.evaluation.plans import Plan, Trial
from grade_cli.pipeline.cohort import Cohort
from grade_cli.pipeline.learn import fit, fit_key
from grade_cli.pipeline.run import Run
from grade_cli.recipes.recipe import Recipe
from grade_cli.storage.cache import Arrays


def cross_validate(recipe: Recipe, cohort: Cohort, plan: Plan, run: Run) -> Outcome:
    results = run_trials(recipe, cohort, plan.trials, run)
    verdicts = {name: plan.collect([result[name] for result in results]) for name in results[0]}
    return Outcome(recipe, cohort, plan.design, plan.tested, plan.folds[:, plan.tested], **verdicts)


def run_trials(recipe: Recipe, cohort: Cohort, trials: list[Trial], run: Run) -> list[Arrays]:
    """What a fit on each trial's training images says of its test images."""
    keys = [
        content_key(fit_key(recipe, cohort, trial.train), [cohort.images[index].keys for index in trial.test])
        for trial in trials
    ]
    results = {key: result for key in keys if (result := run.cache.get(key))}
    pending = [index for index, key in enumerate(keys) if key not in results]
    # Whole rounds get a core a trial. The trials left over share all the cores between them.
    left_over = len(pending) % run.cores
    threads = dict.fromkeys(pending[len(pending) - left_over :], run.cores // max(left_over, 1))

    def attempt(index: int) -> Arrays:
        trial = trials[index]
        fitted = fit(recipe, cohort, trial.train, replace(run, jobs=threads.get(index, 1)))
        tested = [cohort.images[image] for image in trial.test]
        verdicts = [fitted.judge(image, cohort.describer.load_all(image)) for image in tested]
        result = tabulate(fitted, verdicts, ordered=cohort.ordered)
        run.cache.put(keys[index], result)
        return result

    def lost(index: int, cause: str) -> Arrays:
        raise GradeError(f"a fold's process {cause}, most likely for lack of memory. Try fewer --jobs.")

    if pending:
        recipe.learner.preload()
    for index, result in zip(
        pending, run.map(attempt, pending, title="folds", lost=lost, long=True), strict=True
    ):
        results[keys[index]] = result
    return [results[key] for key in keys]
