"""One line of the table of figures."""

from dataclasses import dataclass


@dataclass
class Row:
    name: str
    amounts: dict[str, float]
    # In floors; None where only memory has one.
    target: float | None
    megabytes: float | None = None
    most_megabytes: float | None = None
    unit: str = "s"

    def is_met(self) -> bool:
        fits = self.megabytes is None or self.most_megabytes is None or self.megabytes < self.most_megabytes
        return fits and (self.target is None or self.amounts["ciorch"] / self.amounts["floor"] <= self.target)

    def __str__(self) -> str:
        floor = self.amounts["floor"]
        act = f"{self.amounts['act'] / floor:.1f}" if "act" in self.amounts else ""
        memory = "" if self.megabytes is None else f"{self.megabytes:.0f} MB"
        target = ("" if self.target is None else f"{self.target:.3g}") + ("" if self.is_met() else " (missed)")
        ratio = self.amounts["ciorch"] / floor
        return f"| {self.name} | {floor:.3f} {self.unit} | {act} | {ratio:.3g} | {target} | {memory} |"
