import cv2
import numpy as np
import pytest

from grade_cli.ear.otoscopy import hierarchy, tree
from grade_cli.ear.otoscopy.grammar import Grammar
from grade_cli.ear.otoscopy.hierarchy import AOM, CLASSES, NOE, OME
from grade_cli.ear.otoscopy.vocabulary import Vocabulary
from grade_cli.ear.otoscopy.words import WORDS
from grade_cli.errors import UsageError
from grade_cli.inputs.tables.grades import Grades
from grade_cli.learning.bases import Training
from grade_cli.learning.whole_image import Unencoded
from grade_cli.phantoms.eardrum import Eardrum
from tests.ear.test_otoscopy import view_of
from tests.studies import speckle, write_table


def figure_5(seed, count=900):
    """Random words, and the classes that the paper's figure gives them."""
    values = np.random.default_rng(seed).random((count, 6))
    word = dict(zip(WORDS, values.T, strict=True))
    acute = (word["light"] > 0.7) | ((word["concavity"] > 0.4) & (word["translucency"] < 0.5))
    return values, np.where(word["amber_level"] + word["bubbles"] > 1.2, OME, np.where(acute, AOM, NOE))


def accuracy(method, rules, values, labels):
    return np.mean([method.shares(rules, row).argmax() for row in values] == labels)


def training_of(encodings, labels, classes=CLASSES, groups=None):
    groups = np.arange(len(labels)) if groups is None else groups
    return Training(classes, False, labels, groups, lambda image: encodings[image], 0)


def encoded(view):
    return [Unencoded().encode({}, Vocabulary().describe(view, None))]


@pytest.fixture(scope="module")
def drums():
    return [Eardrum.typical(CLASSES[seed % 3], seed).draw(200) for seed in range(36)]


@pytest.mark.parametrize("signs", [(1, 1, 1, 1, 1, 1), (-1, 1, -1, -1, 1, 1), (1, -1, 1, 1, -1, -1)])
def test_thresholds_and_directions_are_learnt(signs):
    (values, labels), (new_values, new_labels) = figure_5(0), figure_5(1)
    rules = hierarchy.fit(values * signs, labels)
    assert np.abs(rules["thresholds"]) == pytest.approx([0.7, 0.4, 0.5], abs=0.04)
    assert accuracy(hierarchy, rules, new_values * signs, new_labels) > 0.9


def test_the_path_holds_only_the_questions_that_were_asked():
    rules = hierarchy.fit(*figure_5(0))

    def path(**words):
        return "\n".join(hierarchy.path(rules, np.array([words.get(word, 0.1) for word in WORDS])))

    assert path(light=0.9).startswith("The light is uneven (light 0.9, above 0.")
    assert "concav" not in path(light=0.9)
    assert "favours acute otitis media" in path(light=0.9)
    assert "flat or bulging" in path()
    assert "favours no effusion" in path()
    assert path(concavity=0.9).splitlines()[2].startswith("The membrane is opaque")
    assert "favours otitis media with effusion" in path(amber_level=0.9, bubbles=0.9)


def test_the_tree_finds_a_rare_class():
    values = np.random.default_rng(0).random((600, 6))
    labels = np.where(values[:, 3] > 0.95, 2, values[:, 0] > 0.5)
    rules = tree.fit(values, labels)
    assert accuracy(tree, rules, values, labels) == 1
    assert "The light is uneven" in " ".join(tree.path(rules, values[labels == 2][0]))


@pytest.mark.parametrize("classes", [CLASSES, ("bulging", "normal", "wet")])
def test_new_drawn_ears_get_their_class_and_an_account_of_it(drums, classes, caplog):
    Grammar().task(Grades(classes, False, []))
    assert ("shallow decision tree" in caplog.text) == (classes != CLASSES)
    views, labels = [view_of(drum) for drum in drums], np.arange(36) % 3
    encodings = [encoded(view) for view in views]
    learnt = Grammar().fit(training_of(encodings, labels[:24], classes))
    assert all(array.dtype.kind in "fi" for array in learnt.values())
    assert [Grammar().probabilities(learnt, each).argmax() for each in encodings[24:]] == list(labels[24:])
    account = Grammar().explain(learnt, encodings[24], views[24], classes, "")
    assert f"that gives {classes[0]}" in account.text
    assert ("shallow tree" in account.text) == (classes != CLASSES)
    assert (account.drawings["membrane"] == (0, 255, 0)).all(axis=2).any()


@pytest.mark.parametrize("classes", [CLASSES, ("a", "b", "c")])
def test_held_out_probabilities_know_neither_the_patient_nor_the_classes_sizes(classes):
    random = np.random.default_rng(0)
    patients = [[{"vector": random.random(4), "colours": 0.5 + random.random((16, 3))}] for _ in range(60)]
    groups = np.arange(60).repeat(4)
    labels = np.repeat([0, 1, 2], [36, 12, 12])[groups]
    held_out = Grammar().fit(training_of([patients[each] for each in groups], labels, classes, groups))[
        "held_out"
    ]
    assert np.mean([held_out[labels == label, label].mean() for label in range(3)]) < 0.4
    assert held_out.mean(axis=0) == pytest.approx(1 / 3, abs=0.05)


def test_two_identical_patients_a_class_are_enough_to_fit():
    image = [{"vector": np.ones(4), "colours": np.ones((16, 3))}]
    learnt = Grammar().fit(training_of([image] * 6, np.arange(6) % 3))
    assert Grammar().probabilities(learnt, image) == pytest.approx(1 / 3, abs=0.1)


def test_another_descriptor_is_refused():
    with pytest.raises(UsageError, match="descriptor=vocabulary"):
        Grammar().fit(training_of([[{"vector": np.ones(4)}]] * 6, np.arange(6) % 3))


def test_a_saved_model_prints_the_six_words_and_declines_ultrasound(cli, drums, tmp_path):
    rows = [
        {"path": f"{seed}.png", "grade": CLASSES[seed % 3].upper(), "patient": seed} for seed in range(27)
    ]
    for row, drum in zip(rows, drums, strict=False):
        cv2.imwrite(str(tmp_path / row["path"]), drum[..., ::-1])
    cv2.imwrite(str(tmp_path / "scan.png"), speckle(0))
    trained = cli("train", write_table(tmp_path / "ears.csv", rows[:24]), "--recipe", "kuruvilla2012")
    assert "shallow" not in trained.err
    aom, noe, ome, scan = cli("predict", "24.png", "25.png", "26.png", "scan.png").rows
    assert tuple(row["predicted"] for row in (aom, noe, ome)) == CLASSES
    assert float(noe["translucency"]) > 0.5 > float(aom["translucency"])
    assert float(ome["amber_level"]) > 0.3 > float(noe["amber_level"])
    assert all(aom[word] for word in WORDS)
    assert scan["status"] == "ungradable"
