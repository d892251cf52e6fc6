"""What the steps of all algorithms share: how other code may hold their values, and the loop around them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from unsupcheck.fixtures.case import Values
from unsupcheck.properties.fit import Observation
from unsupcheck.properties.function import Function
from unsupcheck.properties.names import CLUSTERS, DATA_NAMES

Calling = Callable[[Values], Any]  # from a step's arguments to its observation


class StepCall(Observation):
    """One call of a step, seen as a whole fit, whose quantities and known mistakes then apply to it."""

    def implied(self, name: str) -> Any:
        """What the whole fit would hold under this name, or None."""
        return None

    def __contains__(self, name: str) -> bool:
        return super().__contains__(name) or self.implied(name) is not None

    def __getattr__(self, name: str) -> Any:
        value = self.implied(name)
        return super().__getattr__(name) if value is None else value

    @property
    def lengths(self) -> Mapping[str, int]:
        return {**super().lengths, "k": self.k}


class Layout(NamedTuple):
    """One way for code to hold a value. The texts are Python, in which X and k are at hand."""

    given: str = "{}"  # from ours to theirs
    taken: str = "{}"  # and back. Either is empty where no code has it so
    meaning: str = ""  # the steps of one program agree on this, or one of them is wrong
    kind: str = ""  # the variant that it implies
    flat: bool = False  # it is for data of one column
    holds_rows: bool = False  # code that gets it has no need of X


class Role(NamedTuple):
    """What a parameter, an attribute or a global variable may stand for."""

    names: str  # a pattern for what it is usually called
    layouts: Sequence[Layout] = (Layout(),)  # the likeliest first
    stand_in: str = ""  # for a step that is not given it: its size, or the value that the step replaces


ROLES = {
    "X": Role(
        f"{DATA_NAMES}|y|d|p|pts|pixels|image|img|vectors|examples",
        [
            Layout(),
            Layout("{}.T"),
            Layout("{}.tolist()"),
            Layout("row"),
            Layout("np.asmatrix({})"),
            Layout("{}[:, 0]", flat=True),
        ],
    ),
    "k": Role(f"{CLUSTERS}|(n|num)?(components?|gaussians?|mixtures?)|[cm]"),
    "m": Role("[nm]|(n|num|number|no)(samples?|points?|rows|data|examples|obs)|size", stand_in="len(X)"),
    "d": Role("[dnmp]|(n|num|number|no)?(dims?|dimensions?|features?|cols|columns)", stand_in="X.shape[1]"),
}
MATRIX = (Layout(), Layout("{}.T", "np.transpose({})"))


@dataclass(frozen=True)
class Stepwise:
    """An algorithm as its steps."""

    steps: Sequence[Function]  # in the order in which code is searched for them
    pair: tuple[str, str]  # those that the loop calls. The last decides the variants
    # From the pair, and a call of the whole fit, to its outputs.
    loop: Callable[[Calling, Calling, Values], Values]
    outputs: Sequence[str]  # of the loop
    conventions: Callable[[Values], Values]  # of the loop, from the first step's. The last step's hold too
    roles: Mapping[str, Role]
    gives: Mapping[str, str]  # by step with a bare output, the role of that
    probe: Callable[[int, int, int], Values]  # a value for each role, with these m, d and k
    # What a step should return for the probe under a variant, by role.
    reference: Callable[[str, Values, str], Values]
    sizes: Mapping[str, str]  # by role, the code that gets k from it
    helpers: Sequence[str] = ()  # functions that the layouts call
    controls: Sequence[str] = ("init", "max_iter")  # of the loop
