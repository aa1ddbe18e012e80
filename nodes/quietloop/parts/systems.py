"""Linear systems, given as matrices, as a transfer function, or as python-control's and SciPy's objects."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import PlainValidator, model_validator

from quietloop.errors import InputError
from quietloop.native import Matrix, interpreted
from quietloop.parts.settings import BadKey, Settings
from quietloop.parts.units import numbers

MAX_STATES = 200


def _matrix(value: Any) -> Any:
    try:
        matrix = np.array(value, float)
    except (TypeError, ValueError, OverflowError):
        matrix = np.array(np.nan)
    if matrix.ndim > 2 or not matrix.size or not np.isfinite(matrix).all():
        raise ValueError("expected a list of rows of equal length, such as [[0, 1], [-2, -3]]")
    return matrix


Rows = Annotated[Any, PlainValidator(_matrix)]
Coefficients = Annotated[Any, numbers({})]


def shaped(key: str, given: Any, rows: int | None, columns: int | None) -> Matrix:
    """`given` as a matrix. A flat list may stand for one row or one column."""
    matrix = np.atleast_2d(given)
    matrix = matrix.T if np.ndim(given) == 1 and rows not in (None, 1) else matrix
    if matrix.shape != (rows or len(matrix), columns or matrix.shape[1]):
        wanted = " and ".join(f"{n} {what}{'s' * (n != 1)}" for n, what in ((rows, "row"), (columns, "column")) if n)
        raise BadKey(key, f"expected {wanted}, not {matrix.shape[0]} by {matrix.shape[1]}")
    return np.ascontiguousarray(matrix)


class System(Settings):
    """A, B, C and D, or the coefficients of a transfer function, from the highest power down."""

    A: Rows | None = None
    B: Rows | None = None
    C: Rows | None = None
    """By default, the first state."""
    D: Rows | None = None
    numerator: Coefficients | None = None
    denominator: Coefficients | None = None

    @model_validator(mode="after")
    def _check_system(self) -> Self:
        if len(self.matrices()[0]) > MAX_STATES:
            raise BadKey("A", f"past the limit of {MAX_STATES} states")
        return self

    @interpreted
    def matrices(self) -> tuple[Matrix, Matrix, Matrix, Matrix]:
        is_fraction = self.numerator is not None or self.denominator is not None
        for key in ("numerator", "denominator") if is_fraction else "AB":
            if getattr(self, key) is None:
                raise BadKey(key, "is required: give A and B, or numerator and denominator")
        if is_fraction:
            if extra := [key for key in "ABCD" if getattr(self, key) is not None]:
                raise BadKey(extra[0], "give either matrices, or numerator and denominator")
            return _realised(self.numerator, self.denominator)
        n = len(np.atleast_1d(np.asarray(self.A)))
        A, B = shaped("A", self.A, n, n), shaped("B", self.B, n, None)
        C = np.eye(1, n) if self.C is None else shaped("C", self.C, None, n)
        size = len(C), B.shape[1]
        return A, B, C, np.zeros(size) if self.D is None or not self.D.any() else shaped("D", self.D, *size)


def _realised(numerator: Any, denominator: Any) -> tuple[Matrix, Matrix, Matrix, Matrix]:
    """The observable canonical form, whose first state is the output."""
    b, a = (np.trim_zeros(np.atleast_1d(np.array(each, float)), "f") for each in (numerator, denominator))
    if not len(a):
        raise BadKey("denominator", "must not be zero")
    if len(b) > len(a):
        raise BadKey("numerator", "its degree must not exceed the denominator's; add a fast pole")
    b, a, n = np.pad(b, (len(a) - len(b), 0)) / a[0], a / a[0], len(a) - 1
    A = np.eye(n, k=1) - np.outer(a[1:], np.eye(1, n))
    return A, (b[1:] - b[0] * a[1:]).reshape(n, 1), np.eye(1, n), b[:1].reshape(1, 1)


def is_system(value: Any) -> bool:
    return any(base.__name__ in ("LTI", "LinearTimeInvariant") for base in type(value).__mro__)


def table_of(system: Any) -> dict[str, Any]:
    """The table of kind "linear" for a system of python-control or SciPy."""
    if hasattr(system, "to_tf") and hasattr(system, "zeros") and hasattr(system, "gain"):
        system = system.to_tf()
    if hasattr(system, "A") and np.size(system.A):
        given = {key: getattr(system, key) for key in "ABCD"}
    elif hasattr(system, "num"):
        given = _from_fractions(system)
    else:
        raise InputError(f"{type(system).__name__}: expected a transfer function, or a state space that has states")
    table = {"kind": "linear", **dict.fromkeys(System.model_fields)} | {k: np.array(given[k]).tolist() for k in given}
    return table | ({"sample_time": system.dt} if system.dt else {})


def _from_fractions(system: Any) -> dict[str, Any]:
    if np.ndim(system.den[0]) == 0:  # SciPy's has one denominator, and a numerator for each output.
        grid = [[(numerator, system.den)] for numerator in np.atleast_2d(system.num)]
    else:
        grid = [list(zip(*rows, strict=True)) for rows in zip(system.num, system.den, strict=True)]
    outputs, inputs = len(grid), len(grid[0])
    if (outputs, inputs) == (1, 1):
        return dict(zip(("numerator", "denominator"), grid[0][0], strict=True))

    from scipy.linalg import block_diag

    try:
        A, B, C, D = (block_diag(*each) for each in zip(*(_realised(*f) for row in grid for f in row), strict=True))
    except BadKey as fault:
        raise InputError(f"a transfer function's {fault.key}: {fault}") from None
    spread, gather = np.tile(np.eye(inputs), (outputs, 1)), np.kron(np.eye(outputs), np.ones(inputs))
    B, C, D = B @ spread, gather @ C, gather @ D @ spread
    # Entries that share a pole each got a state for it. The spare ones could be neither controlled nor observed.
    A, B, C = _reachable(A, B, C)
    A, C, B = (matrix.T for matrix in _reachable(A.T, C.T, B.T))
    return {"A": A, "B": B, "C": C, "D": D}


def _reachable(A: Matrix, B: Matrix, C: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    from scipy.linalg import orth

    basis = orth(B, 1e-10)
    for _ in A:
        basis = orth(np.hstack([basis, A @ basis / max(1.0, np.abs(A).max())]), 1e-10)
    return basis.T @ A @ basis, basis.T @ B, C @ basis


def add_product(target: Any, matrix: Matrix, vector: Any) -> None:
    """target += matrix @ vector"""
    for i in range(len(matrix)):
        for j in range(len(vector)):
            target[i] += matrix[i, j] * vector[j]
