"""HTTPS for a classroom, since browsers give a page the camera only over that or on loopback."""

import datetime
import ipaddress
import ssl
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from embinv._util.progress import note
from embinv.errors import SettingError

_DAYS = 30


@dataclass(frozen=True)
class Https:
    """With no certificate, one is made on the spot. A key may stand in the certificate's file."""

    certificate: Path | None = None
    private_key: Path | None = None


def _self_signed(names: Sequence[str]) -> bytes:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    def entry(name: str) -> x509.GeneralName:
        try:
            return x509.IPAddress(ipaddress.ip_address(name.strip("[]")))
        except ValueError:
            return x509.DNSName(name)

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.timezone.utc)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "embinv")])
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=1))
        .not_valid_after(now + datetime.timedelta(days=_DAYS))
        .add_extension(x509.SubjectAlternativeName([*map(entry, names)]), critical=False)
        .add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    fingerprint = certificate.fingerprint(hashes.SHA256()).hex(":").upper()
    note(f"Browsers will warn once about this new certificate. Its SHA-256 fingerprint is {fingerprint}.")
    pem = serialization.Encoding.PEM
    return certificate.public_bytes(pem) + key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


@contextmanager
def files_of(https: Https | None, names: Sequence[str]) -> Iterator[tuple[str | None, str | None]]:
    """The certificate's path and the key's, for as long as a server takes to read them."""
    if https is None:
        yield None, None
    elif https.certificate is None:
        with tempfile.TemporaryDirectory() as scratch:
            (path := Path(scratch, "embinv.pem")).write_bytes(_self_signed(["localhost", "127.0.0.1", *names]))
            yield str(path), str(path)
    else:
        paths = str(https.certificate), str(https.private_key or https.certificate)
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(*paths, password="")
        except OSError as error:
            raise SettingError(
                f"Cannot use the certificate {paths[0]} ({error.strerror}). Give it and its own --key as PEM files, "
                "with no password."
            ) from error
        yield paths
