"""One call of the product, with what the oracle needs to know about it."""

from dataclasses import dataclass
from typing import Any

from truth.priors import Prior


@dataclass(frozen=True)
class Problem:
    kind: str  # its row in the report
    function: str
    call: dict[str, Any]
    priors: tuple[Prior, ...] = ()
    table: dict[str, list[Any]] | None = None

    @property
    def mass(self) -> float:
        return self.call.get("interval", 0.95)

    def __str__(self) -> str:
        data = [f"pd.DataFrame({self.table})"] if self.table else []
        given = [f"{key}={value!r}" for key, value in self.call.items()]
        return f"bc.{self.function}({', '.join(data + given)})"
