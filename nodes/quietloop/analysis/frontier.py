"""The picture of error against traffic, which comparisons and sweeps share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

LOG_AXIS = {"type": "log", "tickformat": "~g", "minorloglabels": "complete"}


def pareto(traffic: NDArray[np.float64], error: NDArray[np.float64]) -> NDArray[np.intp]:
    """The indices of the points that no other beats on both counts, from the least traffic up."""
    order = np.lexsort((error, traffic))
    best_before = np.minimum.accumulate(np.concatenate([[np.inf], error[order]]))[:-1]
    return order[error[order] < best_before]


def frontier(traces: list[dict[str, Any]], output: str) -> dict[str, Any]:
    """A Plotly figure of scatter `traces`, whose x is messages a second and whose y is settled RMSE."""
    layout = {
        "height": 460,
        "margin": {"t": 80},
        "showlegend": True,
        "xaxis": LOG_AXIS | {"title": {"text": "messages a second, both links"}},
        "yaxis": LOG_AXIS | {"title": {"text": f"settled RMSE, {output}"}},
    }
    return {"data": traces, "layout": layout}
