"""Cows on a Mesa grid. They all want to graze, and the social ones keep out of the reserve."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from conation import MesaAgent, action

# isort: split
import mesa
from mesa.discrete_space import CellAgent, OrthogonalMooreGrid

COW = """
    desire eat when day(_) & grass.
    obligation ~eat when reserve.
    desire roam when day(_) & (reserve | not grass).
    +!eat <- graze.
    +!roam <- wander.
"""


class Cow(MesaAgent, CellAgent):  # type: ignore[misc]
    def __init__(self, model: Pasture, character: str) -> None:
        super().__init__(model, COW, character=character)
        self.cell: Any = model.grid.all_cells.select_random_cell()
        self.character, self.meals, self.trespasses = character, 0, 0

    def percepts(self) -> Iterator[str]:
        yield f"day({self.model.steps})"
        yield from ["grass"] * (self.model.grown[self.cell] <= self.model.steps)
        yield from ["reserve"] * (self.cell.coordinate[0] < 3)

    @action
    def graze(self) -> None:
        self.model.grown[self.cell] = self.model.steps + 8
        self.meals += 1
        self.trespasses += self.cell.coordinate[0] < 3

    @action
    def wander(self) -> None:
        self.cell = self.cell.neighborhood.select_random_cell()


class Pasture(mesa.Model):  # type: ignore[misc]
    def __init__(self, seed: int = 0) -> None:
        super().__init__(rng=seed)
        self.grid: Any = OrthogonalMooreGrid((10, 10), torus=True, random=self.random)
        self.grown = dict.fromkeys(self.grid.all_cells, 0)
        """The step at which each cell has grass again."""
        for character in ("social", "selfish") * 10:
            Cow(self, character)
        self.data = mesa.DataCollector(agent_reporters={name: name for name in ("character", "meals", "trespasses")})

    def step(self) -> None:
        self.agents.shuffle_do("step")
        self.data.collect(self)


def main() -> None:
    pasture = Pasture()
    for _ in range(30):
        pasture.step()
    print(pasture.data.get_agent_vars_dataframe().loc[30].groupby("character").sum())
