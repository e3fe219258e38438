"""`yuface` in a process of its own, which is this file run as a script.

In ours it would hold the interpreter's lock while it works, spin OpenMP threads against other programs,
and lose 18 KB with each call. The process has one thread, is replaced now and then, and ends when we do.
"""

import os
import pickle
import signal
import subprocess
import sys
import weakref

import numpy as np

_CALLS = 2000  # before a process is replaced


class YufaceProcess:
    def __init__(self, lowest_score: float) -> None:
        self._lowest_score = lowest_score
        self._start()

    def _start(self) -> None:
        environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        self._process = subprocess.Popen(
            [sys.executable, __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        )
        self._stop, self._calls = weakref.finalize(self, _end, self._process, os.getpid()), 0

    def __call__(self, image: np.ndarray) -> np.ndarray:
        if self._calls == _CALLS or self._process.poll() is not None:
            self._stop()
            self._start()
        self._calls += 1
        assert self._process.stdin and self._process.stdout
        pickle.dump((image, self._lowest_score), self._process.stdin)
        self._process.stdin.flush()
        scores, boxes, points = pickle.load(self._process.stdout)
        return np.column_stack([boxes, points + 0.5, scores / 100])  # It truncates to whole pixels.


def _end(process: "subprocess.Popen[bytes]", parent: int) -> None:
    if os.getpid() == parent:
        process.kill()
        process.communicate()


def _serve() -> None:
    import yuface

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent.
    try:
        while True:
            image, lowest_score = pickle.load(sys.stdin.buffer)
            bgr = np.stack([image[..., 2], image[..., 1], image[..., 0]], axis=2)
            pickle.dump(yuface.detect(bgr, lowest_score), sys.stdout.buffer)
            sys.stdout.buffer.flush()
    except (EOFError, OSError, pickle.UnpicklingError):  # The parent has gone.
        os._exit(0)


if __name__ == "__main__":
    _serve()
