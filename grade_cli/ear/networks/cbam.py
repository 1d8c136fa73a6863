"""The attention network of doi:10.7717/peerj-cs.405, trained from scratch."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import cv2
import numpy as np

from grade_cli.arrays import Floats, Indices
from grade_cli.ear.networks.picture import Squares, pictures_of, training_pictures
from grade_cli.ear.networks.regimen import augmented, balanced_batches, learning_rate
from grade_cli.errors import UsageError
from grade_cli.features.torch_network import repeatable, require_deep
from grade_cli.features.view import View
from grade_cli.learning.bases import Explanation, Learner, Training
from grade_cli.learning.calibration import softmax
from grade_cli.learning.folds import assign_folds, groups_per_class
from grade_cli.settings import setting
from grade_cli.storage.cache import Arrays, key_of

if TYPE_CHECKING:
    from grade_cli.ear.networks.cbam_layers import HypercolumnNetwork

PARTS = 8  # of the patients; one is held out for the plausible classes, since folds would cost a network each


@dataclass(frozen=True)
class CbamCnn(Learner):
    """A convolutional network with attention, residual blocks and a hypercolumn."""

    epochs: int = setting(70, "Passes over the training images", within=(1, 10000))

    def ready(self) -> None:
        require_deep()

    def preload(self) -> None:
        importlib.import_module("torch")

    def fit(self, training: Training) -> Arrays:
        pictures = _stacked(training_pictures(training))
        labels, classes = training.labels, len(training.classes)
        parts = min(PARTS, int(groups_per_class(labels, training.groups, classes).min()))
        held = assign_folds(labels, training.groups, parts, training.seed) == 0
        learnt = self._train(pictures[~held], labels[~held], training)
        network = _network(learnt)
        held_out = np.full((len(labels), classes), np.nan)
        held_out[held] = [_probabilities(network, picture) for picture in pictures[held]]
        return learnt | {"held_out": held_out}

    def probabilities(self, learnt: Arrays, encodings: list[Arrays]) -> Floats:
        return _probabilities(_network(learnt), _stacked(pictures_of(encodings)))

    def explain(
        self, learnt: Arrays, encodings: list[Arrays], view: View, classes: Sequence[str], truth: str
    ) -> Explanation:
        from grade_cli.ear.networks.fitting import as_batch

        network, picture = _network(learnt), _stacked(pictures_of(encodings))
        with repeatable():
            heat = network.activation_map(as_batch(picture[None], network)).numpy()
        called = classes[int(_probabilities(network, picture).argmax())]
        return Explanation(
            f"The class-activation map shows what the network took as evidence for {called}.",
            np.asarray(cv2.resize(heat, view.grey.shape[::-1]), np.float32),
        )

    def _train(self, pictures: Squares, labels: Indices, training: Training) -> Arrays:
        import torch

        from grade_cli.ear.networks.cbam_layers import HypercolumnNetwork
        from grade_cli.ear.networks.fitting import Steps, as_batch, fast_arithmetic, train_network

        def steps(network: HypercolumnNetwork, epoch: int, random: np.random.Generator) -> Steps:
            batches = balanced_batches(labels, random)
            for step, rows in enumerate(batches):
                batch = as_batch(np.array([augmented(pictures[row], random) for row in rows]), network)
                with fast_arithmetic():
                    truth = torch.tensor(labels[rows], device=batch.device)
                    loss = torch.nn.functional.cross_entropy(network(batch), truth)
                yield loss, learning_rate(epoch + step / len(batches), self.epochs)

        sizes = pictures.shape[-1], len(training.classes)
        checkpoint = training.checkpoints and (
            training.checkpoints[0],
            key_of(training.checkpoints[1], "cnn"),
        )
        weights = train_network(
            partial(HypercolumnNetwork, *sizes), steps, self.epochs, training.seed, checkpoint
        )
        return weights | {"sizes": np.array(sizes)}


def _stacked(channels: list[Squares]) -> Squares:
    """Several channels become the planes of one picture."""
    if len({each.shape[:-1] for each in channels}) > 1:
        raise UsageError("the network's pictures differ in size. Give every channel the same side.")
    return np.concatenate(channels, axis=-1)


def _network(learnt: Arrays) -> HypercolumnNetwork:
    from grade_cli.ear.networks.cbam_layers import HypercolumnNetwork
    from grade_cli.ear.networks.fitting import trained

    return trained(partial(HypercolumnNetwork, *learnt["sizes"].tolist()), learnt)


@repeatable()
def _probabilities(network: HypercolumnNetwork, picture: Squares) -> Floats:
    from grade_cli.ear.networks.fitting import as_batch

    return softmax(network(as_batch(picture[None], network))[0].numpy().astype(float))
