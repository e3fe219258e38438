"""HTTPS for a classroom, since browsers give a page the camera only over that or on loopback."""

import datetime
import ipaddress
import ssl
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from embinv._util.cache import cache_folder
from embinv._util.files import fingerprint, write_bytes
from embinv._util.progress import note
from embinv.errors import SettingError

_DAYS, _RENEWED = 365, 300


@dataclass(frozen=True)
class Https:
    """With no certificate, embinv makes one and keeps it. A key may stand in the certificate's file."""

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
    pem = serialization.Encoding.PEM
    return certificate.public_bytes(pem) + key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def _own(names: Sequence[str]) -> Path:
    """The same one at every start, since a phone that has accepted it would refuse a new one until it reloads."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes

    path = cache_folder("certificates") / f"{fingerprint(sorted(names))}.pem"
    if not path.exists() or time.time() - path.stat().st_mtime > _RENEWED * 86_400:
        write_bytes(path, _self_signed(["localhost", "127.0.0.1", *names]))
    digest = x509.load_pem_x509_certificate(path.read_bytes()).fingerprint(hashes.SHA256())
    note(f"Browsers will warn once about this certificate. Its SHA-256 fingerprint is {digest.hex(':').upper()}.")
    return path


def files_of(https: Https | None, names: Sequence[str]) -> tuple[str | None, str | None]:
    """The certificate's path, and its private key's."""
    if https is None:
        return None, None
    certificate = https.certificate or _own(names)
    paths = str(certificate), str(https.private_key or certificate)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(*paths, password="")
    except OSError as error:
        raise SettingError(
            f"Cannot use the certificate {certificate} ({error.strerror}). Give it and its own --key as PEM files, "
            "with no password."
        ) from error
    return paths
