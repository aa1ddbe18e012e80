"""What a fit found, and how well it predicts."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from quietloop.analysis.identify.fit import Estimate
from quietloop.analysis.identify.flight import Flight
from quietloop.analysis.identify.windows import WINDOW, Windows
from quietloop.files import replacing
from quietloop.native import Matrix
from quietloop.parts.plants.aero_linear import AeroLinear
from quietloop.record.folder import new_folder
from quietloop.scenario import Scenario, load

MODELS = {"fitted": "Fitted model", "nominal": "Quanser's model", "still": "No motion"}


@dataclass(frozen=True)
class Identification:
    """`holdout` is the second half of the flight, and `predictions` what each model makes of it."""

    log: Path
    rig: str
    parameters: dict[str, Estimate]
    vendor: AeroLinear
    flight: Flight
    fit_rmse: list[float]
    holdout: Windows
    predictions: dict[str, Matrix]

    @property
    def values(self) -> dict[str, float]:
        """The fitted keys of `[plant]`."""
        return {name: estimate.value for name, estimate in self.parameters.items()}

    @property
    def undetermined(self) -> list[str]:
        return [name for name, estimate in self.parameters.items() if not estimate.determined]

    @property
    def scenario(self) -> Scenario:
        """The rig's bundled scenario, with the fitted plant."""
        return load(self.rig, {f"plant.{name}": value for name, value in self.values.items()})

    def holdout_rmse(self, model: str = "fitted") -> list[float]:
        """For pitch and yaw, in rad. The models are "fitted", "nominal" (the vendor's) and "still"."""
        return self.holdout.rmse(self.predictions[model])

    @property
    def warning(self) -> str:
        """Why the fit is of no use, if it is."""
        fitted, *others = (math.hypot(*self.holdout_rmse(model)) for model in MODELS)
        if fitted < min(others):
            return ""
        return "The fit predicts no better than Quanser's model, or than no motion at all. Do not fly on it."

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "log": str(self.log),
            "rig": self.rig,
            "duration": float(self.flight.times[-1]),
            "window": WINDOW,
            "holdout_windows": len(self.holdout),
            "fit_rmse": self.fit_rmse,
            "holdout_rmse": self.holdout_rmse(),
            "nominal_holdout_rmse": self.holdout_rmse("nominal"),
            "still_holdout_rmse": self.holdout_rmse("still"),
            "parameters": {name: estimate._asdict() for name, estimate in self.parameters.items()},
            "undetermined": self.undetermined,
            "assumed": {name: getattr(self.vendor, name) for name in ("pitch_inertia", "yaw_inertia")},
            "warning": self.warning,
        }

    def toml(self) -> str:
        """The scenario as a short file, with each margin beside its value."""
        lines = [f"# {self.warning}"] if self.warning else []
        lines += [f'extends = "{self.rig}"', f'name = "{self.rig}-fitted"', "", "[plant]"]
        for name, (value, margin, unit, determined) in self.parameters.items():
            remark = f"+/- {margin:.2g} {unit}".rstrip() + ("" if determined else "; not determined")
            lines.append(f"{name} = {value:.4g}  # {remark}")
        return "\n".join(lines) + "\n"

    def save(self, out: str | Path | None = None) -> Path:
        """Write scenario.toml, summary.json and report.html into a new or empty folder, and return it."""
        from quietloop.analysis.identify.report import report

        folder = new_folder(f"identify-{self.rig}", None if out is None else Path(out))
        with replacing(folder, f"cannot write the fit in {folder}") as draft:
            draft("report.html").write_text(report(self).html(), encoding="utf-8")
            draft("scenario.toml").write_text(self.toml(), encoding="utf-8")
            draft("summary.json").write_text(json.dumps(self.summary, indent=2) + "\n", encoding="utf-8")
        return folder
