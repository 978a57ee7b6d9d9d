"""Makes a command's options from the signature and docstring of its `run`, and calls it with their values."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import is_dataclass
from datetime import date
from pathlib import Path
from pkgutil import resolve_name
from types import GenericAlias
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
        self._target: Any = resolve_name(command.path)
        self._run: Callable[..., Result] = getattr(self._target, "run", self._target)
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
        parameter = inspect.signature(owner).parameters[name]
        kind, help_ = get_type_hints(owner)[name], _help_for(owner, name)
        if name != self._command.argument:
            annotation = _as_flag(name, kind, parameter.default, help_)
            return parameter.replace(kind=parameter.KEYWORD_ONLY, annotation=annotation)
        if kind is str or _is_repeatable(kind):  # it is typed as several words
            word: Any = (get_args(kind) or [str])[0]
            annotation = Annotated[word, Parameter(help=help_)]
            return inspect.Parameter(name, parameter.VAR_POSITIONAL, annotation=annotation)
        return parameter.replace(annotation=Annotated[kind, Parameter(help=help_)])

    def _call(self, typed: dict[str, Any]) -> Result:
        values = dict(self._command.fixed)
        for name, kind in self._types.items():
            if isinstance(kind, type) and is_dataclass(kind):
                given = typed.keys() & self._command.fields.split()
                values[name] = kind(**{field: typed[field] for field in given})
            elif name == self._command.argument and kind is str:
                values[name] = " ".join(typed.get(name, ()))
            elif name in typed:
                values[name] = typed[name]
        if not hasattr(self._target, "run"):  # a function, which makes its own context
            return self._run(**values)
        context = Context.from_env(typed.get("root"))
        with watching(context.tracker, with_log=self._command.is_long):
            command_object = self._target(context)
            return self._run(command_object, **values)


def _is_repeatable(kind: Any) -> bool:
    return get_origin(kind) in (tuple, Sequence)


def _help_for(owner: Any, name: str) -> str:
    docstring = docstring_parser.parse(owner.__doc__ or "", docstring_parser.DocstringStyle.GOOGLE)
    for argument in docstring.params:
        if argument.arg_name == name and argument.description:
            return " ".join(argument.description.split())
    return _SHARED_HELP[name]


def _as_flag(name: str, kind: Any, default: object, help_: str) -> Any:
    """`codes` becomes `--code`, and `sync=True` gains `--no-sync`."""
    flag = name.replace("_", "-")
    settings: dict[str, Any] = {"help": help_, "converter": _converter(kind)}
    if _is_repeatable(kind):
        kind = GenericAlias(tuple, (get_args(kind)[0], ...))
        settings |= {"name": f"--{flag.removesuffix('s')}", "help": f"{help_} Repeatable."}
    if default is True:
        settings |= {"negative": f"--no-{flag}", "show_default": False}
    return Annotated[kind, Parameter(**settings)]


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
