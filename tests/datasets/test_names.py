import pytest

from embinv.datasets.names import Names

LISTED = ["set/ann/1.jpg", "set/bob/1.jpg", "Zoë_Lee_0001.JPG", "old/Cy_Young_0002.png", "dee/7.jpg", "7.jpg", "eve/3"]


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("C:\\photos\\Ann\\1.png", 0),
        ("bob/1", 1),
        ("1.jpg", None),
        ("any/zoe\u0308_lee_0001.npy", 2),
        ("new/Cy_Young_0002.jpg", 3),
        ("7.jpg", 5),
        ("fay/3.jpg", None),
    ],
)
def test_an_image_is_found_by_the_longest_end_of_its_name(name, place):
    assert Names(LISTED).find(name) == place
