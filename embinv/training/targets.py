"""Which photos the heavy recipe aims at, and in what light. An embedding holds little of a photo's light or focus."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata
from sklearn.linear_model import Ridge

_FACE = np.s_[:, 44:100, 32:80]
GROUPED_BOOST = 1.8
EVENNESS = 0.7


def chances(crops: np.ndarray, groups: Sequence[str | None]) -> np.ndarray:
    """How often to draw each face: clear photos more often than dim or blurred ones.

    Faces are ranked within their group, or dark skin would count as dim. Faces that have a group come from a set
    that was balanced on purpose, and are drawn more often too.
    """
    green = crops[_FACE][..., 1].astype(np.int16)
    detail = np.abs(np.diff(green, axis=1)).mean((1, 2))
    names, weights = np.array([group or "" for group in groups]), np.empty(len(crops))
    for name in np.unique(names):
        rows = names == name
        weights[rows] = (rankdata(detail[rows]) / rows.sum()) ** 1.5 * (GROUPED_BOOST if name else 1)
    return weights / weights.sum()


def gains(crops: np.ndarray, embeddings: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Factors on each crop's channels, (n, 3), that bring its face towards the colour that its embedding foretells.

    The rest of its colour is the light of one photo. An inverter can only learn that by heart, and then gives new
    faces a light at random.
    """
    colours = np.log(crops[_FACE].mean((1, 2)) + 1)
    foretold = Ridge(alpha=1).fit(embeddings, colours, weights / weights.mean()).predict(embeddings)
    return np.exp(EVENNESS * (foretold - colours)).clip(0.6, 1.7).astype(np.float32)
