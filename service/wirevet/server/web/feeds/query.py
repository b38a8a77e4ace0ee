"""A view's parameters, and the searching and paging of its list."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from wirevet.server.refusals import RefusedError
from wirevet.server.web.feeds.past import Record
from wirevet.store.browsing import DEFAULT_HISTORY_SECONDS
from wirevet.text.quoting import quote

PAGE_ROWS = 25
FEW = 5
"""The rows of a list that shares a view with others."""
DAY = DEFAULT_HISTORY_SECONDS
_LONGEST_SECONDS = 7 * 24 * 3600
_FORMS = {"page": r"[1-9][0-9]{0,5}", "seconds": r"[1-9][0-9]{1,8}"}
_FORMS["before"] = r"[0-9]{1,12}(\.[0-9]{1,20})?_[0-9]{1,18}"


class Query(NamedTuple):
    name: str = ""
    """Of what the view is about, or its id."""
    source: str = ""
    code: str = ""
    path: str = ""
    q: str = ""
    before: str = ""
    """The time and the id of the last rejected message on the page before."""
    page: int = 1
    seconds: int = 0

    @classmethod
    def of(cls, given: Mapping[str, str]) -> Self:
        """Other parameters are ignored, since an address may come with some of its own."""
        texts = {key: given.get(key, "").encode(errors="replace").decode() for key in cls._fields}
        for key, text in texts.items():
            if "\0" in text or (text and key in _FORMS and not re.fullmatch(_FORMS[key], text)):
                raise RefusedError("INVALID_ARGUMENT", f"{key} cannot be {quote(text)}")
        page, seconds = int(texts.pop("page") or 1), int(texts.pop("seconds") or 0)
        return cls(**texts, page=page, seconds=min(seconds, _LONGEST_SECONDS))

    def finds(self, text: str) -> bool:
        """Whether it holds every word of the search."""
        folded = text.casefold()
        return all(word in folded for word in self.q.casefold().split())

    def paged(self, rows: list[Record], unread: int = 0) -> Record:
        """`unread` rows follow these, on later pages."""
        found = [row for row in rows if self.finds(" ".join(_texts(row)))] if self.q else rows
        total = len(found) + unread
        pages = max(-(-total // PAGE_ROWS), 1)
        page = min(self.page, pages)
        shown = found[(page - 1) * PAGE_ROWS : page * PAGE_ROWS]
        return {"rows": shown, "total": total, "page": page, "pages": pages}


def _texts(value: object) -> Iterable[str]:
    if isinstance(value, str):
        return [value]
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return (text for each in parts for text in _texts(each))
