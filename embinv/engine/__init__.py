"""What differs between a computer and a browser. All other code runs unchanged on both, and reaches them through this.

Network(path)                     an ONNX model, with `inputs`, `outputs`, `overridable` and `run`
product(a, b)                     a @ b, for large matrices
from_uri(uri, max_pixels)         a picture from the page, as uint8 (height, width, 3)
to_uri(picture, kind)             and back
sample(picture, matrix, side)     a square, read bilinearly at the places that the 2x3 matrix gives for its pixels
shrink(picture, width, height)    each new pixel is the mean of those that it covers
threads(), parallel(f, items)     work on all cores
one_thread_for_products()         a block in which the products leave the cores to those threads
clock()                           the seconds that this thread has worked
within(seconds, work)             work that is given up after a time
SEARCH_SHARE                      the share of a search's budget that the page can wait for
"""

import sys

if sys.platform == "emscripten":
    from embinv.engine import browser as _form
else:
    from embinv.engine import computer as _form

Network = _form.Network
product = _form.product
from_uri = _form.from_uri
to_uri = _form.to_uri
sample = _form.sample
shrink = _form.shrink
threads = _form.threads
parallel = _form.parallel
one_thread_for_products = _form.one_thread_for_products
clock = _form.clock
within = _form.within
SEARCH_SHARE = _form.SEARCH_SHARE
