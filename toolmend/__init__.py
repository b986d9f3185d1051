"""Checks, repairs and re-prompts the tool calls of language models, in your own process."""

from toolmend._checker import Checker
from toolmend._results import Fault, Repair, Result
from toolmend._wrap import wrap

__all__ = ["Checker", "Fault", "Repair", "Result", "wrap"]
