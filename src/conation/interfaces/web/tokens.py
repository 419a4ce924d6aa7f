"""The token in the page's link. It is kept in a file that only its user can read, so that the link lasts."""

from __future__ import annotations

import os
import secrets
from hashlib import blake2b
from pathlib import Path

from platformdirs import user_state_path

from conation import ConationError
from conation.api.addresses import is_url

_BYTES = 24


def file_for(store: str | None, agent: str | None, program: Path | None) -> Path:
    """Return where a page's token is: beside its store's file, or else with the user's other state."""
    if store is not None and not is_url(store):
        return Path(f"{store}-token{'' if agent is None else '-' + _digest(agent)}")
    return user_state_path("conation") / f"token-{_digest(f'{store or (program and program.resolve())} {agent}')}"


def _digest(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def token(file: Path, renew: bool) -> str:
    """Return the one in a file, after writing a new one if it has none or is to be renewed."""
    try:
        if not renew and file.exists() and len(kept := file.read_text(encoding="ascii").strip()) >= _BYTES:
            return kept
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        with open(file, "x", encoding="ascii", opener=lambda path, flags: os.open(path, flags, 0o600)) as out:
            out.write(new := secrets.token_urlsafe(_BYTES))
    except (OSError, UnicodeError) as error:
        raise ConationError(f"cannot keep the page's token in {file}: {getattr(error, 'strerror', error)}") from None
    return new
