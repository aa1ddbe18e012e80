"""What a reproduction finds, and the few rules that turn figures into verdicts."""

import json
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from quietloop.analysis.compare.figures import half_width

Verdict = Literal["holds", "not shown", "does not hold"]

MARGIN = 0.05
"""Between two single runs, a smaller relative difference shows nothing."""


class Judgement(NamedTuple):
    verdict: Verdict
    evidence: str
    """The figures, and what they had to be."""


class Claim(NamedTuple):
    statement: str
    verdict: Verdict
    evidence: str
    source: Literal["paper", "ours"] = "paper"
    """Whether the paper says so, or it is a question that the paper leaves out."""


class Table(NamedTuple):
    title: str
    columns: tuple[str, ...]
    rows: dict[str, list[Any]]
    """A cell has a figure, a figure for each axis, or None. The figures of a diverged run are infinite."""


@dataclass(frozen=True)
class Reproduction:
    name: str
    title: str
    assumptions: tuple[str, ...]
    overrides: dict[str, Any]
    findings: tuple[Table | Claim, ...]

    @property
    def tables(self) -> list[Table]:
        return [finding for finding in self.findings if isinstance(finding, Table)]

    @property
    def claims(self) -> list[Claim]:
        return [finding for finding in self.findings if isinstance(finding, Claim)]

    @property
    def summary(self) -> dict[str, Any]:
        """This paper's entry in `quietloop reproduce --json`. An infinite figure is null."""
        summary = {
            **{key: getattr(self, key) for key in ("name", "title", "assumptions", "overrides")},
            "tables": [table._asdict() for table in self.tables],
            "claims": [claim._asdict() for claim in self.claims],
        }
        return dict(json.loads(json.dumps(summary, default=_plain), parse_constant=lambda _: None))

    def __str__(self) -> str:
        verdicts = [claim.verdict for claim in self.claims if claim.source == "paper"]
        return (
            f"{self.name}: of the paper's {len(verdicts)} claims, {verdicts.count('holds')} held, "
            f"{verdicts.count('does not hold')} did not, and the runs left {verdicts.count('not shown')} open."
        )

    def __repr__(self) -> str:
        return f"<Reproduction of {self}>"


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def show(figures: ArrayLike | None, pattern: str = "") -> str:
    """Such as "0.0123 / 0.00456"."""
    if figures is None:
        return "-"
    return " / ".join(
        format(value, pattern or (".0f" if abs(value) >= 100 else ".3g")) if np.isfinite(value) else "diverged"
        for value in np.ravel(np.array(figures, float))
    )


def below(what: str, figures: ArrayLike, limit: ArrayLike, why: str) -> Judgement:
    """It holds if every figure is under its limit."""
    holds = np.less(figures, limit).all()
    return Judgement(
        "holds" if holds else "does not hold", f"{what}: {show(figures)}; needs under {show(limit)}, {why}."
    )


def agrees(what: str, ours: ArrayLike, printed: ArrayLike) -> Judgement:
    """A printed figure holds within a factor of 2. Up to a factor of 10, what the paper leaves out may explain it."""
    ratio = np.divide(ours, printed)
    factor = np.maximum(ratio, 1 / ratio).max()
    verdict: Verdict = "holds" if factor <= 2 else "not shown" if factor <= 10 else "does not hold"
    return Judgement(verdict, f"{what}: {show(ours)}, which is {show(ratio, '.2g')} times the paper's {show(printed)}.")


def lower(what: str, ours: ArrayLike, theirs: ArrayLike) -> Judgement:
    """For two single runs. It holds if all of `ours` are lower by `MARGIN`, and fails if any is that much higher."""
    change = _change(ours, theirs)
    verdict: Verdict = "holds" if change.max() < -MARGIN else "does not hold" if change.max() > MARGIN else "not shown"
    shown = f" ({show(change, '+.0%')})" if np.isfinite(np.add(ours, theirs)).all() else ""
    return Judgement(verdict, f"{what}: {show(ours)} against {show(theirs)}{shown}.")


def lower_across_seeds(what: str, ours: ArrayLike, theirs: ArrayLike, printed: ArrayLike) -> Judgement:
    """For a row of figures per seed, where the paper has the relative change `printed`, which is negative.

    It fails if the change's 95 % interval rules out even half of that, and otherwise holds if it is below 0.
    """
    changes = _change(ours, theirs)
    mean, margin = changes.mean(0), np.array([half_width(column.tolist()) for column in changes.T])
    fails = not (mean - margin <= np.divide(printed, 2)).all()
    verdict: Verdict = "does not hold" if fails else "holds" if (mean + margin < 0).all() else "not shown"
    shown = " / ".join(
        f"{centre:+.0%} ± {width:.0%}" if np.isfinite(centre) else "diverged"
        for centre, width in zip(mean, margin, strict=True)
    )
    return Judgement(verdict, f"Change in {what}: {shown}; the paper has {show(printed, '+.0%')}.")


def _change(ours: ArrayLike, theirs: ArrayLike) -> Any:
    """Relative to `theirs`. To diverge is worse than anything, even than another run that diverged."""
    change = np.where(np.equal(ours, theirs), 0, np.divide(ours, theirs) - 1)
    return np.where(np.isfinite(ours), change, np.inf)
