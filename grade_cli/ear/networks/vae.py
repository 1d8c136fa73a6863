"""Autoencoders of normal eardrums, one for each channel's picture, whose failures mark the abnormal."""

from __future__ import annotations

import hashlib
import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import cv2
import numpy as np

from grade_cli.arrays import Floats, Indices
from grade_cli.ear.networks.anomaly import NORMAL, AnomalyLearner, thresholded
from grade_cli.ear.networks.picture import Squares, pictures_of, training_pictures
from grade_cli.features.torch_network import repeatable, require_deep
from grade_cli.features.view import View
from grade_cli.learning.bases import Explanation, Training
from grade_cli.learning.folds import assign_folds
from grade_cli.settings import setting
from grade_cli.storage.cache import Arrays, key_of
from grade_cli.storage.versions import code_version

if TYPE_CHECKING:
    from grade_cli.ear.networks.vae_layers import Autoencoder

NEIGHBOURS = 10
RATE, BATCH = 1e-3, 16
PARTS = 3  # of the normal patients. One is kept from the autoencoders, to show how new normal images score


@dataclass(frozen=True)
class VaeAnomaly(AnomalyLearner):
    """Reconstruction errors and KL divergences, judged by the nearest training images or by a threshold."""

    detail_columns = ("reconstruction_error", "kl_divergence")

    epochs: int = setting(100, "Passes over the training images", within=(1, 10000))

    def ready(self) -> None:
        require_deep()

    def preload(self) -> None:
        importlib.import_module("torch")

    def fit(self, training: Training) -> Arrays:
        normal = training.labels == NORMAL
        # Patients are numbered among the normal images alone, so that no abnormal one changes an autoencoder.
        _, first, patient = np.unique(training.groups[normal], return_index=True, return_inverse=True)
        part_of = assign_folds(training.labels[normal], first[patient], PARTS, training.seed)
        taught = np.flatnonzero(normal)[part_of != 0]
        unseen = ~np.isin(training.groups, training.groups[taught])
        learnt: Arrays = {}
        columns = []
        for channel, pictures in enumerate(training_pictures(training)):
            weights = self._train(pictures[taught], training)
            learnt |= {f"{channel}/{name}": array for name, array in weights.items()}
            network = _network(learnt, channel, pictures[0])
            columns.append([_scores(network, picture) for picture in pictures[unseen]])

        scores, labels = np.log(np.hstack(columns)), training.labels[unseen]
        usual = scores[labels == NORMAL]
        learnt |= {"centre": usual.mean(axis=0), "spread": np.maximum(usual.std(axis=0), 1e-3)}
        points = _standardised(learnt, scores)
        held_out = np.full((len(normal), 2), np.nan)
        if np.bincount(labels, minlength=2).min() >= NEIGHBOURS:
            learnt |= {"points": points, "labels": labels}
            others = training.groups[unseen] != training.groups[unseen, None]
            held_out[unseen] = [
                _vote(points[rows], labels[rows], at) for at, rows in zip(points, others, strict=True)
            ]
        else:  # too few of a class to win a vote
            learnt |= self.fit_threshold(points[labels == NORMAL].mean(axis=1))
            held_out[unseen] = thresholded(learnt, points.mean(axis=1))
        return learnt | {"held_out": held_out}

    def probabilities(self, learnt: Arrays, encodings: list[Arrays]) -> Floats:
        point = _standardised(learnt, np.log(_all_scores(learnt, encodings)).ravel())
        if "threshold" in learnt:
            return thresholded(learnt, point.mean())
        return _vote(learnt["points"], learnt["labels"], point)

    def details(self, learnt: Arrays, encodings: list[Arrays]) -> dict[str, str]:
        cells = ("|".join(f"{score:.4g}" for score in kind) for kind in _all_scores(learnt, encodings).T)
        return dict(zip(self.detail_columns, cells, strict=True))

    def explain(
        self, learnt: Arrays, encodings: list[Arrays], view: View, classes: Sequence[str], truth: str
    ) -> Explanation:
        heat, drawings = np.zeros(view.grey.shape, np.float32), {}
        for channel, picture in enumerate(pictures_of(encodings)):
            redrawn, _ = _reconstruct(_network(learnt, channel, picture), picture)
            # Relative to the usual error, or the edges would drown the other channels.
            error = _squared_error(picture, redrawn) / np.exp(learnt["centre"][2 * channel])
            heat += cv2.resize(error.astype(np.float32), view.grey.shape[::-1])
            pair = np.hstack([picture, (255 * redrawn).round().astype(np.uint8)])
            pair = cv2.resize(np.broadcast_to(pair, (*pair.shape[:2], 3)), (512, 256))
            drawings[f"Picture {channel + 1} and its reconstruction"] = np.asarray(pair, np.uint8)
        text = "The heat map shows what autoencoders of normal images failed to reconstruct."
        return Explanation(text, heat * view.field, drawings)

    def _train(self, pictures: Squares, training: Training) -> Arrays:
        import torch

        from grade_cli.ear.networks.fitting import Steps, as_batch, fast_arithmetic, train_network
        from grade_cli.ear.networks.vae_layers import Autoencoder

        def steps(network: Autoencoder, epoch: int, random: np.random.Generator) -> Steps:
            for rows in np.array_split(random.permutation(len(pictures)), -(-len(pictures) // BATCH)):
                with fast_arithmetic():
                    loss = network.loss(as_batch(pictures[rows], network))
                yield loss, RATE

        # Keyed by the pictures, so that recipes with a channel in common train its autoencoder once.
        content = pictures.shape, hashlib.sha256(pictures.data).hexdigest()
        key = key_of(code_version("fitting"), torch.__version__, content, self.epochs, training.seed)
        checkpoint = training.checkpoints and (training.checkpoints[0], key)
        return train_network(
            partial(Autoencoder, *pictures.shape[2:]), steps, self.epochs, training.seed, checkpoint
        )


def _network(learnt: Arrays, channel: int, picture: Squares) -> Autoencoder:
    from grade_cli.ear.networks.fitting import trained
    from grade_cli.ear.networks.vae_layers import Autoencoder

    start = f"{channel}/"
    weights = {name.removeprefix(start): array for name, array in learnt.items() if name.startswith(start)}
    return trained(partial(Autoencoder, *picture.shape[1:]), weights)


@repeatable()
def _reconstruct(network: Autoencoder, picture: Squares) -> tuple[Floats, float]:
    from grade_cli.ear.networks.fitting import as_batch

    logits, divergence = network(as_batch(picture[None], network))
    return logits[0].sigmoid().permute(1, 2, 0).numpy(), float(divergence)


def _squared_error(picture: Squares, redrawn: Floats) -> Floats:
    return np.asarray(((picture / 255 - redrawn) ** 2).mean(axis=2))


def _scores(network: Autoencoder, picture: Squares) -> Floats:
    """The reconstruction error and the KL divergence, kept above zero since their logarithms are used."""
    redrawn, divergence = _reconstruct(network, picture)
    return np.maximum([_squared_error(picture, redrawn).mean(), divergence], 1e-9)


def _all_scores(learnt: Arrays, encodings: list[Arrays]) -> Floats:
    pictures = enumerate(pictures_of(encodings))
    return np.array([_scores(_network(learnt, channel, picture), picture) for channel, picture in pictures])


def _standardised(learnt: Arrays, scores: Floats) -> Floats:
    return np.asarray((scores - learnt["centre"]) / learnt["spread"])


def _vote(points: Floats, labels: Indices, point: Floats) -> Floats:
    """Each class has the same weight in all, and one further vote is shared, so that none is ruled out."""
    nearest = np.argsort(((points - point) ** 2).sum(axis=1), kind="stable")[:NEIGHBOURS]
    sizes = np.maximum(np.bincount(labels, minlength=2), 1)
    votes = np.bincount(labels[nearest], minlength=2) / sizes + 1 / sizes.sum()
    return np.asarray(votes / votes.sum())
