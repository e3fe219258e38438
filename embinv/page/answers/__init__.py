"""What the page can ask. Answering needs only NumPy, pydantic and the engine, so a browser can do it too."""

from embinv.page.answers.compare import Asking, Ladder
from embinv.page.answers.explore import Frames
from embinv.page.answers.faces import Embed
from embinv.page.answers.live import Live
from embinv.page.answers.match import Match
from embinv.page.answers.question import Question

QUESTIONS: dict[str, type[Question]] = {
    "embed": Embed,
    "frames": Frames,
    "match": Match,
    "ladder": Ladder,
    "asking": Asking,
    "live": Live,
}
