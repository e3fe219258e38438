"""`embinv serve` and `embinv invert`."""

import gc
import json
import secrets
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from PIL import Image

from embinv import registry
from embinv.align import choose, crop, find_faces
from embinv.attacks import AttackName
from embinv.attacks.guess import BUDGET
from embinv.errors import SettingError
from embinv.files import atomic
from embinv.pemiu import PAGE_SEEDS
from embinv.photo import read_photo
from embinv.pipeline import invert_face, parse_moved
from embinv.progress import note


def serve(
    *, port: int | None = None, host: str = "127.0.0.1", examples: Path | None = None, browser: bool = False
) -> None:
    """Run the explorer.

    Args:
        port: By default the first free one from 7860.
        host: 0.0.0.0 lets a classroom in, and prints the address as a QR code.
        examples: A folder of portraits to offer in place of the bundled ones.
        browser: Open the page in a browser too.
    """
    gc.disable()  # What importing Gradio makes lives as long as the server, so collecting only delays the start.
    from embinv.web.server import serve

    gc.freeze()
    gc.enable()
    serve(host=host, port=port, examples=examples, browser=browser)


def invert(
    photo: Path,
    *,
    block_size: Annotated[int, Parameter(alias="-k")] = 32,
    moved: Annotated[str, Parameter(alias="-p")] = "0",
    seed: int | None = None,
    attack: AttackName = "direct",
    system: str = registry.DEFAULT,
    fmr: float = 0.001,
    face: int = 1,
    budget: float = BUDGET,
    out: Path | None = None,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
) -> None:
    """Protect a photo's embedding, attack the template, and rebuild the face.

    Args:
        photo: JPEG, PNG, WebP, HEIC, AVIF, TIFF, GIF or BMP.
        block_size: K.
        moved: P, or "random" for the uniform shuffle as deployed.
        seed: By default one below 65,536 is drawn and printed.
        attack: What the attacker does before inverting.
        system: A bundled name, an added name, or a folder.
        fmr: The false match rate that sets the threshold, as a fraction.
        face: Which face, counting from the largest.
        budget: The most seconds that unshuffle may take.
        out: Save the reconstruction here, as a PNG.
        as_json: Print one JSON object.
    """
    opened, blocks_moved = registry.load(system), parse_moved(moved)
    if out and out.resolve() == photo.resolve():
        raise SettingError("--out names the photo itself, which would be lost. Choose another name.")
    pixels = read_photo(photo)
    faces = find_faces(pixels)
    aligned = crop(pixels, choose(faces, face - 1))
    if len(faces) > 1:
        note(f"The photo shows {len(faces)} faces. This is number {face}, from the largest; --face picks another.")
    seed = secrets.randbelow(PAGE_SEEDS) if seed is None else seed
    result = invert_face(
        opened, aligned, block_size=block_size, moved=blocks_moved, seed=seed, attack=attack, budget=budget
    )
    summary = result.summary(fmr)
    summary["faces"] = len(faces)
    if out:
        with atomic(out) as scratch:
            Image.fromarray(result.face).save(scratch, "png")
    if as_json:
        print(json.dumps(summary))
        return
    print(f"{opened.name}: K = {block_size}, P = {summary['moved']} of {len(result.order)}, seed {seed}")
    if attack != "direct":
        belief = "believes" if summary["confident"] else "does not believe"
        truth = "has" if summary["restored"] else "has not"
        print(f"The {attack} attacker {belief} that it has the order, and it {truth}.")
    if search := summary.get("seed_search"):
        print(
            f"{search['seeds_a_second']:,} seeds a second: {search['cost_32_bit']} for every 32-bit seed, "
            f"and {search['cost_128_bit']} for every 128-bit one."
        )
    verdict = "accepted" if summary["accepted"] else "rejected"
    print(f"Similarity {result.similarity:.3f}: {verdict} at the threshold {summary['threshold']:.3f} (FMR {fmr:.1%})")
    if opened.probe:
        print('Gender probe, chance of "female": ' + ", ".join(f"{k} {v:.0%}" for k, v in result.gender.items()))
