"""Matching under CKKS encryption, with TenSEAL. A template is a ciphertext's bytes, after their count."""

import re
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from embinv.errors import ProtectionError, SettingError
from embinv.protections.base import row_by_row
from embinv.protections.encrypted import DECIMALS, Encrypted
from embinv.protections.seeds import by_key, check_seed
from embinv.vectors import as_embeddings, as_rows

_DEGREE, _MODULI, _SCALE = 8192, [60, 40, 60], 2.0**40
_BYTES, _COUNT = 236_000, 4  # Ciphertexts are compressed, and differ in size by some hundred bytes.


def _field(number: int, data: bytes) -> bytes:
    """In protobuf's wire format."""
    size = [len(data) >> shift & 0x7F for shift in (0, 7, 14, 21)]
    return bytes([number << 3 | 2, *(part | 0x80 for part in size[:-1]), size[-1]]) + data


@by_key(lambda _context: 2_000_000)
def _context(key: int) -> Any:
    """TenSEAL draws a secret key of its own, so one that the seed gives takes its place.

    Only the key comes from the seed. Encryptions that shared their randomness would give each other away.
    """
    import tenseal
    from tenseal import sealapi

    parameters = sealapi.EncryptionParameters(sealapi.SCHEME_TYPE.CKKS)
    parameters.set_poly_modulus_degree(_DEGREE)
    parameters.set_coeff_modulus(sealapi.CoeffModulus.Create(_DEGREE, _MODULI))
    parameters.set_random_generator(sealapi.Blake2xbPRNGFactory([key] * 8))
    seeded = sealapi.SEALContext(parameters, False, sealapi.SEC_LEVEL_TYPE.TC128)
    with tempfile.TemporaryDirectory() as scratch:  # SEAL saves only to files.
        sealapi.KeyGenerator(seeded).secret_key().save(str(path := Path(scratch, "key")))
        secret = path.read_bytes()
    symmetric = tenseal.ENCRYPTION_TYPE.SYMMETRIC
    blank = tenseal.context(tenseal.SCHEME_TYPE.CKKS, _DEGREE, None, _MODULI, symmetric, n_threads=1)
    blank.global_scale = _SCALE
    # Of two values for one field, protobuf keeps the later.
    return tenseal.context_from(blank.serialize(save_secret_key=True) + _field(3, _field(1, secret)), n_threads=1)


@by_key(lambda _context: 25_000_000)
def _matching_context(key: int) -> Any:
    """With the large keys that adding up a vector's numbers needs."""
    context = _context(key).copy()
    context.generate_relin_keys()
    context.generate_galois_keys()
    return context


def _seal_version(data: bytes) -> str | None:
    """From the header with which SEAL begins all that it saves."""
    header = re.search(rb"\x5e\xa1\x10(.)(.)", data[:64], re.DOTALL)
    return f"{ord(header[1])}.{ord(header[2])}" if header else None


def _opened(context: Any, template: np.ndarray) -> Any:
    import tenseal

    data = template.astype(np.uint8).tobytes()
    with suppress(ValueError, RuntimeError):
        vector = tenseal.ckks_vector_from(context, data[_COUNT : _COUNT + int.from_bytes(data[:_COUNT], "little")])
        if vector.size():
            return vector
    if (made_by := _seal_version(data)) is None:
        raise ProtectionError("That is no ckks template: it holds no ciphertext of the SEAL library.")
    ours = _seal_version(tenseal.ckks_vector(context, [0.0]).serialize())
    if made_by != ours:
        raise ProtectionError(
            f"This ckks template was made by SEAL {made_by}, and the TenSEAL here holds SEAL {ours}, which refuses it. "
            "Open it with the version of TenSEAL that made it, or protect the embedding again."
        )
    raise ProtectionError("SEAL refuses this ckks template. It was cut short, changed, or made with other settings.")


def _under_this_key(numbers: np.ndarray) -> np.ndarray:
    if not np.abs(numbers).max(initial=0) < 1.01:
        raise ProtectionError(
            "These ckks templates were made under another key. Pass that one as seed=. On another operating system "
            "the same seed may give another key, so open them on the kind of system that made them."
        )
    return numbers


@dataclass(frozen=True)
class CKKS(Encrypted):
    """Encrypts the embedding, and compares it without decrypting.

    Homomorphic encryption lets a server work out the score of two encrypted embeddings. Only the holder of the secret
    key can read that score, or the embeddings. Each encryption is new, so two templates of one face look unrelated.
    """

    name = "ckks"
    title = "CKKS encryption"
    citation = "Boddeti, 2018"
    colour = "#00778b"
    rank = 8
    runs_in_browsers = False
    known_breaks = (
        "Here the secret key follows from a 32-bit seed, so that a link can hold it, and all such keys can be tried. "
        "A real system must let its library draw the key.",
        "Whoever sees decrypted scores may learn the secret key (Li and Micciancio, 2021). Rounding them, as here, "
        "does not by itself prevent that.",
    )

    def missing(self) -> str | None:
        return (
            None
            if find_spec("tenseal")
            else "It needs TenSEAL, which is not installed or has no wheel for this machine."
        )

    def check_length(self, length: int) -> None:
        if length > _DEGREE // 2:
            raise SettingError(f"ckks takes embeddings up to {_DEGREE // 2:,} long, not {length:,}.")

    def remarks(self) -> list[str]:
        quick = (
            "Its error rates and the matcher's answers are computed in the clear, for speed. They are the same as "
            "under encryption, which each audit checks on a few pairs."
        )
        return [*self.known_breaks, quick]

    def protect(self, embeddings: ArrayLike, *, seed: int | None = None) -> np.ndarray:
        if reason := self.missing():
            raise ProtectionError(f"ckks cannot run. {reason}")
        import tenseal

        rows, context = as_embeddings(embeddings), _context(check_seed(seed))
        self.check_length(rows.shape[1])
        templates = np.zeros((len(rows), _BYTES), np.uint8)
        for template, row in zip(templates, rows, strict=True):
            data = tenseal.ckks_vector(context, row.tolist()).serialize()
            template[: _COUNT + len(data)] = np.frombuffer(len(data).to_bytes(_COUNT, "little") + data, np.uint8)
        return templates

    def compare(self, references: ArrayLike, probes: ArrayLike, *, seed: int | None = None) -> np.ndarray:
        context = _matching_context(check_seed(seed))
        pairs = zip(*row_by_row(references, probes), strict=True)
        scores = (_opened(context, stored).dot(_opened(context, probe)).decrypt() for stored, probe in pairs)
        return np.array([_under_this_key(np.array(score))[0] for score in scores]).round(DECIMALS)

    def decrypt(self, templates: ArrayLike, *, seed: int) -> np.ndarray:
        context = _context(check_seed(seed))
        return _under_this_key(
            np.array([_opened(context, one).decrypt() for one in as_rows(templates, _BYTES)], np.float32)
        )
