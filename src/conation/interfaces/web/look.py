"""What the user is looking at, as the link says."""

from __future__ import annotations

from datetime import date
from typing import Annotated, Literal
from urllib.parse import urlencode

from pydantic import BaseModel, Field

Day = Annotated[date, Field(ge=date(1971, 1, 1), le=date(5000, 1, 1))]
SCREENFUL = 20


class Look(BaseModel):
    token: str = ""
    agent: str = ""
    view: Literal["now", "new", "calendar", "resources", "done", "calls", "journal", "rules", "facts"] = "now"
    more: int = Field(default=1, ge=1, le=50)
    """How many screenfuls of each list."""
    find: str = ""
    kind: str = ""
    day: Day | None = None
    conversation: str = ""
    before: str = Field(default="", pattern="^([0-9a-f]{26})?$")
    """The place in the past from which a list goes on."""

    @property
    def most(self) -> int:
        return self.more * SCREENFUL

    def has(self, *texts: object) -> bool:
        """Whether some texts have every word that is looked for."""
        whole = " ".join(map(str, texts)).casefold() if self.find else ""
        return all(word in whole for word in self.find.casefold().split())

    def link(self, **changes: object) -> str:
        """Return the link to this view with some changes. That to another view starts afresh."""
        kept = self.model_dump(exclude_defaults=True, include={"token", "agent"} if "view" in changes else None)
        return "/?" + urlencode({name: value for name, value in (kept | changes).items() if value}, errors="replace")
