"""A recommendation in sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mfsim.results.analysis.verdict import Candidate, Limit, Recommendation
from mfsim.results.text.numbers import LINK, amount, counted, duration, link_words, percent, rounded
from mfsim.results.text.values import describe, listed, to_width

_MOST_NAMED = 4  # ties, or other limits
_HIDDEN_LOSS = 0.1  # of success, past which "keeps the quality" needs a warning
_LINK = [f"exchange.{level}{name}" for level in ("", "far.") for name in LINK]


@dataclass(frozen=True)
class Wording:
    objective: str  # its name
    unit: str = "τ"  # of simulated time
    t_com: str = "T_com"

    def lines(self, found: Recommendation) -> list[str]:
        """What to run, what is as good, and how long T_com may be."""
        if not found.choice:
            return ["No trial succeeded, so nothing can be chosen. Tune the dynamics, or ease problem.target."]
        limits = [self._on_limit(limit) for limit in found.limits[:1]]
        if limits and any(_runs_alike(one, found.choice) for one in found.limits[0].worse):
            limits[0] += f" The choice of {found.choice.t_com:g} gains more in speed than it loses."
        return [" ".join(self._on_speed(found, found.choice)), *self._on_ties(found), *limits]

    def on_other_limits(self, found: Recommendation) -> Iterator[str]:
        others = [
            f"{f'{limit.longest.t_com:g}' if limit.longest else 'none'} for {self._cut(limit.tried[0])}"
            for limit in found.limits[1:]
        ]
        if others and found.choice:
            yield f"Otherwise it is {listed(others, _MOST_NAMED)}."

    def on_target(self, targets: Sequence[float]) -> str:
        value = f": {self.objective} {amount(targets[0])} or better" if len(set(targets)) == 1 else " on each instance"
        return f"There is no problem.target, so success is what the best quarter of the unsplit trials reach{value}."

    def name(self, one: Candidate) -> str:
        if not one.ranks:
            return self._cut(one, at=True)
        if one.modules > 1 and not one.is_split and one.ranks > 1:  # one run would spread the modules over its ranks
            return f"{self._cut(one, at=True)} in {one.ranks} separate one-rank runs that share out the trials"
        teams = one.ranks // one.modules if one.is_split else one.ranks
        sharing = f" in {teams} teams" if one.is_split else " that share out the trials"
        return f"{self._cut(one, at=True)} on {counted(one.ranks, 'rank')}{sharing * (teams > 1)}"

    def _cut(self, one: Candidate, *, at: bool = False) -> str:
        link = {
            name: value
            for name, value in one.settings.items()
            if name in _LINK and isinstance(value, str | float | int)
        }
        rest = {name: "default" if value is None else value for name, value in one.settings.items() if name not in link}
        words = link_words({name.removeprefix("exchange."): value for name, value in link.items()})
        cut = f"{one.modules} modules" + f" at {self.t_com} = {one.t_com:g}" * at
        return (cut + words if one.modules > 1 else "the whole network") + f" ({describe(rest)})" * bool(rest)

    def _on_speed(self, found: Recommendation, choice: Candidate) -> Iterator[str]:
        time = duration(choice.time[0]) if choice.ranks else f"{rounded(choice.time[0])} {self.unit}"
        yield f"Run {self.name(choice)}: {time} to a solution{' (predicted)' * choice.predicted}."
        if rival := found.whole if choice.is_split else found.split:
            lead = "By comparison, {}" if choice.is_split else "The fastest split, {},"
            yield f"{lead.format(self.name(rival))} {_compared(rival, choice)}."

    def _on_ties(self, found: Recommendation) -> Iterator[str]:
        if names := [self.name(one) for one in found.ties]:
            subject = "that split" if found.split and found.split is not found.choice else "it"
            yield f"These cannot be told from {subject}: {listed(names, _MOST_NAMED)}."

    def _on_limit(self, limit: Limit) -> str:
        reference, longest, cut = limit.reference, limit.longest, self._cut(limit.tried[0])
        stand_in = f"the quality of {self._cut(reference, at=True)}"
        quality = stand_in if any(reference.staleness) else "the unsplit quality"
        if not longest:
            first = limit.tried[0]
            there = f"At {first.t_com:g}, {self._figures(first, reference)}."
            return f"For {cut}, {quality} is lost at every other {self.t_com} that was tried. {there}"
        beyond = next((one for one in limit.worse if one.t_com > longest.t_com), None)
        words = [
            f"For {cut}, the longest {self.t_com} that keeps {quality} is {longest.t_com:g}"
            f"{'' if beyond else ', and no longer one was tried'}: {self._figures(longest, reference)}."
        ]
        gain = longest.gain_over(reference, "success")
        if gain and (hidden := min(-gain[1], reference.quality.success[0])) > _HIDDEN_LOSS:
            few = "instances" if len(longest.instances) > 1 else "trials"
            words.append(f"So few {few} could hide a loss of {100 * hidden:.0f} points of success.")
        if beyond:
            words.append(f"At {beyond.t_com:g}, {self._figures(beyond, reference, against=False)}.")
        if dips := [f"{one.t_com:g}" for one in limit.worse if one.t_com < longest.t_com]:
            words.append(f"Quality is also lost at {listed(dips, _MOST_NAMED, ', ')}.")
        return " ".join(words)

    def _figures(self, one: Candidate, reference: Candidate, *, against: bool = True) -> str:
        shown = [one.quality, reference.quality][: 1 + against]
        words = "success is " + " against ".join(percent(quality.success[0]) for quality in shown)
        if (gain := one.gain_over(reference, "objective")) and gain[0]:
            means = (to_width(quality.objective[0], gain[2] - gain[1]) for quality in shown if quality.objective)
            words += f", with mean {self.objective} {' against '.join(means)}"
        return words


def _runs_alike(one: Candidate, other: Candidate) -> bool:
    return (one.modules, one.t_com, one.settings) == (other.modules, other.t_com, other.settings)


def _compared(rival: Candidate, choice: Candidate) -> str:
    if not rival.succeeded:
        return "found no solution"
    doubt = "" if rival.is_surely_slower(choice) else ", which is within the uncertainty"
    return f"takes {rounded(rival.time[0] / choice.time[0])} times as long{' (predicted)' * rival.predicted}{doubt}"
