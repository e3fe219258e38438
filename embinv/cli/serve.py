"""`embinv serve` and `embinv site`."""

import tempfile
from pathlib import Path

from embinv.cli.options import Plugins, Specs, load_plugins, stdout_spared
from embinv.errors import SettingError
from embinv.system import registry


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
    on_device: bool = False,
) -> None:
    """Run the explorer.

    Args:
        port: By default the first free one from 7860.
        host: 0.0.0.0 lets a classroom in, and prints the address as a QR code.
        examples: A folder of portraits to offer in place of the bundled ones.
        browser: Open the page in a browser too.
        plugin: A Python file with protections, attacks or an embedder of your own, which the page then shows.
        https: Encrypt the connection, which phones need for the camera. By default embinv makes a certificate.
        certificate: Your own certificate for --https, as a PEM file.
        key: Its private key, if that is in another file.
        on_device: Serve the page as `embinv site` builds it, so that each visitor's browser does the work.
    """
    if key and not certificate:
        raise SettingError("--key belongs to a --certificate. Give both, or just --https.")
    load_plugins(plugin)
    from embinv.server.certificate import Https

    encryption = Https(certificate, key) if https or certificate else None
    if not on_device:
        from embinv.server.launch import serve

        return serve(host=host, port=port, examples=examples, browser=browser, https=encryption)
    from embinv.server.plain import serve_app
    from embinv.site.build import build
    from embinv.site.host import app_for

    with tempfile.TemporaryDirectory() as scratch:
        build(Path(scratch), [registry.DEFAULT], examples=examples, plugins=plugin)
        serve_app(app_for(Path(scratch)), host=host, port=port, browser=browser, https=encryption)


def site(folder: Path, /, *, system: Specs = (), examples: Path | None = None, plugin: Plugins = ()) -> None:
    """Write the explorer as static files. It then runs in each visitor's browser, and no photo leaves their device.

    Args:
        folder: Where it goes. An earlier build there is replaced, and other files stay.
        system: A bundled or added system to offer. It may be repeated, and the first is the default.
        examples: A folder of portraits to offer in place of the bundled ones. Their faces become public.
        plugin: A Python file with protections, attacks or an embedder of your own. It may import only NumPy.
    """
    from embinv.site.build import build

    load_plugins(plugin)
    with stdout_spared():
        build(folder, system or [registry.DEFAULT], examples=examples, plugins=plugin)
    print(f"Wrote the site to {folder}. Any static host serves it. To look at it: python3 -m http.server -d {folder}")
