"""Folders of images in and out."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from cli_support import GAPS, TRUTH, assert_fills, refusal, report, run
from PIL import Image, ImageOps

GREY = np.round((TRUTH - 16) * 31).astype("u1")
COLOUR = np.stack([GREY, 255 - GREY, GREY // 2], axis=-1)
SEEN = np.where(GAPS, 0, 255).astype("u1")


def save(folder, images, extension="png", **options):
    Path(folder).mkdir(parents=True)
    for j, image in enumerate(images):
        Image.fromarray(image).save(f"{folder}/{j}.{extension}", **options)
    return folder


def load(folder, extension="png"):
    return np.array([Image.open(f"{folder}/{j}.{extension}") for j in range(24)], float)


@pytest.mark.parametrize(
    ("images", "extension"),
    [
        (GREY, "pgm"),
        (GREY, "png"),
        (COLOUR, "ppm"),
        (COLOUR, "png"),
        (GREY * np.uint16(251), "png"),
        (GREY * np.int32(251), "pgm"),
    ],
)
def test_masked_images(images, extension):
    marred = images.copy()
    marred[GAPS] = 0
    run("fill", save("in", marred, extension), "out", "--mask", save("masks", ~GAPS))
    assert_fills(load("out", extension), images.astype(float))
    assert "gamma" not in Image.open(f"out/0.{extension}").info


@pytest.mark.parametrize("images", [GREY[..., None], COLOUR])
def test_transparency(images):
    run("fill", save("in", np.concatenate([images, SEEN[..., None]], axis=-1)), "out")
    assert_fills(load("out"), images.squeeze().astype(float))


def test_a_colour_key_marks_gaps():
    run("fill", save("in", np.where(GAPS, 255, GREY).astype("u1"), transparency=255), "out")
    assert_fills(load("out"), GREY.astype(float))


def test_jpeg_comes_out_as_png():
    run("fill", save("in", GREY, "jpg", quality=98), "out", "--mask", save("masks", SEEN))
    assert np.abs(load("out") - load("in", "jpg"))[~GAPS].max() <= 1  # decoders round differently
    assert np.abs(load("out") - GREY)[GAPS].mean() < 4


def as_read(path):
    """The command's reading of an image without gaps."""
    Path("in").mkdir()
    for j in range(2):
        Path("in", f"{j}{Path(path).suffix}").write_bytes(Path(path).read_bytes())
    run("fill", "in", "out")
    return np.array(Image.open(min(Path("out").iterdir())), float)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_kinds_of_jpeg(mode, progressive):
    inks = np.dstack([COLOUR[0], GREY[5] // 2])
    picture = Image.frombytes("CMYK", (12, 10), inks.tobytes()).convert(mode)
    picture.save("a.jpg", progressive=progressive)
    expected = Image.open("a.jpg").convert("L" if mode == "L" else "RGB")
    assert np.abs(as_read("a.jpg") - np.array(expected)).max() <= 1


@pytest.mark.parametrize("orientation", range(1, 10))
@pytest.mark.parametrize(("path", "order"), [("a.jpg", "<"), ("a.jpg", ">"), ("a.png", ">")])
def test_images_are_read_upright(path, order, orientation):
    exif = Image.Exif()
    exif.endian = order
    exif[0x0112] = orientation
    Image.fromarray(COLOUR[0]).save(path, exif=exif)
    assert np.abs(as_read(path) - np.array(ImageOps.exif_transpose(Image.open(path)))).max() <= 1


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("kind", [b"P2", b"P5"])
def test_line_ends_in_a_pgm(kind, end):
    samples = GREY[0].tobytes() if kind == b"P5" else end.join(b"%d" % value for value in GREY[0].flat)
    Path("a.pgm").write_bytes(end.join([kind, b"# a comment", b"12 10", b"255", samples, b""]))
    np.testing.assert_array_equal(as_read("a.pgm"), GREY[0])


def test_images_that_are_not_read_are_named():
    Image.fromarray(GREY[0]).save(f"{save('in', GREY, 'pgm')}/24.jfif")
    assert "24.jfif is passed over" in run("info", "in").stderr
    Path("in/0.pgm").write_bytes(Path("in/0.pgm").read_bytes() * 2)
    assert "0.pgm runs on past its 12 x 10 pixels" in refusal("info", "in")


@pytest.mark.parametrize("restarts", [0, 1])
def test_a_jpeg_with_a_part_missing_is_named(restarts):
    Image.fromarray(np.tile(GREY[0], (8, 8))).save("a.jpg", quality=95, restart_marker_rows=restarts)
    content = Path("a.jpg").read_bytes()
    Path("a.jpg").write_bytes(content[: len(content) // 2] + content[-2:])
    assert "a.jpg: Corrupt JPEG data" in refusal("info", "a.jpg")


def test_one_image_with_a_saved_basis():
    run("basis", save("in", GREY), "b.gkl", "--modes", 3)
    save("masks", SEEN)
    run("fill", "in/3.png", "one.png", "--basis", "b.gkl", "--mask", "masks/3.png")
    assert np.abs(np.array(Image.open("one.png"), float) - GREY[3]).max() <= 3
    assert "3 variables or colours" in refusal("fill", save("colour", COLOUR), "out", "--basis", "b.gkl")


def test_eigenimages():
    run("basis", save("in", GREY), "modes/", "--modes", 2)
    assert sorted(p.name for p in Path("modes").iterdir()) == ["mean.png", "mode_001.png", "mode_002.png"]
    assert np.abs(np.array(Image.open("modes/mean.png")) - GREY.mean(axis=0)).max() <= 0.501
    first = np.linalg.svd((GREY - GREY.mean(axis=0)).reshape(24, -1))[2][0]
    assert abs(np.corrcoef(np.ravel(Image.open("modes/mode_001.png")), first)[0, 1]) > 0.999


@pytest.mark.parametrize("extension", ["pgm", "png", "jpg"])
def test_a_truncated_image_is_named(extension):
    path = Path(save("in", GREY, extension), f"7.{extension}")
    path.write_bytes(path.read_bytes()[:-20])
    assert str(path) in refusal("fill", "in", "out")


def test_a_damaged_png_is_named():
    path = Path(save("in", GREY, compress_level=0), "7.png")
    content = bytearray(path.read_bytes())
    content[-30] ^= 1
    path.write_bytes(content)
    assert "7.png" in refusal("fill", "in", "out")


def test_a_huge_declared_image_is_refused():
    content = bytearray(Path(save("in", GREY[:1]), "0.png").read_bytes())
    content[16:24] = struct.pack(">II", 90000, 80000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    Path("in/0.png").write_bytes(content)
    assert "90000 x 80000" in refusal("info", "in")


def test_mismatches():
    save("in", GREY)
    assert "no mask for 23.png" in refusal("fill", "in", "out", "--mask", save("masks", SEEN[:23]))
    assert "is an input" in refusal("fill", "in", "in/")
    assert "is an input" in refusal("fill", "in", "masks", "--mask", "masks")
    assert "is an input" in refusal("fill", "in", "out", "--plot", "in/3.png")
    assert "name a folder" in refusal("fill", "in", "out.png")
    Image.fromarray(GREY[0, 1:]).save("in/24.png")
    assert "24.png is 12 x 9" in refusal("fill", "in", "out")


def test_enrolling_and_recognizing():
    rng = np.random.default_rng(1)
    features = rng.normal(size=(6, 16, 16))
    for name in "ann", "bob", "cy", "dee":
        face = 128 + np.tensordot(10 * rng.normal(size=6), features, 1)
        pictures = np.clip(face + rng.normal(size=(5, 16, 16)), 0, 255).astype("u1")
        save(f"{'later' if name == 'dee' else 'people'}/{name}", pictures[:4])
        Image.fromarray(pictures[4]).save(f"{name}.png")
    Image.fromarray(np.arange(256).reshape(16, 16) < 150).save("mask.png")
    Image.new("L", (16, 16)).save("black.png")

    def nearest(*arguments):
        return [probe["labels"][0] for probe in report("recognize", "g.gkl", *arguments)["probes"]]

    assert report("enroll", "people", "g.gkl")["labels"] == 3
    assert (
        nearest("bob.png", "ann.png") == nearest("bob.png", "ann.png", "--mask", "mask.png") == ["bob", "ann"]
    )
    assert report("recognize", "g.gkl", "black.png")["probes"][0]["verdict"] == "outside"
    assert "no pixel" in refusal("recognize", "g.gkl", "bob.png", "--mask", "black.png")
    assert "the basis is for 16 x 16" in refusal("recognize", "g.gkl", save("small", GREY[:1]))
    assert "sub-folder" in refusal("enroll", "small", "h.gkl")
    assert report("enroll", "later", "g.gkl", "--add")["enrolled"] == 16
    assert nearest("dee.png") == ["dee"]
    run("enroll", "g.gkl", "--remove", "bob")
    assert nearest("bob.png") != ["bob"]
    assert report("info", "g.gkl")["labels"] == 3


def test_real_faces(shared):
    for person in range(1, 31):
        Path(f"people/s{person}").mkdir(parents=True)
        for picture in range(1, 6):
            Path(f"people/s{person}/{picture}.pgm").symlink_to(shared / f"orl/s{person}/{picture}.pgm")
    run("enroll", "people", "g.gkl")
    friends, strangers = [], []
    for probe in report("recognize", "g.gkl", shared / "orl")["probes"]:
        path, known = Path(probe["image"]), probe["verdict"] == "known"
        if int(path.parent.name[1:]) > 30:
            strangers.append(not known)
        elif int(path.stem) > 5:
            friends.append(known and probe["labels"] == [path.parent.name])
    assert np.mean(friends) >= 0.7 and np.mean(strangers) >= 0.8
