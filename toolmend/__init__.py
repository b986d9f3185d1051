"""Checks, repairs and re-prompts the tool calls of language models, in your own process."""

from toolmend._checker import Checker
from toolmend._guards import Approval
from toolmend._results import Fault, Repair, Result
from toolmend._wrap import wrap

__all__ = ["Approval", "Checker", "Fault", "Repair", "Result", "wrap"]
