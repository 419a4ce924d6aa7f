"""The reports of `conation extensions`."""

from __future__ import annotations

import json
from itertools import islice

from conation import Character, ConationError, Extension, Program, Theory
from conation.interfaces.terminal import WrongCall

_COLOURS = ("#8dd3c7", "#ffffb3", "#bebada", "#fb8072", "#80b1d3", "#fdb462", "#b3de69", "#fccde5", "#d9d9d9")


class Report:
    def __init__(self, program: Program, wishful: bool, limit: int) -> None:
        self.theory = Theory(program)
        self.wishful, self.limit = wishful, limit

    def _extensions(self, character: Character) -> tuple[list[Extension], str]:
        """As many as the limit allows; and if there are more, a sentence that names a rule behind that."""
        *found, last = islice(self.theory.extensions(character, wishful=self.wishful), self.limit + 1)
        if len(found) < self.limit:
            return [*found, last], ""
        rule = next(rule for term, rule in last.trace.items() if term not in found[0].literals)
        return found, f"There are more extensions than the limit of {self.limit:,}, from ties such as that of `{rule}`."

    def of(self, written: str | None, as_json: bool) -> str:
        try:
            character = self.theory.character if written is None else Character(written)
        except ConationError as error:
            raise WrongCall(str(error)) from None
        found, more = self._extensions(character)
        if as_json:
            described = [extension.to_dict() for extension in found]
            return json.dumps({"character": str(character), "extensions": described, "more": more or None}, indent=2)
        lines = [f"Character {character}: {'the first ' * bool(more)}{len(found)} extension{'s' * (len(found) > 1)}"]
        for extension in found:
            lines += ["", str(extension), f"  goals: {', '.join(extension.to_dict()['goals']) or 'none'}"]
            lines += [f"  {term} comes from `{rule}`" for term, rule in extension.trace.items()]
            lines += [f"  `{c.loser.text}` loses (type {c.type}): {c}" for c in extension.conflicts]
        return "\n".join([*lines, "", more] if more else lines)

    def _outcomes(self, characters: list[Character]) -> dict[tuple[str, ...], list[Character]]:
        """The characters, by the sets of goals among which they choose."""
        groups: dict[tuple[str, ...], list[Character]] = {}
        for character in characters:
            found, more = self._extensions(character)
            goals = {"{" + ", ".join(extension.to_dict()["goals"]) + "}" for extension in found}
            groups.setdefault((*sorted(goals), *["..."] * bool(more)), []).append(character)
        return groups

    def table(self, as_json: bool) -> str:
        groups = self._outcomes(sorted(Character.all(), key=lambda character: not character.is_realistic))
        if as_json:
            rows = [{"goals": goals, "characters": list(map(str, group))} for goals, group in groups.items()]
            return json.dumps(rows, indent=2)
        lines = []
        for goals, group in groups.items():
            realistic = [str(character) for character in group if character.is_realistic]
            named = [name for name in realistic if name.isalpha()]
            counts = [(len(realistic) - len(named), "other realistic"), (len(group) - len(realistic), "unrealistic")]
            lines += [" or ".join(goals), "    " + ", ".join(named + [f"{n} {kind}" for n, kind in counts if n])]
        return "\n".join(lines)

    def lattice(self, every: bool) -> str:
        characters = [character for character in Character.all() if every or character.is_realistic]
        lines = ["digraph characters {", "  rankdir=BT;", '  node [shape=box, style="filled,rounded"];']
        for number, (goals, group) in enumerate(self._outcomes(characters).items()):
            colour = f'fillcolor="{_COLOURS[number % len(_COLOURS)]}"'
            label = json.dumps("\n".join(goals), ensure_ascii=False)
            lines.append(f"  outcome{number} [label={label}, shape=note, style=filled, {colour}];")
            lines += [f'  "{character}" [{colour}];' for character in group]
        lines += [
            f'  "{a}" -> "{b}";' for a in characters for b in characters if a < b and len(b.order) == len(a.order) + 1
        ]
        return "\n".join([*lines, "}"])
