"""A set of local descriptors to one vector: Fisher vector, VLAD or bag of visual words."""

import warnings
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import vlfeat_ext
from grade_cli.arrays import Floats
from grade_cli.errors import UsageError
from grade_cli.learning.bases import Encoder, Images
from grade_cli.learning.whitening import fit_whitening, whiten, whiten_many
from grade_cli.settings import setting
from grade_cli.storage.cache import Arrays


@dataclass(frozen=True)
class CodebookEncoder(Encoder):
    """Whitens, pools against a codebook, then takes the signed square root and scales to unit length."""

    needs_local = True

    components: int = setting(64, "Gaussians or visual words in the codebook", within=(1, 4096))
    pca: int = setting(64, "Dimensions kept by PCA whitening, at most; 0 does without", within=(0, 1024))
    samples: int = setting(100_000, "Descriptors that the codebook is fitted on", within=(100, 2_000_000))
    iterations: int = setting(30, "Rounds of EM or k-means, at most", within=(1, 1000))
    bands: int = setting(1, "Depth bands that are each pooled too, besides the whole", within=(1, 8))
    located: bool = setting(False, "Append each descriptor's depth, distance from the midline and scale")

    @abstractmethod
    def cluster(self, whitened: NDArray[np.float32], images: Images) -> Arrays:
        """The codebook of a whitened sample."""

    @abstractmethod
    def pool(self, codebook: Arrays, whitened: NDArray[np.float32], weights: Floats | None = None) -> Floats:
        """The vector before it is normalised."""

    def fit(self, images: Images) -> Arrays:
        sample, places = _sample(images, self.samples)
        if len(sample) < self.components:
            raise UsageError(
                f"{len(sample)} descriptors are too few for {self.components} components. "
                "Lower --components, or add images."
            )
        whitening = fit_whitening(sample, self.pca, images.map)
        whitened = whiten_many(whitening, sample, images.map)
        return whitening | self.cluster(self._with_places(whitened, places), images)

    def embed(self, codebook: Arrays, description: Arrays) -> NDArray[np.float32]:
        """The descriptors in the codebook's space."""
        return self._with_places(whiten(codebook, description["descriptors"]), description["places"])

    def layers(self, description: Arrays) -> list[tuple[slice | NDArray[np.bool_], float]]:
        """The descriptors that each block of the vector pools, and that block's length."""
        if self.bands == 1:
            return [(slice(None), 1.0)]
        band = np.clip(description["places"][:, 1] * self.bands, 0, self.bands - 1).astype(int)
        return [
            (slice(None), 0.5**0.5),
            *((band == each, (0.5 / self.bands) ** 0.5) for each in range(self.bands)),
        ]

    def encode(self, codebook: Arrays, description: Arrays) -> Arrays:
        embedded, weights = self.embed(codebook, description), description.get("weights")
        blocks = []
        for chosen, length in self.layers(description):
            pooled = self.pool(codebook, embedded[chosen], None if weights is None else weights[chosen])
            rooted = np.copysign(np.sqrt(np.abs(pooled)), pooled)
            blocks.append(rooted * (length / max(float(np.linalg.norm(rooted)), 1e-12)))
        return {"vector": np.concatenate(blocks)}

    def _with_places(self, whitened: NDArray[np.float32], places: NDArray[Any]) -> NDArray[np.float32]:
        if not self.located:
            return whitened
        across, down, scale = places.astype(np.float32).T
        # Each has about unit variance, like the rest. Left and right depend on how the probe was held.
        return np.column_stack([whitened, 7 * np.abs(across - 0.5) - 1.75, 3.5 * (down - 0.5), scale - 2])


@dataclass(frozen=True)
class FisherVector(CodebookEncoder):
    """How the descriptors pull on the means and variances of a Gaussian mixture."""

    def cluster(self, whitened: NDArray[np.float32], images: Images) -> Arrays:
        mixture = vlfeat_ext.fit_gmm(
            whitened, self.components, iterations=self.iterations, seed=images.seed, map_blocks=images.map
        )
        return {"means": mixture.means, "variances": mixture.variances, "priors": mixture.priors}

    def pool(self, codebook: Arrays, whitened: NDArray[np.float32], weights: Floats | None = None) -> Floats:
        mixture = codebook["means"], codebook["variances"], codebook["priors"]
        return vlfeat_ext.fisher(whitened, *mixture, improved=False, weights=weights)


@dataclass(frozen=True)
class KMeansEncoder(CodebookEncoder):
    def cluster(self, whitened: NDArray[np.float32], images: Images) -> Arrays:
        from sklearn.cluster import KMeans
        from sklearn.exceptions import ConvergenceWarning
        from threadpoolctl import threadpool_limits

        means = KMeans(
            self.components, init="random", n_init=1, max_iter=self.iterations, random_state=images.seed
        )
        # Its threads would sum in an order that varies. Repeated centres, which it warns of, do no harm.
        with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return {"centres": means.fit(whitened).cluster_centers_}


@dataclass(frozen=True)
class Vlad(KMeansEncoder):
    """The descriptors' summed offsets from their nearest k-means centres."""

    def pool(self, codebook: Arrays, whitened: NDArray[np.float32], weights: Floats | None = None) -> Floats:
        return vlfeat_ext.vlad(whitened, codebook["centres"], improved=False, weights=weights)


@dataclass(frozen=True)
class BagOfWords(KMeansEncoder):
    """How many descriptors lie nearest to each k-means centre."""

    def pool(self, codebook: Arrays, whitened: NDArray[np.float32], weights: Floats | None = None) -> Floats:
        return vlfeat_ext.bovw(whitened, codebook["centres"], weights=weights)


def _sample(images: Images, size: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """At most `size` descriptors and their places, an equal number from each image that has so many."""
    chosen = np.random.default_rng(images.seed).permutation(images.count)[:size].tolist()
    share = size // len(chosen)

    def draw(image: int) -> tuple[NDArray[Any], NDArray[Any]]:
        description = images.load(image)
        rows = np.random.default_rng([images.seed, image]).permutation(len(description["places"]))[:share]
        return description["descriptors"][rows], description["places"][rows]

    descriptors, places = zip(*images.map(draw, chosen), strict=True)
    return np.concatenate(descriptors), np.concatenate(places)
