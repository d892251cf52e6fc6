"""How advice names a setting: as a flag of `unsupcheck audit`, or as an argument of `unsupcheck.audit`."""

import json
from typing import Any


class Blank(str):
    """Stands for a value that the user fills in."""


_ANY = Blank("...")


class Flags:
    def setting(self, name: str, value: Any = None) -> str:
        return f"--{name}" if value is None or value is True else f"--{name} {value}"

    def declare(self, name: str, value: Any) -> str:
        return f"--declare {name}={value}"

    def param(self, name: str, value: Any = _ANY) -> str:
        return f"--param {name}={value}"

    def array(self, name: str) -> str:
        return f"save them in the result as {name}"

    other_way_to_label = ", or give --labels"


class Arguments:
    def setting(self, name: str, value: Any = None) -> str:
        argument = {"declare": "conventions", "param": "params"}.get(name, name)
        return f"{argument}={'' if value is None else value}"

    def declare(self, name: str, value: Any) -> str:
        return self.setting("declare", _as_a_dict(name, value))

    def param(self, name: str, value: Any = _ANY) -> str:
        return self.setting("param", _as_a_dict(name, value))

    def array(self, name: str) -> str:
        return f"add {self.param(name)}"

    other_way_to_label = ""


def _as_a_dict(name: str, value: Any) -> str:
    return f'{{"{name}": {json.dumps(value) if type(value) is str else value}}}'


Wording = Flags | Arguments
FLAGS, ARGUMENTS = Flags(), Arguments()
