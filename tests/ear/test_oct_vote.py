import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from grade_cli.ear.oct.classifiers import CLASSIFIERS, Lines
from grade_cli.ear.oct.drawing import GREEN, RED, YELLOW, class_colours
from grade_cli.ear.oct.vote import AlineVote, confidence
from grade_cli.learning.bases import Training

CLASSES = ("a", "b", "c")
LABELS = np.arange(36) % 3


def scans(labels, oct_gap=0.0, clinic_gap=0.0, seed=0):
    """Each subject has a character of its own, which its lines share."""
    random = np.random.default_rng(seed)
    lines = random.normal(size=(len(labels), 1, 20)).repeat(30, axis=1)
    lines[..., :12] += random.normal(0, 0.3, (len(labels), 30, 12))
    lines[..., :4] += oct_gap * labels[:, None, None]
    lines[..., 12:] += clinic_gap * labels[:, None, None]
    return lines.astype(np.float32)


def fit(learner, lines, labels=LABELS, groups=None):
    groups = np.arange(len(labels)) if groups is None else groups
    return learner.fit(Training(CLASSES, False, labels, groups, lambda i: [{"descriptors": lines[i]}], 0))


def probabilities(learner, learnt, lines):
    return np.array([learner.probabilities(learnt, [{"descriptors": each}]) for each in lines])


@pytest.mark.parametrize(("name", "peer"), [("svm", SVC(gamma="auto")), ("nearest", KNeighborsClassifier(1))])
def test_plain_arrays_label_as_scikit_learn_does(name, peer):
    values, new = (scans(LABELS, 1, seed=seed).reshape(-1, 20) for seed in (0, 1))
    labels = LABELS.repeat(30)
    ours = CLASSIFIERS[name].label(CLASSIFIERS[name].fit(Lines(values, labels, labels), 0), new)
    assert np.mean(ours == peer.fit(values, labels).predict(new)) > 0.995


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_held_out_probabilities_never_saw_the_subject(name):
    twice = np.tile(np.arange(36), 2)
    learnt = fit(AlineVote(name), scans(LABELS)[twice], LABELS[twice], twice)
    assert np.mean(learnt["held_out"].argmax(axis=1) == LABELS[twice]) < 0.6


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_columns_may_be_missing_on_either_side(name):
    learner, full, new = AlineVote(name), scans(LABELS, 4, 4), scans(LABELS, 4, 4, seed=1)
    bare, new_bare = full.copy(), new.copy()
    bare[..., 12:] = new_bare[..., 12:] = np.nan
    for trained, asked in ((full, new), (full, new_bare), (bare, new)):
        assert np.mean(probabilities(learner, fit(learner, trained), asked).argmax(axis=1) == LABELS) > 0.85


def test_lacking_a_column_is_no_clue_to_the_class():
    learner, lines, new = AlineVote(), scans(LABELS), scans(LABELS, seed=1)
    lines[LABELS == 0, :, 12:] = new[LABELS == 0, :, 12:] = np.nan
    votes = probabilities(learner, fit(learner, lines), new).argmax(axis=1)
    assert np.mean(votes[LABELS == 0] == 0) < 0.6


def test_a_subset_with_nothing_known_favours_no_class():
    learner, lines = AlineVote(features="report"), scans(LABELS, 4)
    lines[..., 12] = np.nan
    assert probabilities(learner, fit(learner, lines), lines) == pytest.approx(1 / 3)


def test_pruning_drops_five_features_and_keeps_the_useful():
    columns = set(fit(AlineVote(features="pruned"), scans(LABELS, 4))["columns"])
    assert len(columns) == 15
    assert columns >= {0, 1, 2, 3}


def test_the_scan_follows_the_vote():
    learner, lines = AlineVote(features="oct"), scans(LABELS, 8)
    learnt, mixed = fit(learner, lines), [{"descriptors": np.vstack([lines[0, :9], lines[2, :21]])}]
    assert learner.details(learnt, mixed) == {
        "vote_confidence": "Medium",
        "vote_shares": "a 30%; b 0%; c 70%",
    }
    assert learner.probabilities(learnt, mixed).argsort().tolist() == [1, 0, 2]
    assert [confidence(np.array([share])) for share in (0.81, 0.8, 0.5)] == ["High", "Medium", "Low"]


def test_colours_follow_the_meaning_of_the_class():
    assert class_colours(["biofilm", "biofilm and fluid", "normal"]) == [YELLOW, RED, GREEN]
    assert len(set(class_colours(["cnv", "dme", "drusen", "normal"]))) == 4
