"""Why an expression has no value. No message holds a value, as it might be an argument's."""


class FieldAbsent(Exception):
    """The expression reads an argument that the call does not have, and that may be passed over."""

    def __init__(self, variable: str | None) -> None:
        super().__init__()
        self.variable = variable
        """Where the path to the field starts: `args`, or a loop's variable."""


class EvaluationFailed(Exception):
    pass


class FailedOnThisData(EvaluationFailed):
    """A failure that says nothing against the expression itself, such as a key that a table lacks."""


class FieldNeeded(FailedOnThisData):
    """The expression reads an argument or a caller that is not there, and can't do without it."""


class NullUsed(FailedOnThisData):
    """A null stands where a value is needed."""


def wrong_operands(message: str, *operands: object) -> EvaluationFailed:
    if any(operand is None for operand in operands):
        return NullUsed(message)
    return EvaluationFailed(message)
