"""Schemes whose true verdicts are known. Most are broken in a way that a regression does not see."""

import base64
import hashlib
import os
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

import embinv

PRIME, MULTIPLIER = 2**31 - 1, 48271


def cosines(first, second):
    first, second = (np.nan_to_num(np.asarray(one, float)) for one in (first, second))
    return (first * second).sum(1) / (np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1) + 1e-12)


def quantised(rows):
    return np.clip(np.round(rows * 40 * rows.shape[1] ** 0.5), -127, 127).astype(np.int8)


def on_grid(numbers):
    """A pad hides only the digits that it has itself."""
    return np.round(numbers.astype(float) * 2**32) / 2**32


@lru_cache(maxsize=32)
def rotation(seed, length):
    return np.linalg.qr(np.random.RandomState(seed).standard_normal((length, length)))[0]


def stream(key, nonce, length):
    return np.frombuffer(hashlib.shake_128(int(key).to_bytes(8, "big") + bytes(nonce)).digest(length), np.uint8)


def encrypt(rows, key):
    nonces = np.frombuffer(os.urandom(12 * len(rows)), np.uint8).reshape(-1, 12)
    return np.hstack([nonces, rows ^ np.array([stream(key, nonce, rows.shape[1]) for nonce in nonces])])


def decrypt(rows, keys):
    keys = np.broadcast_to(keys, len(rows))
    return rows[:, 12:] ^ np.array([stream(key, row[:12], len(row) - 12) for key, row in zip(keys, rows, strict=True)])


@dataclass(frozen=True)
class Base64(embinv.Protection):
    name = "base64"

    def protect(self, embeddings, *, seed=None):
        return np.array([np.frombuffer(base64.b64encode(row.astype("f4").tobytes()), np.uint8) for row in embeddings])

    def compare(self, references, probes):
        return cosines(
            *([np.frombuffer(base64.b64decode(bytes(r)), "f4") for r in rows] for rows in (references, probes))
        )


