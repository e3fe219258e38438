import contextlib
import io
import struct
import zipfile
import zlib

import numpy as np
import psutil
import pytest
from PIL import Image, ImageDraw, PngImagePlugin

import embinv
from embinv.photo.detect import detect
from embinv.photo.find import find_faces
from embinv.photo.geometry import TEMPLATE, fit_transform, tilt, warp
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


def with_a_mistyped_tag(image):
    """Turned by its EXIF data, which also gives the resolution as text."""
    tags = struct.pack(">HHIHH", 0x0112, 3, 1, 6, 0) + struct.pack(">HHI4s", 0x011A, 2, 3, b"72\0\0")
    return saved(image.transpose(2), exif=b"Exif\0\0MM\0*\0\0\0\x08\0\x02" + tags + bytes(4))


def with_much_metadata(image):
    info = PngImagePlugin.PngInfo()
    info.add_text("history", "edit " * 1_000_000, zip=True)
    return saved(image, "png", pnginfo=info)


def deep(image, kind, factor):
    return Image.fromarray((np.asarray(image.convert("L"), float) * factor).astype(kind))


FORMS = {
    "mistyped tag": with_a_mistyped_tag,
    "much metadata": with_much_metadata,
    "no end marker": lambda image: saved(image)[:-2],
    "12 bits in 16": lambda image: saved(deep(image, np.uint16, 16), "png"),
    "int32": lambda image: saved(deep(image, np.int32, 1), "tiff"),
    "float": lambda image: saved(deep(image, np.float32, 1 / 255), "tiff"),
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
    assert fit_transform(TEMPLATE, TEMPLATE @ matrix[:, :2].T + matrix[:, 2]) == pytest.approx(matrix)


@pytest.mark.parametrize("fine", [True, False])
@pytest.mark.parametrize("zoom", [0.11, 0.3, 0.55, 1, 2.5])
def test_a_warp_reads_each_pixel_at_its_place(zoom, fine):
    """Red is a wave along x and green one along y, so a pixel's colour tells where it came from."""

    def colours(x, y):
        return np.stack([128 + 100 * np.sin(x * zoom / 9), 128 + 100 * np.sin(y * zoom / 9), 0 * x], -1)

    photo = colours(*np.meshgrid(np.arange(1400), np.arange(1300))).round().astype(np.uint8)
    back = np.array([[0.9, -0.4, 300 * zoom], [0.4, 0.9, 90 * zoom], [0, 0, zoom]]) / zoom
    x, y, _ = np.einsum("ij,jyx->iyx", back, [*np.meshgrid(np.arange(64), np.arange(64)), np.ones((64, 64))])
    assert np.abs(warp(photo, np.linalg.inv(back)[:2], 64, fine=fine) - colours(x, y)).mean() < 0.9


def test_the_subject_covers_the_centre_unless_it_is_a_bystander(system, portrait, embeddings):
    def subject(side):
        scene = pasted(Image.open(portrait("obama")).resize((500, 500)), (1600, 600), (0, 0))
        scene.paste(Image.open(portrait("collins")).resize((side, side)), (800 - side * 44 // 100, 300 - side // 4))
        return (system.embed(embinv.align(np.asarray(scene))[None]) @ embeddings.T).argmax()

    assert (subject(500), subject(220)) == (0, 1)


def test_the_detectors_process_answers_as_yuface_does_and_is_replaced_if_it_dies(portrait, monkeypatch):
    yuface = pytest.importorskip("yuface")
    monkeypatch.delenv("EMBINV_YUNET", raising=False)
    image = np.hstack([np.asarray(Image.open(portrait(name)).resize((151, 160))) for name in ("obama", "hopper")])
    wanted = yuface.detect(image[..., ::-1].copy())[2] + 0.5
    for _ in range(2):
        assert np.array_equal([face.landmarks.ravel() for face in detect(image)], wanted) and len(wanted) == 2
        for child in [one for one in psutil.Process().children() if "yuface_process" in " ".join(one.cmdline())]:
            child.kill()
            child.wait()


def test_the_hubs_detector_opens_from_any_path(outside, portrait, tmp_path, monkeypatch):
    path = tmp_path / "Zoë 顔.onnx"
    path.write_bytes(outside("models/face_detection_yunet_2023mar.onnx").read_bytes())
    monkeypatch.setenv("EMBINV_YUNET", str(path))
    assert len(find_faces(embinv.read_photo(portrait()))) == 1


@pytest.mark.parametrize(("across", "down", "turn"), [(8, 5, 0), (2, 2, 90), (4, 3, 270)])
def test_everybody_in_a_group_is_found(across, down, turn, class_photo):
    photo = np.asarray(class_photo(across, down).rotate(turn, expand=True))
    assert len(find_faces(photo)) == across * down


@pytest.mark.parametrize("angle", [60, 120, 135, 150, 210, 225, 315])
@pytest.mark.parametrize("name", ["collins", "hopper"])
def test_a_face_at_any_angle_is_the_right_one_or_is_refused(name, angle, system, portrait):
    image = Image.open(portrait(name))
    with contextlib.suppress(embinv.NoFaceError):
        crops = [embinv.align(np.asarray(one)) for one in (image, image.rotate(angle, Image.BICUBIC, True))]
        assert np.dot(*system.embed(np.stack(crops))) > 0.8


def test_small_faces_beside_a_large_one_are_found(portrait, class_photo):
    selfie = pasted(Image.open(portrait("obama")).resize((2000, 2000)), (4000, 3000), (0, 1000))
    selfie.paste(class_photo(4, 1, side=300), (2300, 700))
    assert len(find_faces(np.asarray(selfie))) == 5


@pytest.mark.parametrize("name", ["Gloria_Allred/Gloria_Allred_0002", "Samira_Makhmalbaf/Samira_Makhmalbaf_0002"])
def test_a_sideways_face_that_the_detector_takes_for_upright_is_turned(name, outside, system):
    photo = embinv.read_photo(zipfile.ZipFile(outside("data/lfw.zip")).read(f"lfw/{name}.jpg"))
    crops = [embinv.align(np.ascontiguousarray(one), pick="centre") for one in (photo, np.rot90(photo))]
    assert np.dot(*system.embed(np.stack(crops))) > 0.8


@pytest.mark.parametrize("kind", ["jpeg", "png"])
def test_a_large_photo_can_be_read_at_a_reduced_size(kind, portrait, monkeypatch):
    image = Image.open(portrait()).resize((1200, 900))
    monkeypatch.setattr("embinv.engine.files._ENOUGH_PIXELS", 100_000)
    small = embinv.read_photo(saved(image, kind))
    assert 100_000 <= small[..., 0].size < 400_000
    assert np.abs(small - np.asarray(image.resize(small.shape[1::-1]), int)).mean() < 4


def masked(image):
    """With a dark cloth over the nose, the mouth and the chin."""
    [face] = find_faces(np.asarray(image))
    corners = np.array([(8, 70), (56, 58), (104, 70), (92, 108), (56, 122), (20, 108)])
    matrix = fit_transform(TEMPLATE, face.landmarks)
    ImageDraw.Draw(image).polygon((corners @ matrix[:, :2].T + matrix[:, 2]).ravel().tolist(), (15, 15, 18))
    return np.asarray(image)


@pytest.mark.parametrize("name", ["collins", "obama", "biden", "obama-2009"])
def test_a_masked_face_stays_upright(name, portrait):
    assert tilt(TEMPLATE, find_faces(masked(Image.open(portrait(name))))[0].landmarks) < 25


def test_a_large_sideways_head_is_found_beside_a_small_upright_one(system, portrait, embeddings):
    scene = pasted(Image.open(portrait("obama")).resize((500, 500)).rotate(90), (900, 500), (0, 0))
    scene.paste(Image.open(portrait("biden")).resize((250, 250)), (600, 100))
    crops = [embinv.align(np.asarray(scene), pick=number) for number in (0, 1)]
    assert (system.embed(np.stack(crops)) @ embeddings.T).argmax(1).tolist() == [1, 3]


@pytest.mark.parametrize(("curve", "level", "wanted"), [(16, 0.380, 100), (18, 0.378, 100), (13, 0.5, 128)])
def test_an_hdr_grey_comes_out_as_the_grey_that_it_stands_for(curve, level, wanted):
    """BT.2408 puts a grey card at 26 nits, which is 38% in PQ and in HLG, and 13% of the white of paper."""
    grey = Image.new("RGB", (64, 64), (round(255 * level),) * 3)
    data = saved(grey, "heif", color_primaries=9, transfer_characteristics=curve, matrix_coefficients=9)
    assert embinv.read_photo(data).mean() == pytest.approx(wanted, abs=3)


def test_the_collected_photos_come_out_right(outside):
    def faces_in(name):
        return find_faces(embinv.read_photo(outside(f"inputs/photos/{name}")))

    assert tilt(TEMPLATE, faces_in("mask-upright.jpg")[0].landmarks) < 20
    assert [round(tilt(TEMPLATE, face.landmarks) / 90) for face in faces_in("sideways-beside-upright.jpg")] == [1, 0]
    red, _, blue = embinv.align(embinv.read_photo(outside("inputs/photos/hdr-pq.heic")))[60:80, 25:85].mean((0, 1))
    assert red > blue + 40 and len(faces_in("group-selfie.jpg")) == 5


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
