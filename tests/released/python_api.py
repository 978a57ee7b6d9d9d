"""Describes the public classes, the settings and the flows, and compares their parameters."""

import dataclasses
import enum
import inspect
from importlib import import_module
from itertools import takewhile

from pydantic import BaseModel

import gr_pipeline

FLOWS = ("flows.daily:daily", "flows.weekly:weekly", "flows.monthly:monthly", "flows.job:job")


def settings():
    fields = gr_pipeline.Settings.model_fields.items()
    return {name: {"variable": field.alias, "default": _shown(field.default)} for name, field in fields}


def flow(path):
    module, _, name = path.partition(":")
    found = getattr(import_module(module), name)
    return {"name": found.name, "parameters": parameters(found.fn)}


def public_class(name, me):
    """A class's fields, attributes and methods, without those that it has from a library."""
    cls = getattr(gr_pipeline, name)
    if issubclass(cls, enum.Enum):
        return {"values": {member.name: member.value for member in cls}}
    own = [base for base in cls.__mro__ if base.__module__.startswith("gr_pipeline")]
    names = {name for base in own for name in vars(base)} | _instance_attributes(name, me)
    names = {name for name in names if not name.startswith(("_", "model_"))}
    fields = _fields(cls)
    methods = {name for name in names if _is_method(getattr(cls, name, None))}
    if not issubclass(cls, BaseModel | Exception):
        methods.add("__init__")
    return {
        "fields": fields,
        "attributes": sorted(names - methods - set(fields)),
        "methods": {name: parameters(getattr(cls, name)) for name in sorted(methods)},
    }


def parameters(function):
    """Each parameter as `name` or `name=default`. Those after `*` can only be given by name."""
    described = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name == "self" or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in described:
            described.append("*")
        default = "" if parameter.default is parameter.empty else f"={_shown(parameter.default)}"
        described.append(parameter.name + default)
    return described


def broken_calls(released, today):
    """Why a call that fitted the released parameters would not fit today's, or would mean something else."""
    by_position = list(takewhile("*".__ne__, released))
    faults = [f"{each} is gone or changed" for each in released if each != "*" and each not in today]
    faults += [f"{each} is new and required" for each in set(today) - {*released, "*"} if "=" not in each]
    if not faults and today[: len(by_position)] != by_position:
        faults.append(f"the order was {by_position}")
    return faults


def _is_method(member):
    return inspect.isfunction(member) or inspect.ismethod(member)


def _fields(cls):
    if issubclass(cls, BaseModel):
        return {
            name: "required" if field.is_required() else _shown(field.get_default(call_default_factory=True))
            for name, field in cls.model_fields.items()
        }
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    return {
        field.name: "required" if field.default is dataclasses.MISSING else _shown(field.default)
        for field in fields
    }


def _instance_attributes(name, me):
    context = gr_pipeline.Context(gr_pipeline.Settings.from_env(me.env))
    examples = {"Context": context, "Workflow": gr_pipeline.Workflow(context, "daily")}
    return set(vars(examples[name])) if name in examples else set()


def _shown(default):
    """A plain value as it is written, and any other by its type, since its own fields may grow."""
    is_plain = isinstance(default, str | int | float | tuple | list | dict | None)
    return repr(default) if is_plain else f"<{type(default).__name__}>"
