"""exp, log, tanh and their kin, on whole vectors. LLVM's own would call libm lane by lane.

Each reduces its argument to a range where a short Taylor series is exact to the last bit or two.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tfcore_llvm.ir import I1, Register, Type, Variable

# ln 2, split so that the first part times any exponent is exact.
_LN2_FLOAT = 0.693359375, math.log(2) - 0.693359375
_LN2_DOUBLE = 0.6931471803691238, 1.9082149292705877e-10


class _Format(NamedTuple):
    integer: str
    mantissa_bits: int
    bias: int
    ln2: tuple[float, float]
    exp_terms: int
    log_terms: int


_FORMATS = {
    "float": _Format("i32", 23, 127, _LN2_FLOAT, 7, 4),
    "double": _Format("i64", 52, 1023, _LN2_DOUBLE, 13, 10),
}


def _fma(a: Register, b: Register | float, c: Register | float) -> Register:
    return a.intrinsic("fmuladd", b, c)


def _polynomial(x: Register, coefficients: Sequence[float]) -> Register:
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = _fma(total, x, coefficient)
    return total


def _clamp(x: Register, low: float, high: float) -> Register:
    """NaN passes through."""
    x = (x < low).select(low, x)
    return (x > high).select(high, x)


def _nearest_integer(x: Register, factor: float) -> tuple[Register, Register]:
    """`round(x * factor)`, as a float and an integer. Adding `shift` rounds into the low bits."""
    form = _FORMATS[x.type.scalar]
    shift = x.like(1.5 * 2.0**form.mantissa_bits)
    shifted = _fma(x, factor, shift)
    bits = shifted.convert("bitcast", form.integer) - shift.convert("bitcast", form.integer)
    return shifted - shift, bits


def _power_of_two(exponent: Register, scalar: str) -> Register:
    form = _FORMATS[scalar]
    return (exponent + form.bias).binary("shl", form.mantissa_bits).convert("bitcast", scalar)


def _reduced_exp(x: Register) -> tuple[Register, Register]:
    """`(n, m)` with `exp(x) = 2**n * (1 + m)`."""
    form = _FORMATS[x.type.scalar]
    count, exponent = _nearest_integer(x, 1 / math.log(2))
    rest = _fma(count, -form.ln2[1], _fma(count, -form.ln2[0], x))
    series = [1 / math.factorial(power) for power in range(2, form.exp_terms + 1)]
    return exponent, _fma(rest * rest, _polynomial(rest, series), rest)


def exp(x: Register) -> Register:
    scalar = x.type.scalar
    limit = 0.85 * _FORMATS[scalar].bias
    exponent, excess = _reduced_exp(_clamp(x, -limit, limit))
    # In two steps, since the whole power may be out of range when the result is not.
    half = exponent.binary("ashr", 1)
    return (excess + 1.0) * _power_of_two(half, scalar) * _power_of_two(exponent - half, scalar)


def _moderate_expm1(x: Register) -> Register:
    exponent, excess = _reduced_exp(x)
    scale = _power_of_two(exponent, x.type.scalar)
    return _fma(excess, scale, scale - 1.0)


def expm1(x: Register) -> Register:
    moderate = _moderate_expm1(_clamp(x, -40.0, 40.0))
    return (x > 40.0).select(exp(x), moderate.intrinsic("copysign", x))


def tanh(x: Register) -> Register:
    grown = _moderate_expm1(_clamp(x.intrinsic("fabs") * 2.0, 0.0, 40.0))
    return (grown / (grown + 2.0)).intrinsic("copysign", x)


def log(x: Register) -> Register:
    scalar = x.type.scalar
    form = _FORMATS[scalar]
    # x = 2**exponent * (1 + f), with 1 + f between the square roots of 1/2 and 2.
    bits = x.convert("bitcast", form.integer)
    above_root = bits - x.like(math.sqrt(0.5)).convert("bitcast", form.integer)
    exponent = above_root.binary("ashr", form.mantissa_bits)
    f = (bits - exponent.binary("shl", form.mantissa_bits)).convert("bitcast", scalar) - 1.0
    count = exponent.convert("trunc", "i32").convert("sitofp", scalar)
    # log(1 + f) = 2 atanh(s), and 2 s = f - s f.
    s = f / (f + 2.0)
    square = s * s
    tail = square * _polynomial(square, [2 / (2 * k + 3) for k in range(form.log_terms)])
    small = _fma(count, form.ln2[1], _fma(s, tail - f, f))
    result = _fma(count, form.ln2[0], small)
    result = (x < math.inf).select(result, x)
    result = x.compare("oeq", 0.0).select(-math.inf, result)
    return (x < 0.0).select(math.nan, result)


def log1p(x: Register) -> Register:
    rounded = x + 1.0
    plain = log(rounded)
    corrected = plain + (x - (rounded - 1.0)) / rounded
    is_finite = plain.intrinsic("fabs") < math.inf
    return rounded.compare("oeq", 1.0).select(x, is_finite.select(corrected, plain))


def _sine(x: Register, name: str, quarter_turns: int) -> Register:
    """float32 is reduced in float64. That is exact enough below 2**20; libm does the rest."""
    if x.type.scalar == "double" or not x.type.lanes:
        return by_lanes(name, x)
    function = x.function
    wide = x.convert("fpext", "double")
    count, quadrant = _nearest_integer(wide, 2 / math.pi)
    rest = _fma(count, -6.077100506506192e-11, _fma(count, -1.5707963267341256, wide))
    rest = rest.convert("fptrunc", "float")
    square = rest * rest
    terms = [(-1) ** (power // 2) / math.factorial(power) for power in range(11)]
    sine = _fma(rest * square, _polynomial(square, terms[3::2]), rest).intrinsic("copysign", rest)
    quadrant = quadrant.convert("trunc", "i32") + quarter_turns
    value = (quadrant & 1).compare("ne", 0).select(_polynomial(square, terms[::2]), sine)
    value = (quadrant & 2).compare("ne", 0).select(value * -1.0, value)
    if not quarter_turns:
        value = x.compare("oeq", 0.0).select(x, value)
    result = Variable(value)
    is_large = x.intrinsic("fabs") > 2.0**20
    any_large = function.call(I1, f"llvm.vector.reduce.or.{is_large.type.suffix}", is_large)
    with function.when(any_large):
        result.set(is_large.select(by_lanes(name, x), value))
    return result.get()


def by_lanes(name: str, *operands: Register) -> Register:
    """A libm function. A loop over lanes compiles far sooner than a call for each."""
    first = operands[0]
    if not first.type.lanes:
        return first.intrinsic(name, *operands[1:])
    function, scalar = first.function, first.type.scalar
    spilled = [function.allocate(first.type) for _ in operands]
    for operand, slot in zip(operands, spilled):
        function.store(operand, slot)
    with function.loop(0, first.type.lanes) as lane:
        addresses = [function.element(slot, scalar, lane) for slot in spilled]
        head, *others = (function.load(Type(scalar), address) for address in addresses)
        function.store(head.intrinsic(name, *others), addresses[0])
    return function.load(first.type, spilled[0])


def sin(x: Register) -> Register:
    return _sine(x, "sin", 0)


def cos(x: Register) -> Register:
    return _sine(x, "cos", 1)
