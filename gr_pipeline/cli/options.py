"""Makes a command's options from the signature and docstring of its `run`, and calls it with their values."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, is_dataclass
from datetime import date
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

import docstring_parser
from cyclopts import Parameter, Token, convert

from gr_pipeline.cli.commands import Command
from gr_pipeline.cli.dashboard import watching
from gr_pipeline.context import Context
from gr_pipeline.result import Result
from gr_pipeline.values import typed_date

# The help for options that mean the same everywhere. The `Args:` of a docstring explain the others.
_SHARED_HELP = {
    "dry_run": "Say what would be done, and write nothing.",
    "time_budget": "Stop cleanly after this long, as in 5h or 90m.",
    "max_bytes": "Stop downloading after this much, as in 500MB or 2GB.",
    "prefect": "With --no-prefect, the same stages run directly.",
    "words": """Words, a date, a number or a code. '"A phrase"' must be exactly so.""",
    "exact": "Search for no translations, and no words that sound or begin alike.",
    "departments": "Only this department, by code or name.",
    "since": "Only from this day on: 2026-01-25 or 25-01-2026.",
    "until": "Only up to this day.",
    "states": "Only records in this state.",
    "codes": "Only this GR.",
    "root": "The workspace. Default: GR_ROOT, or the nearest above.",
    "json": "Print the result as one JSON object.",
    "verbose": "Log each request to a service.",
}


def _every_command(*, root: Path | None = None, json: bool = False, verbose: bool = False) -> None:
    """The options that every command takes."""


class Options:
    """One command's options, as cyclopts needs them."""

    def __init__(self, command: Command) -> None:
        self._command = command
        self._target = resolve_name(command.path)
        self._run = getattr(self._target, "run", self._target)
        self._types = get_type_hints(self._run)

    def as_function(self) -> Callable[..., Result]:
        def function(*arguments: Any, **options: Any) -> Result:
            return self._call(signature.bind(*arguments, **options).arguments)

        by_name = {parameter.name: parameter for parameter in self._parameters()}
        signature = inspect.Signature(sorted(by_name.values(), key=lambda parameter: parameter.kind))
        function.__signature__ = signature  # type: ignore[attr-defined]
        function.__annotations__ = {name: parameter.annotation for name, parameter in by_name.items()}
        return function

    def _parameters(self) -> Iterator[inspect.Parameter]:
        for name in inspect.signature(self._run).parameters:
            if name == "self" or name in self._command.fixed:
                continue
            if is_dataclass(self._types[name]):
                for field in self._command.fields.split():
                    yield self._parameter(self._types[name], field)
            else:
                yield self._parameter(self._run, name)
        for name in inspect.signature(_every_command).parameters:
            yield self._parameter(_every_command, name)

    def _parameter(self, owner: Any, name: str) -> inspect.Parameter:
        """A parameter of a function or dataclass, annotated for cyclopts."""
        default, kind = inspect.signature(owner).parameters[name].default, get_type_hints(owner)[name]
        explained = docstring_parser.parse(owner.__doc__ or "", docstring_parser.DocstringStyle.GOOGLE).params
        help_ = (_SHARED_HELP | {each.arg_name: each.description for each in explained})[name]
        is_repeatable = get_origin(kind) in (tuple, Sequence)
        if name == self._command.argument:
            if kind is str or is_repeatable:  # typed as several words
                annotation = Annotated[(get_args(kind) or (str,))[0], Parameter(help=help_)]  # type: ignore[valid-type]
                return inspect.Parameter(name, inspect.Parameter.VAR_POSITIONAL, annotation=annotation)
            how = inspect.Parameter.POSITIONAL_OR_KEYWORD
        else:
            how = inspect.Parameter.KEYWORD_ONLY  # type: ignore[assignment]
        flag = name.replace("_", "-")
        settings: dict[str, Any] = {"help": help_, "converter": _converter(kind)}
        if is_repeatable:
            kind = tuple[get_args(kind)[0], ...]  # type: ignore[misc]
            settings |= {"name": f"--{flag.removesuffix('s')}", "help": f"{help_} Repeatable."}
        if default is True:
            settings |= {"negative": f"--no-{flag}", "show_default": False}
        return inspect.Parameter(name, how, default=default, annotation=Annotated[kind, Parameter(**settings)])

    def _call(self, typed: dict[str, Any]) -> Result:
        values = dict(self._command.fixed)
        for name, kind in self._types.items():
            if is_dataclass(kind):
                values[name] = kind(**{each.name: typed[each.name] for each in fields(kind) if each.name in typed})
            elif name == self._command.argument and kind is str:
                values[name] = " ".join(typed.get(name, ()))
            elif name in typed:
                values[name] = typed[name]
        if self._run is self._target:
            return self._target(**values)
        context = Context.from_env(typed.get("root"))
        with watching(context.tracker, with_log=self._command.is_long):
            return self._target(context).run(**values)


def _converter(kind: Any) -> Callable[[Any, Sequence[Token]], Any] | None:
    for part in (kind, *get_args(kind)):
        if get_origin(part) is Literal:
            return _in_any_case
        if part is date:
            return _day
    return None


def _in_any_case(kind: Any, tokens: Sequence[Token]) -> Any:
    """Reads a choice, such as `--format CSV`."""
    return convert(kind, [token.evolve(value=token.value.lower()) for token in tokens])


def _day(_kind: Any, tokens: Sequence[Token]) -> date:
    return typed_date(tokens[0].value)
