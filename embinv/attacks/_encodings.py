"""Ways to read a template as features. Each is fitted to a set of templates, and none knows the scheme."""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from embinv.vectors import unit

Encoding = Callable[[np.ndarray], np.ndarray]
_MOST_SYMBOLS, _MOST_FEATURES = 256, 65_536
_SAMPLE = 2048  # rows


def standardised(templates: np.ndarray, read: Encoding = np.asarray, precision: type = np.float32) -> Encoding:
    """Each column around its own mean and at its own scale, however large or small that is."""
    sample = read(templates[:_SAMPLE])
    working = precision if sample.itemsize == 1 else float  # Bytes need few digits, and come in huge templates.
    mean, spread = sample.mean(0, dtype=working), sample.std(0, dtype=working)
    spread[spread <= 1e-12 * np.abs(mean)] = np.inf

    def encode(rows: np.ndarray) -> np.ndarray:
        numbers = read(rows) - mean
        numbers /= spread
        return numbers.clip(-30, 30, out=numbers).astype(precision, copy=False)

    return encode


def ranked(templates: np.ndarray) -> Encoding:
    """Each column made Gaussian, which undoes any rising function of single numbers."""
    tables = []
    for column in np.sort(templates[:_SAMPLE].T.astype(float)):
        knots = np.unique(column[np.linspace(0, len(column) - 1, 48).round().astype(int)])
        middles = (np.searchsorted(column, knots) + np.searchsorted(column, knots, "right")) / 2
        tables.append((knots, [*map(NormalDist().inv_cdf, middles / len(column))]))
    return lambda rows: np.column_stack([np.interp(c, *t) for c, t in zip(rows.T, tables, strict=True)]).astype("f4")


def unwrapped(templates: np.ndarray) -> Encoding:
    """Each column as an angle around its own circular mean, with the range of all numbers as the period."""
    sample = templates[:_SAMPLE].astype(float)
    turn = 2 * np.pi / (np.ptp(sample) or 1)
    centres = np.arctan2(np.sin(sample * turn).mean(0), np.cos(sample * turn).mean(0))
    return standardised(templates, lambda rows: (rows * turn - centres + np.pi) % (2 * np.pi))


def symbols_of(templates: np.ndarray) -> np.ndarray:
    """The few whole numbers that the templates consist of, or none."""
    symbols = np.unique(templates[:64, :4096])
    return symbols[: 0 if len(symbols) > _MOST_SYMBOLS or (symbols.astype(float) % 1).any() else None]


def one_hot(symbols: np.ndarray) -> Encoding:
    return lambda rows: (rows[:, :, None] == symbols).reshape(len(rows), -1).astype(np.float32)


def bits(rows: np.ndarray) -> np.ndarray:
    """Of whole numbers."""
    whole = np.ascontiguousarray(rows if rows.dtype.kind in "iu" else rows.astype(np.int64))
    return np.unpackbits(whole.view(np.uint8), axis=1)


def word_bits(size: int) -> Encoding:
    """For bits that each say whether a word of this size occurs: how often each of the word's own bits is set."""
    signs = (2 * (np.arange(2**size)[:, None] >> np.arange(size) & 1) - 1).astype(np.float32)
    return lambda rows: (rows.reshape(len(rows), -1, 2**size).astype(np.float32) @ signs).reshape(len(rows), -1)


def is_noise(features: np.ndarray) -> bool:
    """No direction varies more than the widest of plain noise does."""
    some = features[:1000, :2000]
    scaled = standardised(some)(some)
    gram = scaled @ scaled.T if len(scaled) < scaled.shape[1] else scaled.T @ scaled
    return np.linalg.eigvalsh(gram)[-1] ** 0.5 < 1.1 * np.sqrt(scaled.shape).sum()


def encodings(templates: np.ndarray) -> list[Encoding]:
    """Those that can make a difference for templates like these."""
    found, symbols, width = [standardised(templates)], symbols_of(templates), templates.shape[1]
    if 0 < len(symbols) <= 2 or width > _MOST_FEATURES // 4:
        return found
    if 2 < len(symbols) <= min(64, _MOST_FEATURES // width):
        return [*found, one_hot(symbols)]
    sizes = np.linalg.norm(templates[:64].astype(float), axis=1)
    if sizes.std() > 0.05 * sizes.mean():
        found.append(lambda rows: unit(rows.astype(float)).astype(np.float32) * width**0.5)
    tails = (found[0](templates[:512]) ** 4).mean(0)  # 3 for a Gaussian
    if np.quantile(np.abs(tails - 3), 0.9) > 1:
        found += [ranked(templates), unwrapped(templates)]
    if len(symbols) and bits(templates[:1]).size <= _MOST_FEATURES // 4:
        found.append(standardised(templates, bits))
    return found
