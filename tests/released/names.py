"""The public names: of Python, TypeScript, the commands and the built-in contracts."""

import dis
import inspect
import re
import subprocess
import sys
from importlib import import_module

from support import ROOT, run, run_json

# Users are handed these, and never make one.
_NOT_CONSTRUCTED = {"AsyncStream", "Contract", "Service", "Stream", "Vet"}
_PROTOCOLS = {f"__{name}__" for name in ("aenter", "aexit", "bool", "enter", "exit", "iter", "len")}


def _exports():
    for module in map(import_module, ("wirevet", "wirevet.testing", "wirevet_client")):
        for name in module.__all__:
            yield f"{module.__name__}.{name}", getattr(module, name)


def _members(cls):
    """Its own attributes, including those that only an instance has."""
    found = set()
    for base in cls.__mro__:
        if base.__module__.startswith("wirevet"):
            found |= {*vars(base), *inspect.get_annotations(base)}
            if inspect.isfunction(init := vars(base).get("__init__")):
                found |= _assigned(init)
    return {name for name in found if not name.startswith("_") or name in _PROTOCOLS}


def _assigned(function):
    return {each.argval for each in dis.get_instructions(function) if each.opname == "STORE_ATTR"}


def python_names():
    exports = dict(_exports())
    for name, value in exports.items():
        yield name
        if inspect.isclass(value):
            yield from (f"{name}.{member}" for member in _members(value))
            for base in value.__mro__[1:-1]:
                if base.__module__ == "builtins" or base in exports.values():
                    yield f"{name} is a {base.__name__}"
    command = [sys.executable, "-m", "pytest", "--fixtures", "-q", "-p", "no:cacheprovider"]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for fixture in re.findall(r"^(\S.*) -- .*wirevet/", listing, re.MULTILINE):
        yield f"fixture {fixture}"


def signatures():
    """By callable: whether it is awaited, the order of its parameters, and their defaults."""
    callables = {}
    for name, value in _exports():
        if not inspect.isclass(value):
            callables[name] = value
            continue
        if value.__name__ not in _NOT_CONSTRUCTED and inspect.isfunction(value.__init__):
            callables[name] = value
        if issubclass(value, tuple):
            callables[name] = value
        for member in _members(value) - _PROTOCOLS:
            if inspect.isroutine(method := getattr(value, member, None)):
                callables[f"{name}.{member}"] = method
    return {name: _signature(each) for name, each in sorted(callables.items())}


def _signature(function):
    described = {"async": inspect.iscoroutinefunction(function), "positional": [], "keywords": {}}
    for name, each in inspect.signature(function).parameters.items():
        if name == "self":
            continue
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            described["keywords"]["*" if each.kind is each.VAR_POSITIONAL else "**"] = "optional"
            continue
        if each.kind is not each.KEYWORD_ONLY:
            described["positional"].append(name)
        is_literal = each.default is None or type(each.default) in (bool, int, float, str, bytes)
        default = repr(each.default) if is_literal else "optional"
        described["keywords"][name] = "required" if each.default is each.empty else default
    return described


def broken_calls(then, now):
    """How a call that fitted the signature `then` could fail, or differ, under `now`."""
    if then["async"] != now["async"]:
        yield "changed between async and not"
    if now["positional"][: len(then["positional"])] != then["positional"]:
        yield f"took {then['positional']} by position, and takes {now['positional']}"
    for name in then["keywords"].keys() - now["keywords"].keys():
        yield f"lost {name}"
    for name, default in now["keywords"].items():
        earlier = then["keywords"].get(name)
        if earlier is None and default == "required":
            yield f"newly requires {name}"
        elif earlier not in (None, "required", default):
            yield f"{name} was {earlier}, and is {default}"


def typescript_exports():
    """Their members are held by typescript.ts, which scripts/check_typescript.sh compiles."""
    source = (ROOT / "clients/typescript/src/index.ts").read_text()
    for only_type, names in re.findall(r"export (type )?\{(.*?)\}", source, re.DOTALL):
        for name in filter(str.strip, names.split(",")):
            yield f"type {name.split()[-1]}"
            if not only_type and not name.strip().startswith("type "):
                yield f"value {name.split()[-1]}"


def commands(*path):
    """Each command with its flags, their choices, defaults and variables, as --help has them."""
    command = " ".join(["wirevet", *path])
    yield command
    text, _, subcommands = run(*path, "--help").out.partition("\nCommands:\n")
    for entry in re.split(r"^  (?=-)", text.partition("\nOptions:\n")[2], flags=re.MULTILINE)[1:]:
        heading = re.split(r"  |\n", entry)[0]
        notes = " ".join(re.sub(r"-\n +", "-", entry).split())
        for flag in re.findall(r"(?<!\S)--?[\w-]+", heading):
            takes_value = not heading.split()[-1].startswith("-")
            yield f"{command} {flag}{' VALUE' * takes_value}"
            for choices in re.findall(r" \[([\w|-]+)\]$", heading):
                yield from (f"{command} {flag} {choice}" for choice in choices.split("|"))
            for variable in re.findall(r"env var: (\w+)", notes):
                yield f"{command} {flag} from {variable}"
            for default in re.findall(r"[\[ ]default: ([^\s;\]]+)[;\]]", notes):
                yield f"{command} {flag} defaults to {default}"
    for name in re.findall(r"^  (\S+)", subcommands, re.MULTILINE):
        yield from commands(*path, name)


def built_in_contracts():
    for name in (each["name"] for each in run_json("contract", "list")):
        shown = run_json("contract", "show", name)
        yield from (f"{name} version {each}" for each in shown["versions"])
        yield from (f"{name} threshold {each}" for each in shown["thresholds"])
        yield from (f"{name} code {each['code']}" for each in shown["rules"])
        for each in shown["indicators"]:
            yield f"{name} indicator {each['name']} {each.get('representation', '')}".strip()
