"""Describes the command line and the Makefile as a user sees them, from their help."""

import re
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
_ENTRY = re.compile(r"^│ (?:(\*)  |   )?(\S.*?)(?:  +(.*?))? *│$", re.MULTILINE)


def commands(me):
    names = (entry[2].split()[0] for entry in _help(me))
    return sorted(name for name in names if not name.startswith("-"))


def arguments(me, command):
    """A command's positional arguments, in order, and its flags with their choices and defaults."""
    positional, flags = {}, {}
    for required, names, text in (entry.groups("") for entry in _help(me, command)):
        details = {"required": True} if required else {}
        if choices := re.search(r"\[choices: (.*?)\]", text):
            details["choices"] = choices[1].split(", ")
        if default := re.search(r"\[default: (.*?)\]", text):
            details["default"] = default[1]
        for name in names.replace(",", " ").split():
            if name.startswith("-"):
                flags[name] = details
            elif names.startswith(name):
                positional[str(len(positional) + 1)] = name.replace("-", "_")
    return {"positional": positional, "flags": flags}


def make_targets():
    asked = subprocess.run(["make", "-pRrq", "help"], cwd=CHECKOUT, capture_output=True, text=True)
    return sorted(re.search(r"^\.PHONY: (.*)", asked.stdout, re.MULTILINE)[1].split())


def make_recipe(target, *variables):
    """The shell commands that `make` would run for a target."""
    command = ["make", "--dry-run", target, *variables]
    return subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, check=True).stdout


def _help(me, *command):
    me.env["COLUMNS"] = "400"  # no entry is wrapped
    typed = me.type(*command, "--help")
    assert typed.code == 0, typed.err
    return _ENTRY.finditer(re.sub(r"\x1b\[[\d;]*m", "", typed.out))
