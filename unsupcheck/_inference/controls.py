"""Each control is tried before it is relied on. No law has a say in that."""

from dataclasses import replace

from unsupcheck._inference.explorer import Explorer, Parameter
from unsupcheck._inference.outputs import same
from unsupcheck._inference.probes import Probe, arguments, attempt, stand_in
from unsupcheck._inference.reading import Reading
from unsupcheck.fixtures.case import Values
from unsupcheck.properties.fields import Choice, Points, Switch

# These come from a fault in the code. Any other error may say that the parameter means something else.
_SLIPS = ("NameError", "UnboundLocalError", "IndexError", "ZeroDivisionError")


def outputs_on(explorer: Explorer, reading: Reading, values: Values, seed: int = 0) -> Values | None:
    """Those that the reading gives. None if the call goes wrong."""
    trial = attempt(explorer, reading, list(reading.outputs.values()), values, seed)
    found = zip(reading.outputs.items(), trial.found)
    return {name: arrays[text] for (name, text), arrays in found if text in arrays} if trial.ok else None


def alike(one: Values | None, other: Values | None, digits: int = 9) -> bool:
    if not one or not other or one.keys() != other.keys():
        return False
    return same(list(one.values()), list(other.values()), digits)


def _heeds_a_start(explorer: Explorer, reading: Reading, values: Values, name: str) -> bool:
    """The result follows the start, and not the random generators."""
    first, *again = (outputs_on(explorer, reading, values, seed) for seed in range(3))
    backwards = outputs_on(explorer, reading, values | {name: values[name][::-1]})
    return all(alike(first, other) for other in again) and not alike(first, backwards)


def _with_control(
    explorer: Explorer, reading: Reading, probe: Probe, name: str, parameter: Parameter
) -> Reading:
    field, values = reading.function.form[name], arguments(reading, probe)
    if parameter.default is None or not field.default:
        return reading.noting(f"{parameter.name} is left at its default.")
    default = "False" if isinstance(field, Switch) else parameter.default
    using = replace(reading, controls={**reading.controls, name: default})
    values[name] = stand_in(field, values)
    trial = attempt(explorer, using, [], values)
    if not trial.ok and (isinstance(field, Points) or not trial.reply.message.startswith(_SLIPS)):
        return reading.noting(
            f"{parameter.name} is left at its default: a call with {name} in it went wrong."
        )
    names_a_strategy = isinstance(field, Points) and parameter.default.startswith('"')
    if names_a_strategy and not _heeds_a_start(explorer, using, values, name):
        return reading.noting(f"{parameter.name} is left at its default: it does not take a start.")
    return using


def with_controls(explorer: Explorer, reading: Reading, probe: Probe) -> Reading:
    offered = {name: parameter for call in reading.calls for name, parameter in call.controls.items()}
    for name, field in reading.function.controls.items():
        if name in offered and name not in reading.controls and not isinstance(field, Choice):
            reading = _with_control(explorer, reading, probe, name, offered[name])
    return reading
