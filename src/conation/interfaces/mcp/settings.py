"""Which servers stand behind the gate: those of an `mcpServers` file, and those of `--upstream`."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, ValidationError, field_validator, model_validator

from conation import ConationError
from conation.interfaces.terminal import existing

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_EDITORS = re.compile(r"\$\{((?!env:)\w+:(?!-)[^}]*|workspaceFolder\w*|userHome)\}")
"""The variables that only an editor can fill in."""
_LARGEST = 1_000_000


class Settings(BaseModel):
    """One server's entry. Keys that only some client knows are passed over."""

    model_config = ConfigDict(coerce_numbers_to_str=True)
    name: str = ""
    type: Literal["stdio", "http", "streamable-http", "streamableHttp"] | None = None
    command: str | None = None
    args: list[str] = []
    envFile: str | None = None
    env: dict[str, str] = Field(default={}, repr=False)
    cwd: str | None = None
    url: str | None = Field(default=None, repr=False)
    headers: dict[str, str] = Field(default={}, repr=False)
    trusted: StrictBool = False
    """Whether its word that a tool only reads, or is safe to repeat, is to be taken."""

    @field_validator("env", mode="before")
    @classmethod
    def _spell_truths(cls, env: Any) -> Any:
        if not isinstance(env, dict):
            return env
        return {name: json.dumps(value) if isinstance(value, bool) else value for name, value in env.items()}

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either a `command` or a `url`")
        if self.envFile:
            raise ValueError("the gate does not read an `envFile`; give its values under `env`")
        if self.command and " " in self.command and not shutil.which(self.command):
            raise ValueError(
                f"there is no program `{self.command}`; give only its name as `command`, and the rest as `args`"
            )
        return self


def servers_of(file: Path | None, commands: Sequence[str]) -> list[Settings]:
    """A lone `--upstream` has this process's environment, which the client has meant for it. No other server does."""
    found = [] if file is None else _in_file(existing(file))
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("CONATION_")}
    for number, command in enumerate(commands, 1):
        try:
            program, *args = shlex.split(command, posix=os.name != "nt")
        except ValueError as error:
            raise ConationError(f"cannot start the upstream server `{command}`: {error}") from None
        is_alone = file is None and len(commands) == 1
        name = command if is_alone else f"upstream{number}"
        found.append(Settings(name=name, command=program, args=args, env=inherited if is_alone else {}))
    return found


def _in_file(file: Path) -> list[Settings]:
    if file.stat().st_size > _LARGEST:
        raise ConationError(f"{file} has over {_LARGEST:,} bytes")
    try:
        data = json.loads(file.read_bytes(), object_pairs_hook=_unique)
    except json.JSONDecodeError as error:
        raise ConationError(f"{file}:{error.lineno}:{error.colno}: this is not JSON: {_cause(error)}") from None
    except (ValueError, RecursionError) as error:
        raise ConationError(f"{file} cannot be read: {error}") from None
    entries = data.get("mcpServers", data.get("servers")) if isinstance(data, dict) else None
    if not (isinstance(entries, dict) and entries):
        raise ConationError(f'{file} must hold {{"mcpServers": {{"NAME": {{"command": ...}}}}}}')
    found = []
    for name, entry in entries.items():
        try:
            if not (isinstance(entry, dict) and entry.get("disabled") is True):
                found.append(Settings.model_validate(_expanded(entry)).model_copy(update={"name": name}))
        except ValidationError as error:
            (first, *_) = error.errors()
            raise ConationError(f"{file}: {'.'.join(map(str, (name, *first['loc'])))}: {first['msg']}") from None
        except KeyError as error:
            raise ConationError(f"{file}: {name} needs the environment variable {error.args[0]}") from None
        except ConationError as error:
            raise ConationError(f"{file}: {name}: {error}") from None
    for one in (one for one in found if "--servers" in one.args and file.name in (Path(arg).name for arg in one.args)):
        raise ConationError(
            f"{file}: {one.name} is this gate itself; keep the servers behind it in a file of their own"
        )
    return found


def _cause(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if rest.startswith(("//", "/*")):
        return "take out this comment"
    return "take out the comma before this bracket" if before[-1:] == "," and rest[:1] in "]}" else error.msg


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"it gives `{next(key for key in found if keys.count(key) > 1)}` twice")
    return found


def _expanded(value: Any) -> Any:
    """A value with each `${NAME}` or `${NAME:-default}` filled in from this process's environment."""
    if isinstance(value, str):
        if unknown := _EDITORS.search(value):
            raise ConationError(
                f"only an editor can fill in {unknown[0]}; write the value, or ${{NAME}} of the environment"
            )
        return _VARIABLE.sub(lambda one: os.environ[one[1]] if one[2] is None else os.getenv(one[1]) or one[2], value)
    if isinstance(value, dict):
        return {key: _expanded(one) for key, one in value.items()}
    return list(map(_expanded, value)) if isinstance(value, list) else value
