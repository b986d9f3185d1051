"""Prints what the toolmend of this interpreter offers, one thing a line. The release and today's code both run it."""

import os
import re

import typer.main

from proxy.cli.main import app
from proxy.config.loading import Configuration
from proxy.config.settings import Settings, variables
from proxy.server.app import Worker


def choices_of(option):
    """The help spells them as `a|b|c`."""
    spelt = option.metavar or ""
    return spelt.split("|") if "|" in spelt else []


def of_command(command, name):
    yield f"command {name}"
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    for position in range(len(arguments)):
        yield f"argument {name} {position + 1}"
    for option in command.params:
        if option not in arguments:
            yield from of_option(option, name)
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from of_command(subcommand, f"{name} {word}")


def of_option(option, command):
    for flag in (*option.opts, *option.secondary_opts):
        yield f"flag {command} {flag}"
        for choice in choices_of(option):
            yield f"choice {command} {flag} {choice}"
    names = [option.envvar] if isinstance(option.envvar, str) else option.envvar
    for name in names or ():
        yield f"variable {command} {name}"


def of_settings():
    for field in Settings.model_fields:
        name = f"TOOLMEND_{field.upper()}"
        os.environ[name] = "1"
        if field in variables():
            yield f"variable toolmend serve {name}"
        del os.environ[name]


def of_routes():
    # The database is not opened before the worker starts.
    api = Worker(Configuration(Settings(upstream="http://127.0.0.1:9"), {}))._api
    for path, operations in api.openapi()["paths"].items():
        for method, operation in operations.items():
            yield route(method, path)
            for parameter in operation.get("parameters", ()):
                if parameter["in"] != "path":
                    yield f"{route(method, path)} {parameter['in']} {parameter['name']}"
    # Pages are not in the OpenAPI document.
    for page in api.routes:
        for method in getattr(page, "methods", None) or ():
            yield route(method, page.path)


def route(method, path):
    return f"route {method.upper()} {re.sub('{.*?}', '{}', path)}"


if __name__ == "__main__":
    print(*of_command(typer.main.get_command(app), "toolmend"), *of_settings(), *of_routes(), sep="\n")
