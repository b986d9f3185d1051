"""What can go wrong in the registry."""

from collections.abc import Iterable

from pydantic import ValidationError

from tool_registry.values import Path


class RegistryError(Exception):
    pass


class InvalidDocument(RegistryError):
    """`problems` holds pairs of a dotted place and what is wrong there."""

    def __init__(self, problems: Iterable[tuple[Path | str, str]]) -> None:
        self.problems = [(at if isinstance(at, str) else ".".join(map(str, at)), why) for at, why in problems]
        super().__init__("; ".join(f"{at}: {why}" if at else why for at, why in self.problems))

    @classmethod
    def from_pydantic(cls, error: ValidationError) -> "InvalidDocument":
        reasons = {"extra_forbidden": "unknown option", "missing": "is required", "model_type": "expected an object"}
        return cls(
            (problem["loc"], reasons.get(problem["type"]) or problem["msg"].removeprefix("Value error, "))
            for problem in error.errors()
        )

    def inside(self, source: str) -> "InvalidDocument":
        return InvalidDocument((f"{source}: {at}" if at else source, why) for at, why in self.problems)


class Forbidden(RegistryError):
    pass


class NotFound(RegistryError):
    pass


class DeclaredInFile(RegistryError):
    pass


class StaleVersion(RegistryError):
    pass


class DatabaseUnavailable(RegistryError):
    pass