@dataclass(frozen=True)
class Drowned(embinv.Protection):
    """Tiny numbers among huge noise."""

    name = "drowned"

    def protect(self, embeddings, *, seed=None):
        noise = np.random.default_rng().normal(0, 1e4, (len(embeddings), 2 * embeddings.shape[1]))
        return np.hstack([noise, 1e-6 * embeddings])

    def compare(self, references, probes):
        return np.exp(9 * cosines(*(rows[:, 2 * rows.shape[1] // 3 :] * 1e6 for rows in (references, probes))))


class Keyed(embinv.Protection):
    keyed = True


@dataclass(frozen=True)
class KeyInside(Keyed):
    """A sound cipher whose matcher reads the key from the template."""

    name = "key-inside"

    def protect(self, embeddings, *, seed=None):
        key = np.frombuffer(seed.to_bytes(4, "little"), np.uint8)
        return np.hstack([np.tile(key, (len(embeddings), 1)), encrypt(quantised(embeddings).view(np.uint8), seed)])

    def compare(self, references, probes):
        opened = (decrypt(rows[:, 4:], rows[:, :4] @ 256 ** np.arange(4)) for rows in (references, probes))
        return cosines(*(rows.view(np.int8) for rows in opened))


@dataclass(frozen=True)
class KeyLeftInside(KeyInside):
    """The same with the key masked, and a matcher that is handed the key and never looks at the stored one."""

    name = "key-left-inside"

    def protect(self, embeddings, *, seed=None):
        return super().protect(embeddings, seed=seed) ^ np.pad(
            np.uint8([90, 17, 3, 200]), (0, embeddings.shape[1] + 12)
        )

    def compare(self, references, probes, *, seed):
        return cosines(*(decrypt(rows[:, 4:], seed).view(np.int8) for rows in (references, probes)))


@dataclass(frozen=True)
class PrimePad(Keyed):
    name = "prime-pad"

    def protect(self, embeddings, *, seed=None):
        pad = np.random.RandomState(seed).randint(PRIME, size=embeddings.shape[1], dtype=np.int64)
        return (np.round(embeddings * 1e6).astype(np.int64) * MULTIPLIER + pad) % PRIME

    def compare(self, references, probes):
        differences = (references - probes) % PRIME * pow(MULTIPLIER, -1, PRIME) % PRIME
        return -np.linalg.norm((differences + PRIME // 2) % PRIME - PRIME // 2, axis=1)


@dataclass(frozen=True)
class Period(Keyed):
    name = "period"

    def protect(self, embeddings, *, seed=None):
        pad = np.random.RandomState(seed).rand(embeddings.shape[1])
        return (on_grid(embeddings * embeddings.shape[1] ** 0.5 / 8) + on_grid(pad)) % 1

    def compare(self, references, probes):
        return np.cos(2 * np.pi * (references - probes)).mean(1)


@dataclass(frozen=True)
class Cubed(Keyed):
    name = "cubed"

    def protect(self, embeddings, *, seed=None):
        moved = embeddings[:, np.random.RandomState(seed).permutation(embeddings.shape[1])]
        return moved**3 @ rotation(seed, embeddings.shape[1])


@dataclass(frozen=True)
class SignMask(Keyed):
    name = "sign-mask"

    def protect(self, embeddings, *, seed=None):
        return embeddings * np.random.RandomState(seed).choice([-1, 1], embeddings.shape[1])


@dataclass(frozen=True)
class Scrambled(Keyed):
    """Each number is moved, scaled and shifted."""

    name = "scrambled"

    def _key(self, seed, length):
        random = np.random.RandomState(seed)
        return random.permutation(length), random.uniform(0.1, 9, length), random.normal(0, 50, length)

    def protect(self, embeddings, *, seed=None):
        order, scales, shifts = self._key(seed, embeddings.shape[1])
        return embeddings[:, order] * scales + shifts

    def compare(self, references, probes, *, seed):
        _, scales, shifts = self._key(seed, references.shape[1])
        return cosines((references - shifts) / scales, (probes - shifts) / scales)


@dataclass(frozen=True)
class Rotated(Keyed):
    name = "rotated"

    def protect(self, embeddings, *, seed=None):
        return embeddings @ rotation(seed, embeddings.shape[1])


@dataclass(frozen=True)
class NoNonce(Keyed):
    """A stream cipher that uses one stream for everybody."""

    name = "no-nonce"

    def protect(self, embeddings, *, seed=None):
        return quantised(embeddings).view(np.uint8) ^ stream(seed, b"", embeddings.shape[1])

    def compare(self, references, probes, *, seed):
        return cosines(*((rows ^ stream(seed, b"", rows.shape[1])).view(np.int8) for rows in (references, probes)))


@dataclass(frozen=True)
class Codebook(Keyed):
    """Each number is encrypted alone, and always alike."""

    name = "codebook"

    def protect(self, embeddings, *, seed=None):
        return np.random.RandomState(seed).permutation(256)[quantised(embeddings).view(np.uint8)]

    def compare(self, references, probes, *, seed):
        back = np.argsort(np.random.RandomState(seed).permutation(256)).astype(np.uint8).view(np.int8)
        return cosines(back[references], back[probes])


@dataclass(frozen=True)
class Stream(Keyed):
    """Sound: a stream cipher with a fresh nonce, whose matcher holds the key."""

    name = "stream"

    def protect(self, embeddings, *, seed=None):
        return encrypt(quantised(embeddings).view(np.uint8), seed)

    def compare(self, references, probes, *, seed):
        return cosines(*(decrypt(rows, seed).view(np.int8) for rows in (references, probes)))


@dataclass(frozen=True)
class ShortStream(Stream):
    """The same with a key of one byte."""

    name = "short-stream"

    def protect(self, embeddings, *, seed=None):
        return super().protect(embeddings, seed=seed % 256)

    def compare(self, references, probes, *, seed):
        return super().compare(references, probes, seed=seed % 256)


@dataclass(frozen=True)
class Authenticated(Keyed):
    """Sound: the same over the floats' bytes, with a matcher that refuses what another key has made."""

    name = "authenticated"

    def protect(self, embeddings, *, seed=None):
        return encrypt(np.pad(embeddings.astype("f4"), ((0, 0), (0, 2))).view(np.uint8), seed)

    def compare(self, references, probes, *, seed):
        opened = [decrypt(rows, seed) for rows in (references, probes)]
        if any(rows[:, -8:].any() for rows in opened):
            raise ValueError("the tag is wrong")
        return cosines(*(rows.view("f4") for rows in opened))


@dataclass(frozen=True)
class FreshPad(Keyed):
    """Sound: a fresh pad modulo a period, against probes that are not protected."""

    name = "fresh-pad"

    def protect(self, embeddings, *, seed=None):
        nonces = np.random.default_rng().integers(256, size=(len(embeddings), 8), dtype=np.uint8)
        return np.hstack([nonces, (self._rounded(embeddings / 2) + self._pads(seed, nonces, embeddings.shape[1])) % 1])

    _rounded = staticmethod(on_grid)

    def _pads(self, seed, nonces, length):
        return np.array([stream(seed, nonce.astype(np.uint8), 4 * length).view(np.uint32) for nonce in nonces]) / 2**32

    def probe(self, embeddings, *, seed=None):
        return embeddings

    def compare(self, references, probes, *, seed):
        pads = self._pads(seed, references[:, :8], probes.shape[1])
        return cosines((references[:, 8:] - pads + 0.5) % 1 - 0.5, probes)


@dataclass(frozen=True)
class CoarsePad(FreshPad):
    """The same with no rounding. The digits below the pad's last one tell which numbers are small."""

    name = "coarse-pad"
    _rounded = staticmethod(np.asarray)
