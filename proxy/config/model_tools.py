"""Makes a tool of a Pydantic model, named as `module:Class`."""

import importlib
import re
import sys
from pathlib import Path

from pydantic import BaseModel

from tool_registry.errors import InvalidDocument
from tool_registry.model_tool import ModelTool, tool_of_class

_MODEL = re.compile(r"[\w.]+:\w+")


def names_a_model(source: Path) -> bool:
    return bool(_MODEL.fullmatch(str(source))) and not source.exists()


def tool_of_model(source: str, name: str | None = None) -> ModelTool:
    module, _, class_name = source.partition(":")
    sys.path.insert(0, str(Path.cwd()))
    try:
        model = getattr(importlib.import_module(module.removesuffix(".py")), class_name)
        if not (isinstance(model, type) and issubclass(model, BaseModel)):
            raise TypeError("not a Pydantic model")
        return tool_of_class(model, {"name": name or class_name})
    except InvalidDocument as error:
        raise error.inside(source) from error
    except ImportError as error:
        raise InvalidDocument([(source, _not_importable(error))]) from error
    except (Exception, SystemExit) as error:  # importing runs the user's code, which may raise anything
        raise InvalidDocument([(source, f"{type(error).__name__}: {error}")]) from error
    finally:
        sys.path.pop(0)


def _not_importable(error: ImportError) -> str:
    return (
        f"{type(error).__name__}: {error}. toolmend imports it from the current folder, in toolmend's own environment "
        f"({sys.prefix}) and not in your project's. Add what it needs there (`uv tool install --with`, `pipx inject`), "
        "or save the model's `model_json_schema()` as the `parameters` of a tool file."
    )
