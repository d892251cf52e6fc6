"""pytest-xdist's default scheduling, except that laws which share an experiment share a worker."""

import re
from functools import cache

from xdist.scheduler import LoadScheduling
from xdist.workermanage import WorkerController

__all__ = ["ByExperiment", "LoadScheduling"]

_LAW_AT_THE_END = re.compile(r"\b(\w+\.[\w-]+)(\[[^][]*\])?\]$")


@cache
def experiment_of(nodeid: str) -> tuple[str, ...] | None:
    """The controller collects nothing, so an item's id is all that it has to go by."""
    if not (match := _LAW_AT_THE_END.search(nodeid)):
        return None
    from unsupcheck.properties.catalogue import FUNCTIONS, LAWS

    if not (function := FUNCTIONS.get(match[1].partition(".")[0])):
        return None
    experiment = LAWS[match[1]].on if match[1] in LAWS else function.single  # a user's own law
    return nodeid[: match.start()], function.name, experiment.name, match[2]


class ByExperiment(LoadScheduling):  # type: ignore[misc]
    def _send_tests(self, node: WorkerController, num: int) -> None:
        def experiment(index: int) -> tuple[str, ...] | None:
            return experiment_of(self.collection[index])

        laws = [place for place, index in enumerate(self.pending[:num]) if experiment(index)]
        if laws:
            # Experiments are slow, so a worker gets no more than keeps it going: it needs two items for that.
            batch = self.pending[: max(laws[0], 2 - len(self.node2pending[node]))]
            begun = set(filter(None, map(experiment, batch)))
            chosen = {*batch, *(index for index in self.pending if experiment(index) in begun)}
            self.pending.sort(key=lambda index: index not in chosen)
            num = len(chosen)
        super()._send_tests(node, num)
