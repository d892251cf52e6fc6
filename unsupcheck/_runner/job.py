"""One experiment on one variant: all its cases, through all its selected laws."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from unsupcheck._options import PROFILES
from unsupcheck._runner.calling import Caller, TooLarge
from unsupcheck._runner.cases import Supply
from unsupcheck._runner.explaining import explain
from unsupcheck._runner.judging import Breach, Outcome, examine, reexamine
from unsupcheck._runner.tally import Tally
from unsupcheck._runner.verdict import Verdict
from unsupcheck._saved import Saved
from unsupcheck.fixtures.case import Case
from unsupcheck.fixtures.draw import Recipe
from unsupcheck.fixtures.stress import Stress
from unsupcheck.properties.law import Law

# A tier is left once these add up to 1: each costs a new process, and a hang the timeout as well.
_TOLLS = {"hung": 1.0, "exhausted": 1.0, "crashed": 0.34}


@dataclass
class Job:
    supply: Supply
    tallies: list[Tally]
    tolls: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    origins: dict[int, tuple[Case, Recipe, int, Stress]] = field(default_factory=dict)  # of extreme breaches
    shrunk: dict[int, Breach] = field(default_factory=dict)
    stopped_early: bool = False

    @property
    def caller(self) -> Caller:
        return self.supply.caller

    def _try(self, case: Case, tallies: list[Tally], caller: Caller | None = None) -> list[Outcome]:
        if not tallies or (any(self.tolls.values()) and self._closed(case.classified().tier)):
            return []
        outcomes = examine(caller or self.caller, [tally.law for tally in tallies], case)
        for tally, outcome in zip(tallies, outcomes):
            tally.record(case, outcome, counted=caller is None)
        if (breach := outcomes[0].breach) and breach.kind in _TOLLS:
            self.tolls[breach.case.tier] += _TOLLS[breach.kind]
        return outcomes

    def _closed(self, tier: str) -> bool:
        if self.tolls["ordinary"] >= 1 or self.tolls[tier] >= 1:
            return True
        return self.tolls["degenerate"] >= 1 and all(tally.failed for tally in self.tallies)

    def replay(self, known: list[Saved], saved: list[Saved]) -> None:
        """What failed before runs first. It is not counted, so that a second run reports what the first
        did."""
        for tally in self.tallies:
            for entry in (entry for entry in saved if entry.law == tally.law.id):
                tally.saved = reexamine(self.caller, tally.law, entry.case).breach
            for entry in (entry for entry in known if entry.law == tally.law.id):
                tally.recall(entry, reexamine(self.caller, tally.law, entry.case))

    def generate(self) -> None:
        """Each law stops at its own goal, so that its counts do not depend on which others are selected."""
        for case in self.supply.fixed():
            self._try(case, self.tallies)
        goal, cases = self.supply.goal, self.supply.generated()
        while (short := [tally for tally in self.tallies if tally.decided < goal]) and not self._closed(
            "ordinary"
        ):
            if (generated := next(cases, None)) is None:
                break
            self._try(generated, short)

    def _standing(self) -> list[Tally]:
        return [tally for tally in self.tallies if not tally.failed]

    def stress(self) -> None:
        standing = self._standing()
        for origin in self.supply.extreme() if standing else ():
            case = self.supply.stressed(*origin)
            if any(outcome.breach for outcome in self._try(case, standing)):
                self.origins[id(case)] = (case, *origin)

    def climb(self) -> None:
        """Up the ladder, until the next call would take too long. Time grows with the rows, or their
        square."""
        line, standing = self.caller.line, self._standing()
        patience = PROFILES[self.supply.options.profile].patience
        patient = replace(self.caller, timeout=min(2 * patience, max(line.timeout, patience)))
        power, took, last = 1 + self.caller.variant.function.quadratic, 0.0, (1, 1)
        for case in self.supply.ladder() if standing else ():
            (m, d), before = case.values["X"].shape, line.seconds
            if took * (m / last[0]) ** power * max(1, d / last[1]) ** 0.5 > patience:
                self.stopped_early = True
                return
            if any(isinstance(outcome.undecided, TooLarge) for outcome in self._try(case, standing, patient)):
                self.stopped_early = True
                return
            took, last = line.seconds - before, (m, d)

    def meet_all_cases(self) -> None:
        self.generate()
        self.stress()
        self.climb()

    def verdict(self, tally: Tally) -> Verdict:
        verdict = Verdict(
            tally.law.id,
            self.caller.variant.label,
            "passed",
            decided=tally.decided,
            worst_ratio=tally.worst,
            broken=tally.broken,
            extreme=tally.extreme,
            margin=tally.margin,
            refused=tally.refused,
            declined=tally.declined,
            rows=tally.rows,
            stopped_early=self.stopped_early,
            fixed=[entry.reason for entry in tally.fixed],
        )
        if tally.open_breaches():
            explain(verdict, tally, self.supply, self.origins, self.shrunk)
        elif tally.known:
            verdict.status, verdict.breach = "known", tally.known[0][1].plain()
            verdict.reason = " ".join(dict.fromkeys(entry.reason for entry, _ in tally.known))
        elif 2 * tally.decided < self.supply.goal // self.supply.experiment.effort:
            verdict.status = "undecided"
            verdict.reason = (
                f"{tally.decided} of the {self.supply.goal} cases wanted could be decided"
                f" ({tally.refused} refused, {tally.declined} declined)"
            )
        return verdict


def run_job(supply: Supply, laws: list[Law], known: list[Saved], saved: list[Saved]) -> list[Verdict]:
    job = Job(supply, [Tally(law) for law in laws])
    job.replay(known, saved)
    job.meet_all_cases()
    return [job.verdict(tally) for tally in job.tallies]
