import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import embinv
from embinv.photo.align import _transform
from embinv.photo.detect import _yuface
from embinv.photo.geometry import TEMPLATE
from embinv.photo.read import MAX_BYTES


def saved(image, kind="jpeg", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def pasted(image, size, corner):
    scene = Image.new("RGB", size, (120, 130, 140))
    scene.paste(image, corner)
    return scene


def oriented(image, orientation):
    undo = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}
    exif = Image.Exif()
    exif[0x0112] = orientation
    return saved(image.transpose(undo[orientation]) if orientation in undo else image, exif=exif)


FORMS = {
    "progressive": lambda image: saved(image, progressive=True),
    "cmyk": lambda image: saved(image.convert("CMYK")),
    "mpo": lambda image: saved(image, "mpo", save_all=True, append_images=[image.resize((64, 64))]),
    "motion photo": lambda image: saved(image) + b"\0\0\0\x18ftypmp42" + bytes(5000),
    "alpha": lambda image: saved(image.convert("RGBA"), "png"),
    "palette": lambda image: saved(image.quantize(), "png"),
    "16-bit": lambda image: saved(Image.fromarray(np.asarray(image.convert("L")).astype(np.uint16) * 257), "png"),
    **{kind: lambda image, kind=kind: saved(image, kind) for kind in ("webp", "heif", "avif", "tiff", "gif", "bmp")},
    **{f"turned {a}": lambda image, a=a: saved(image.rotate(a, Image.BICUBIC, True)) for a in (90, 180, 270, 30, -30)},
    "aligned": lambda image: saved(Image.fromarray(embinv.align(np.asarray(image))), "png"),
    "tight": lambda image: saved(Image.fromarray(embinv.align(np.asarray(image))[10:, 8:104]).resize((768, 816))),
    "48 megapixels": lambda image: saved(pasted(image.resize((300, 300)), (8000, 6000), (6100, 900))),
    "screenshot": lambda image: saved(pasted(image, (1080, 12000), (200, 9000))),
}


@pytest.mark.parametrize("name", ["collins", "obama"])
@pytest.mark.parametrize("form", FORMS)
def test_a_photo_as_people_have_it_gives_the_same_person(form, name, system, portrait):
    photos = [embinv.read_photo(portrait(name)), embinv.read_photo(FORMS[form](Image.open(portrait(name))))]
    clean, found = system.embed(np.stack([embinv.align(photo) for photo in photos]))
    assert clean @ found >= 0.8


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientations_come_out_upright(orientation, portrait):
    image = Image.open(portrait()).crop((0, 0, 300, 200))
    assert np.abs(embinv.read_photo(oriented(image, orientation)) - np.asarray(image, int)).mean() < 5


def test_of_several_faces_the_largest_is_taken(system, portrait, embeddings):
    scene = pasted(Image.open(portrait("obama")), (1400, 520), (0, 0))
    scene.paste(Image.open(portrait("collins")), (550, 100))
    photo = np.asarray(scene)
    found = system.embed(np.stack([embinv.align(photo, pick=pick) for pick in ("largest", "centre", 1)]))
    assert (found @ embeddings.T).argmax(1).tolist() == [1, 0, 0]


def test_the_hubs_detector_finds_the_same_face(system, portrait, embeddings, outside, monkeypatch):
    monkeypatch.setenv("EMBINV_YUNET", str(outside("models/face_detection_yunet_2023mar.onnx")))
    assert system.embed(embinv.align(embinv.read_photo(portrait()))[None])[0] @ embeddings[0] > 0.95


def test_the_transform_recovers_a_known_one():
    matrix = np.array([[1.2, -0.5, 7], [0.5, 1.2, -3]])
    assert _transform(TEMPLATE, TEMPLATE @ matrix[:, :2].T + matrix[:, 2]) == pytest.approx(matrix)


def test_yuface_with_our_buffer_answers_as_its_own_binding(portrait):
    yuface = pytest.importorskip("yuface")
    faces = [np.asarray(Image.open(portrait(name)).resize((151, 160))) for name in ("obama", "hopper")]
    for image, count in ((np.hstack(faces), 2), (np.zeros((64, 64, 3), np.uint8), 0)):
        bgr = image[..., ::-1].copy()
        assert len(_yuface(bgr)) == count
        assert np.array_equal(_yuface(bgr), np.column_stack(yuface.detect(bgr, conf=0.5)))


def png_header(side):
    chunk = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\r" + chunk + struct.pack(">I", zlib.crc32(chunk)) + b"\0\0\0\0IDAT"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda photo: b"", "empty"),
        (lambda photo: b"%PDF-1.7 not a photo", "not an image"),
        (lambda photo: photo[: len(photo) // 2], "cut off"),
        (lambda photo: photo + bytes(MAX_BYTES), "30 MB"),
        (lambda photo: png_header(10_001), "100 megapixels"),
        (lambda photo: png_header(60_000), "100 megapixels"),
        (lambda photo: saved(Image.linear_gradient("L")), "No face"),
        (lambda photo: saved(Image.new("RGB", (1, 1))), "No face"),
        (lambda photo: saved(Image.new("RGB", (9000, 2))), "No face"),
    ],
)
def test_each_bad_file_gets_its_own_message(make, cause, portrait):
    with pytest.raises(embinv.PhotoError, match=cause):
        embinv.align(embinv.read_photo(make(portrait().read_bytes())))
