"""Schemes from the literature that look sound to a regression, each written from its description."""

import hashlib
import os
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from scipy.linalg import hadamard

import embinv
from embinv.vectors import cosine, unit


def aes_key(seed):
    return hashlib.sha256(b"%d" % seed).digest()


def floats(texts):
    return np.nan_to_num(np.array([np.frombuffer(text, np.float32) for text in texts])).clip(-1, 1)


@dataclass(frozen=True)
class Polynomial(embinv.Protection):
    """Each window of five numbers goes through the key's polynomial, in which one of them has a linear term."""

    name = "polynomial"
    keyed = True

    def protect(self, embeddings, *, seed=None):
        random = np.random.RandomState(seed)
        weights, linear = random.uniform(1, 9, 5) * random.choice([-1, 1], 5), random.randint(5)
        windows = np.lib.stride_tricks.sliding_window_view(embeddings, 5, axis=1)[:, ::2]
        others = np.delete(windows, linear, 2)
        return weights[4] * windows[..., linear] + (others * np.roll(others, 1, 2)) @ weights[:4] / 4


WORDS = np.vstack([hadamard(32), -hadamard(32)]) < 0  # the Reed-Muller code of length 32


@dataclass(frozen=True)
class Commitment(embinv.Protection):
    """Juels and Wattenberg, 1999: the signs XOR a random codeword, and that word's hash."""

    name = "commitment"

    def protect(self, embeddings, *, seed=None):
        secrets = np.random.RandomState(seed).randint(64, size=(len(embeddings), embeddings.shape[1] // 32))
        helpers = WORDS[secrets].reshape(embeddings.shape) ^ (embeddings > 0)
        return [
            (np.packbits(helper), hashlib.sha256(secret.astype(np.uint8)).digest())
            for helper, secret in zip(helpers, secrets, strict=True)
        ]

    def probe(self, embeddings, *, seed=None):
        return embeddings > 0

    def compare(self, references, probes):
        noisy = np.unpackbits([helper for helper, _ in references], axis=1) ^ probes
        secrets = ((1 - 2.0 * noisy).reshape(len(probes), -1, 32) @ (1 - 2.0 * WORDS).T).argmax(2).astype(np.uint8)
        return [hashlib.sha256(one).digest() == stored for one, (_, stored) in zip(secrets, references, strict=True)]


@dataclass(frozen=True)
class Bloom(embinv.Protection):
    """Rathgeb et al., 2013: each word of signs, XOR the key, sets one bit of its block's filter."""

    name = "bloom"
    keyed = True

    def protect(self, embeddings, *, seed=None):
        words = (embeddings > 0).reshape(len(embeddings), -1, 2, 4) @ 2 ** np.arange(4)
        words ^= np.random.RandomState(seed).randint(16, size=(words.shape[1], 1))
        return (words[..., None] == np.arange(16)).any(2).reshape(len(embeddings), -1).astype(np.uint8)

    def compare(self, references, probes):
        return 1 - (references != probes).sum(1) / (references.sum(1) + probes.sum(1))


@lru_cache(maxsize=8)
def windows(seed, length):
    return np.random.RandomState(seed).rand(2, 600, length).argsort()[..., :8]


@dataclass(frozen=True)
class URP(embinv.Protection):
    """Jin et al., 2018: where the product of two shuffles of the embedding is largest, within a window."""

    name = "iom-urp"
    keyed = True

    def protect(self, embeddings, *, seed=None):
        first, second = windows(seed, embeddings.shape[1])
        columns = np.ascontiguousarray(embeddings.T)
        return np.array([(columns[a] * columns[b]).argmax(0) for a, b in zip(first, second, strict=True)], "u1").T

    def compare(self, references, probes):
        return (references == probes).mean(1)


@lru_cache(maxsize=8)
def aspe_key(seed, length):
    random = np.random.RandomState(seed)
    matrices = random.standard_normal((2, length, length))
    return random.rand(length) < 0.5, matrices, np.linalg.inv(matrices).transpose(0, 2, 1)


@dataclass(frozen=True)
class ASPE(embinv.Protection):
    """Wong et al., 2009: numbers are split at random into two shares, and each goes through a secret matrix."""

    name = "aspe"
    keyed = True

    def _shares(self, embeddings, split, matrices):
        noise = 10 * np.random.default_rng().standard_normal(embeddings.shape)
        shares = np.where(split, noise, embeddings), np.where(split, embeddings - noise, embeddings)
        return np.hstack([share @ matrix for share, matrix in zip(shares, matrices, strict=True)])

    def protect(self, embeddings, *, seed=None):
        split, matrices, _ = aspe_key(seed, embeddings.shape[1])
        return self._shares(embeddings, split, matrices)

    def probe(self, embeddings, *, seed=None):
        split, _, inverses = aspe_key(seed, embeddings.shape[1])
        return self._shares(embeddings, ~split, inverses)

    def compare(self, references, probes):
        return (references * probes).sum(1)


@dataclass(frozen=True)
class ScalePerturb(embinv.Protection):
    """Fuchsbauer et al., 2022: a secret scale and fresh noise, here after the key's shuffle."""

    name = "scale-perturb"
    keyed = True

    def protect(self, embeddings, *, seed=None):
        random = np.random.RandomState(seed)
        order, scale = random.permutation(embeddings.shape[1]), random.uniform(1, 1000)
        return scale * (embeddings[:, order] + 0.25 * unit(np.random.default_rng().standard_normal(embeddings.shape)))


@dataclass(frozen=True)
class OneNonce(embinv.Protection):
    """AES in counter mode, with the same nonce for everybody."""

    name = "one-nonce"
    keyed = True

    def _stream(self, text, seed):
        return Cipher(algorithms.AES(aes_key(seed)), modes.CTR(bytes(16))).encryptor().update(text)

    def protect(self, embeddings, *, seed=None):
        return [self._stream(row.astype(np.float32).tobytes(), seed) for row in embeddings]

    def compare(self, references, probes, *, seed):
        return cosine(*(floats(self._stream(text, seed) for text in side) for side in (references, probes)))


@dataclass(frozen=True)
class GCM(embinv.Protection):
    """Sound: AES-GCM with a fresh nonce."""

    name = "gcm"
    keyed = True

    def protect(self, embeddings, *, seed=None):
        cipher, nonces = AESGCM(aes_key(seed)), [os.urandom(12) for _ in embeddings]
        texts = (row.astype(np.float32).tobytes() for row in embeddings)
        return [(nonce, cipher.encrypt(nonce, text, None)) for nonce, text in zip(nonces, texts, strict=True)]

    def compare(self, references, probes, *, seed):
        cipher = AESGCM(aes_key(seed))
        return cosine(*(floats(cipher.decrypt(*one, None) for one in side) for side in (references, probes)))


@dataclass(frozen=True)
class Private(embinv.Protection):
    """Sound, and useless: Gaussian noise for an epsilon of 1 and a delta of 1e-5."""

    name = "private"

    def protect(self, embeddings, *, seed=None):
        return embeddings + 9.7 * np.random.RandomState(seed).standard_normal(embeddings.shape)
