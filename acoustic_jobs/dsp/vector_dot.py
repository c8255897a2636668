"""Short dot products in vector instructions, for use inside Numba kernels.

Numba's own loops reach vector speed only over hundreds of values, and a filter has a few dozen.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16
# Dot products that are made together, so that they share the work of adding up their lanes.
GROUP = 8


@intrinsic  # type: ignore[untyped-decorator]
def blended_dots(
    _typing: Any,
    taps: Any,
    values: Any,
    rows: Any,
    blends: Any,
    starts: Any,
    out: Any,
    place: Any,
    column: Any,
    at: Any,
) -> tuple[Any, Callable[..., Any]]:
    """Sets GROUP values from `out[at]` on. Each is the dot product of `values[start:]` with a mix
    of two neighbouring rows of `taps`: `1 - blend` of the one that begins at the flat index `row`,
    and `blend` of the next.

    Those three come from `[place, column]` of their tables, and from the places below it.
    All arrays are contiguous, a row's length is a multiple of LANES, and no bounds are checked.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        *arrays, place, column, at = arguments
        table, series, rows, blends, starts, out = (
            context.make_array(kind)(context, builder, array)
            for kind, array in zip(signature.args, arrays, strict=False)
        )
        length, columns = (builder.extract_value(each.shape, 1) for each in (table, rows))
        vectors = _Vectors(builder)

        def item(array: Any, member: int) -> Any:
            above = builder.mul(builder.add(place, place.type(member)), columns)
            return builder.load(builder.gep(array.data, [builder.add(above, column)]))

        members = [
            (
                builder.gep(table.data, [item(rows, member)]),
                builder.gep(series.data, [item(starts, member)]),
                vectors.repeat(item(blends, member)),
                cgutils.alloca_once_value(builder, vectors.zeros),
            )
            for member in range(GROUP)
        ]
        steps = cgutils.for_range_slice(builder, length.type(0), length, length.type(LANES))
        with steps as (tap, _):
            for row, window, blend, sums in members:
                low, high = (vectors.load(row, each) for each in (tap, builder.add(tap, length)))
                weights = vectors.add_product(low, blend, builder.fsub(high, low))
                total = vectors.add_product(builder.load(sums), weights, vectors.load(window, tap))
                builder.store(total, sums)
        totals = vectors.totals([builder.load(sums) for *_, sums in members])
        target = builder.gep(out.data, [at])
        builder.store(totals, builder.bitcast(target, totals.type.as_pointer()), align=4)

    return types.void(taps, values, rows, blends, starts, out, *[types.intp] * 3), generate


class _Vectors:
    """Writes instructions on vectors of float32."""

    def __init__(self, builder: Any) -> None:
        self._builder = builder
        self.zeros = ir.Constant(ir.VectorType(ir.FloatType(), LANES), None)

    def load(self, array: Any, index: Any) -> Any:
        place = self._builder.gep(array, [index])
        return self._builder.load(
            self._builder.bitcast(place, self.zeros.type.as_pointer()), align=4
        )

    def repeat(self, value: Any) -> Any:
        lanes = self._builder.insert_element(self.zeros, value, ir.IntType(32)(0))
        return self._pick(lanes, lanes, [0] * LANES)

    def add_product(self, total: Any, left: Any, right: Any) -> Any:
        product = self._builder.fmul(left, right, flags=["contract"])
        return self._builder.fadd(total, product, flags=["contract"])

    def totals(self, vectors: list[Any]) -> Any:
        """One vector that holds the sum of each one's lanes. Their number is a power of two."""
        count = len(vectors)
        while len(vectors) > 1:
            vectors = [*map(self._add_neighbours, vectors[::2], vectors[1::2])]
        (sums,) = vectors
        while (lanes := sums.type.count) > count:
            sums = self._add_neighbours(sums, sums, lanes)
        return sums

    def _add_neighbours(self, one: Any, other: Any, lanes: int = 2 * LANES) -> Any:
        even, odd = (self._pick(one, other, [*range(first, lanes, 2)]) for first in (0, 1))
        return self._builder.fadd(even, odd)

    def _pick(self, one: Any, other: Any, lanes: list[int]) -> Any:
        mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
        return self._builder.shuffle_vector(one, other, mask)
