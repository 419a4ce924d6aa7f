"""Sending the user notices, through Apprise.

The journal is the outbox: the agent stores how far each recipient has been told. So a notice outlives a restart, and is
sent twice only if the process dies just as it goes.
"""

from __future__ import annotations

from hashlib import blake2b
from urllib.parse import urlsplit

from conation.logic.errors import ConationError, extra
from conation.logic.terms import Atom, Struct, is_literal
from conation.scheduling.handle import Handle
from conation.state.journal import Entry, Recipient
from conation.state.state import State

with extra("notify"):
    import apprise

FIRST_RETRY, LAST_RETRY = 30, 3600
"""The shortest and the longest wait, in seconds, before a notice that could not be sent is tried again."""
MAX_APART = 10
"""More notices than this, waiting at once, go as one."""
_MOST_LINES = 50
_MOST_UNSAVED = 1000
"""After so many entries that need no notice, it saves that it has seen them."""
_WORDS = {
    "asked": ("needs your answer", "Question {question}"),
    "error": ("has had a failure", "Failed"),
    "failed": ("has had a failure", "Failed"),
    "expired": ("has let a goal expire", "Expired"),
    "violated": ("reports a violation", "Violated"),
    "warning": ("has a warning", "Warning"),
}
"""For each kind of entry that is sent, the words of a title and of a line."""


class Notifier:
    """For one URL. Its `page` is a link, and with `details` a notice has its entry in full."""

    def __init__(self, handle: Handle, url: str, page: str | None, details: bool) -> None:
        self.handle, self.state, self.details = handle, handle.runtime.state, details
        self.service = url.partition("://")[0] if "://" in url else "its URL"
        self.sender = apprise.Apprise()
        if not self.sender.add(url):
            example = "mailto://user:password@example.com, or json://host/path for a web hook"
            raise ConationError(f"cannot send notices through {self.service}; give an Apprise URL, such as {example}")
        if len(self.sender) > 1:
            raise ConationError("this has several URLs for notices; give each by itself")
        link = urlsplit(page or "")
        self.page = link._replace(netloc=link.netloc.rpartition("@")[2], query="", fragment="").geturl()
        self.digest = blake2b(url.encode(errors="replace"), digest_size=8).hexdigest()
        self._seen = self._saved = handle.change(lambda runtime: _enrolled(runtime.state, self.digest)).told
        self._waiting: list[Entry] = []
        self._wait = self._retry = 0.0

    def is_due(self) -> bool:
        journal = self.state.journal
        if self._seen < journal.last_id:
            self._waiting += filter(_is_sent, journal.every(first=self._seen + 1))
            self._seen = journal.last_id
        if not self._waiting and self._seen > self._saved + _MOST_UNSAVED:
            return True
        if not self._waiting or self.state.clock.now() < self._retry:
            return False
        self._waiting = [entry for entry in self._waiting if entry.kind != "asked" or _is_open(self.state, entry)]
        return bool(self._waiting)

    def work(self) -> None:
        while self._waiting:
            some = self._waiting[:] if self._waiting[MAX_APART:] else self._waiting[:1]
            if not self._send(some):
                is_news, self._wait = not self._wait, min(max(2 * self._wait, FIRST_RETRY), LAST_RETRY)
                self._retry = self.state.clock.now() + self._wait
                if is_news:
                    sentence = f"Cannot send a notice through {self.service}. It will keep trying."
                    self.handle.change(lambda runtime, said: runtime.state.note("warning", said), sentence)
                return
            del self._waiting[: len(some)]
            self._wait = 0
            self.handle.change(self._told, some[-1].id)
        if self._seen > self._saved + _MOST_UNSAVED:
            self.handle.change(self._told, self._seen)

    def _told(self, _: object, id: int) -> None:
        self._saved = id
        self.state.recipients.update(_enrolled(self.state, self.digest).id, told=id)

    def _send(self, entries: list[Entry]) -> bool:
        headline = f"has {len(entries):,} notices for you" if entries[1:] else _WORDS[entries[0].kind][0]
        latest = entries[-_MOST_LINES:][0].id
        lines = [self._line(entry) for entry in entries if entry.id >= latest or entry.kind == "asked"]
        body = "\n".join([*lines, "", self.page] if self.page else lines)
        title = " ".join(f"{self.state.name} {headline}".split())
        return bool(self.sender.notify(body, title, body_format=apprise.NotifyFormat.TEXT))

    def _line(self, entry: Entry) -> str:
        """Without details it has only names, since the arguments of a goal often become those of a call."""
        said = _WORDS[entry.kind][1].format(**entry.to_dict())
        if self.details or (entry.kind == "asked" and not entry.subjects):
            about = entry.text.removeprefix("Asks: ")
        else:
            words = self.state.words
            names = [words.outline(one) for one in entry.subjects if type(one) in (Atom, Struct) and is_literal(one)]
            about = ", ".join(dict.fromkeys([*map(words, entry.subjects[: entry.kind == "violated"]), *names]))
        return f"{self.state.spell(entry.time)} {said}: {about or 'see the journal'}"


def _is_sent(entry: Entry) -> bool:
    """A warning is sent if it is about something, such as a calendar or a booking."""
    return entry.kind in _WORDS and (entry.kind != "warning" or bool(entry.subjects))


def _is_open(state: State, entry: Entry) -> bool:
    question = state.questions.rows.get(entry.to_dict()["question"])
    return question is not None and question.answer is None


def _enrolled(state: State, digest: str) -> Recipient:
    """A new recipient is told of what happens from now on, or from the oldest question that is still open."""
    if known := state.recipients.find(digest):
        return known
    entries = state.journal.every() if state.questions.has("open") else ()
    asked = (entry.id - 1 for entry in entries if entry.kind == "asked" and _is_open(state, entry))
    return state.recipients.put(Recipient(state.recipients.next_id(), digest, next(asked, state.journal.last_id)))
