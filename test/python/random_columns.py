"""Seeded random Arrow types, and arrays of them."""

import decimal

import pyarrow as pa

NUMBERS = [pa.int8(), pa.uint8(), pa.int16(), pa.uint16(), pa.int32(), pa.uint32(), pa.int64(), pa.uint64()]
TIMES = [
    pa.date32(),
    pa.time32("ms"),
    pa.time64("us"),
    pa.timestamp("ms"),
    pa.timestamp("us", "Europe/Paris"),
    pa.duration("us"),
]
OTHERS = [
    pa.bool_(),
    pa.float32(),
    pa.float64(),
    pa.float16(),
    pa.string(),
    pa.large_string(),
    pa.binary(),
    pa.binary(5),
    pa.decimal128(7, 2),
    pa.decimal128(30, 5),
    pa.decimal256(50, 1),
]


def random_type(random, depth=0):
    kind = random.randrange(9) if depth < 4 else 8
    if kind > 4:
        return random.choice(random.choice([NUMBERS, TIMES, OTHERS, OTHERS]))
    inner = random_type(random, depth + 1)
    if kind == 0:
        others = [pa.field(f"f{it}", random_type(random, depth + 1)) for it in range(random.randrange(3))]
        return pa.struct([pa.field("first", inner, random.random() < 0.7), *others])
    if kind == 1:
        return pa.map_(pa.string(), inner)
    return pa.list_(inner, random.randint(1, 3)) if kind == 2 else random.choice([pa.list_, pa.large_list])(inner)


def has_fixed_list(type):
    return pa.types.is_fixed_size_list(type) or any(
        has_fixed_list(type.field(it).type) for it in range(type.num_fields)
    )


def random_value(random, type, nulls, few, is_nullable=True):
    """With `few`, values recur. pyarrow cannot read a null above a fixed list back from Parquet."""
    if is_nullable and random.random() < nulls and not has_fixed_list(type):
        return None
    number = random.randrange(5) if few else random.getrandbits(64)
    if pa.types.is_struct(type):
        return {it.name: random_value(random, it.type, nulls, few, it.nullable) for it in type}
    if pa.types.is_map(type):
        return [(str(it), random_value(random, type.item_type, nulls, few)) for it in range(random.randrange(3))]
    if type.num_fields:
        length = getattr(type, "list_size", None) or random.randrange(4)
        return [random_value(random, type.value_type, nulls, few) for _ in range(length)]
    if pa.types.is_integer(type):
        return number % 2**type.bit_width - pa.types.is_signed_integer(type) * 2 ** (type.bit_width - 1)
    if pa.types.is_decimal(type):
        return decimal.Decimal(number % 10**7 - 5 * 10**6).scaleb(-type.scale)
    if type in (pa.string(), pa.large_string(), pa.binary()):
        text = f"é{number:x}" * (number % 12)
        return text.encode() if type == pa.binary() else text
    if type == pa.binary(5):
        return (number % 2**40).to_bytes(5, "big")
    return (
        number % 2 == 1 if type == pa.bool_() else number % 1000 / 4 if pa.types.is_floating(type) else number % 80000
    )


def random_table(random, rows, columns=5):
    arrays = {}
    for number in range(columns):
        type, nulls, few = random_type(random), random.choice([0, 0, 0.1, 0.9]), random.random() < 0.4
        arrays[f"c{number}"] = pa.array([random_value(random, type, nulls, few) for _ in range(rows)], type)
    return pa.table(arrays)
