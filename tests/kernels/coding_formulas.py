"""The coding kernels as plain float64 mathematics, and inputs to try them on."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

NEGLIGIBLE = 1e-6  # posteriors and priors below this are dropped, as in VLFeat


def standardised(x, means, variances):
    return (np.float64(x)[:, None] - means) / np.sqrt(np.float64(variances))


def log_joint(x, means, variances, priors):
    densities = -(standardised(x, means, variances) ** 2 + np.log(2 * np.pi * np.float64(variances))) / 2
    return np.log(np.float64(priors)) + densities.sum(axis=2)


def log_likelihoods(x, *mixture):
    return np.logaddexp.reduce(log_joint(x, *mixture), axis=1)


def posteriors(x, *mixture):
    return np.exp(log_joint(x, *mixture) - log_likelihoods(x, *mixture)[:, None])


def em_step(x, *mixture):
    q = posteriors(x, *mixture)
    mass = q.sum(axis=0)
    means = q.T @ x / mass[:, None]
    variances = np.einsum("nk,nkd->kd", q, (x[:, None] - means) ** 2) / mass[:, None]
    return means, variances, mass / len(x)


def fisher(x, means, variances, priors, weights=None):
    weights = np.ones(len(x)) if weights is None else np.float64(weights)
    q, z = posteriors(x, means, variances, priors), standardised(x, means, variances)
    q[q < NEGLIGIBLE] = 0
    q *= weights[:, None]
    u = np.einsum("nk,nkd->kd", q, z) / np.sqrt(priors)[:, None]
    v = np.einsum("nk,nkd->kd", q, z**2 - 1) / np.sqrt(2 * priors)[:, None]
    return np.concatenate([u, v]).ravel() / weights.sum()


def nearest(x, centres):
    return ((np.float64(x)[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)


def vlad(x, centres, weights=1):
    sums, winners = np.zeros(centres.shape), nearest(x, centres)
    np.add.at(sums, winners, np.reshape(weights, (-1, 1)) * (np.float64(x) - centres[winners]))
    return sums.ravel()


def bovw(x, centres, weights):
    return np.bincount(nearest(x, centres), weights, len(centres)) / np.float64(weights).sum()


def improved(vector):
    roots = np.sign(vector) * np.sqrt(np.abs(np.float64(vector)))
    return roots / (np.linalg.norm(roots) or 1)


def problem(rows, components, dims, seed=0):
    """Rows and a mixture whose components overlap, so that posteriors are soft at any size."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, dims))
    means = random.normal(size=(components, dims)) * 2 / np.sqrt(dims)
    variances = np.exp(random.normal(size=(components, dims)) / np.sqrt(dims))
    priors = random.uniform(1, 5, components)
    return tuple(np.float32(part) for part in (x, means, variances, priors / priors.sum()))


problems = st.builds(problem, st.integers(1, 150), st.integers(1, 21), st.integers(1, 85), st.integers(0, 99))

# Rows, components and dimensions on both sides of every vector, strip, tile and batch boundary.
EDGES = [
    (1, 1, 1),
    (15, 2, 3),
    (17, 3, 17),
    (33, 5, 31),
    (64, 16, 64),
    (65, 7, 65),
    (1025, 4, 48),
    (9, 513, 8),
]


def extreme(*shape, least=None):
    """Finite float32 arrays with values from denormal to the largest."""
    return arrays(
        np.float32, shape, elements=st.floats(least, width=32, allow_nan=False, allow_infinity=False)
    )


def disguises(array):
    """The same values in other types, byte orders and layouts."""
    unaligned = np.frombuffer(b"\0" + array.tobytes(), np.float32, offset=1).reshape(array.shape)
    return [
        array.tolist(),
        array.astype(np.float64),
        array.astype(">f4"),
        array.view(array.dtype.newbyteorder("<")),
        np.asfortranarray(array),
        np.repeat(array, 2, axis=-1)[..., ::2],
        array[::-1].copy()[::-1],
        unaligned,
        np.frombuffer(array.tobytes(), np.float32).reshape(array.shape),
    ]
