"""A database often keeps a face's vector in one table and its person in another. This follows one such join."""

import re
from functools import cache

import pandas as pd

from embinv.datasets.columns import names_people
from embinv.datasets.exports.found import Columns, label_text

_ID = re.compile(r"(.*?)[_ ]?(?:uu?)?id", re.I)
_JOINED = 0.9  # the share of rows that must find their partner


@cache
def is_id(heading: str) -> bool:
    return bool(_ID.fullmatch(heading))


def _stem(heading: str) -> str:
    found = _ID.fullmatch(heading)
    return found[1].casefold() if found else ""


def _refers_to(heading: str, table: str, key: str) -> bool:
    """As `face_id` does to the `id` of `asset_face`, or to another `face_id`. Mere numbers fit nearly any table."""
    stem = _stem(heading)
    return bool(stem) and (_stem(key) == stem or (not _stem(key) and stem in table.casefold()))


def people_through_join(columns: Columns, others: dict[str, pd.DataFrame]) -> Columns:
    """The columns of other tables that name each row's person, as `table.column`."""
    joined = {}
    for table, frame in others.items():
        people = [heading for heading in frame if names_people(str(heading))]
        for key in (str(one) for one in frame if people and is_id(str(one)) and frame[one].is_unique):
            places = {label_text(value): place for place, value in enumerate(frame[key])}
            for values in (values for heading, values in columns.items() if _refers_to(heading, table, key)):
                if sum(value in places for value in values) < _JOINED * len(values):
                    continue
                for heading in people:
                    labels = [*map(label_text, frame[heading])]
                    joined[f"{table}.{heading}"] = [labels[places[one]] if one in places else "" for one in values]
    return joined
