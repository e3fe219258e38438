"""`embinv serve`."""

from pathlib import Path

from embinv.cli.options import Plugins, load_plugins
from embinv.errors import SettingError


def serve(
    *,
    port: int | None = None,
    host: str = "127.0.0.1",
    examples: Path | None = None,
    browser: bool = False,
    plugin: Plugins = (),
    https: bool = False,
    certificate: Path | None = None,
    key: Path | None = None,
) -> None:
    """Run the explorer.

    Args:
        port: By default the first free one from 7860.
        host: 0.0.0.0 lets a classroom in, and prints the address as a QR code.
        examples: A folder of portraits to offer in place of the bundled ones.
        browser: Open the page in a browser too.
        plugin: A Python file with protections, attacks or an embedder of your own, which the page then shows.
        https: Encrypt the connection, which phones need for the camera. By default a certificate is made on the spot.
        certificate: Your own certificate for --https, as a PEM file.
        key: Its private key, if that is in another file.
    """
    if key and not certificate:
        raise SettingError("--key belongs to a --certificate. Give both, or just --https.")
    load_plugins(plugin)
    from embinv.server.certificate import Https
    from embinv.server.launch import serve

    serve(
        host=host,
        port=port,
        examples=examples,
        browser=browser,
        https=Https(certificate, key) if https or certificate else None,
    )
