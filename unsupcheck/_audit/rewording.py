"""An audit words its advice for the command line. In Python, arguments take the place of the flags."""

import json
import re

_ARGUMENTS = {"declare": "conventions", "param": "params"}


def in_pythons_words(text: str) -> str:
    def as_a_dict(flag: re.Match[str]) -> str:
        value = flag[3] or "..."
        literal = value in ("True", "False", "None", "...") or value.isupper()
        return f'{_ARGUMENTS[flag[1]]}={{"{flag[2]}": {value if literal else json.dumps(value)}}}'

    text = re.sub(r"--(declare|param) (\w+)=(\.\.\.|\w*)", as_a_dict, text)
    text = re.sub(r"--sample (\d+)", r"sample=\1", text).replace("add --standardize", "add standardize=True")
    text = re.sub(r"save them in the result as (\w+)", r'add params={"\1": ...}', text)
    text = text.replace(", or give --labels", "")
    return re.sub(
        r"--(declare|param|sample|only|standardize)\b",
        lambda flag: f"{_ARGUMENTS.get(flag[1], flag[1])}=",
        text,
    )
