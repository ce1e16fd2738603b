"""Run by test_conda.py: Parquet files, against their writers."""

import json
import os
import random
import shutil
import subprocess
from pathlib import Path

import datasets
import duckdb
import numpy as np
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conda_columns import CHAT, MIXED, inside, require_same, rows_of  # noqa: F401
from random_columns import random_table
from test_members import TOOL

import tenon

CODECS = ["none", "snappy", "gzip", "brotli", "zstd", "lz4"]
VECTORS = np.random.default_rng(0).standard_normal((6000, 256), np.float32)
IDS = np.random.default_rng(1).integers(0, len(VECTORS), 500)


def cached(**parameters):
    os.makedirs("cache", exist_ok=True)
    return tenon.Context({"cache_disk_dir": os.path.abspath("cache"), **parameters})


def cache_bytes():
    return sum(it.stat().st_blocks * 512 for it in Path("cache").rglob("*") if it.is_file())


def decoded(context):
    return context.counters().get("storage.parts_decoded", 0)


def lists(values, offsets):
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), values.reshape(-1))


def vectors_file(name="v.parquet", **options):
    pq.write_table(pa.table({"v": lists(VECTORS, np.arange(len(VECTORS) + 1) * 256)}), name, **options)
    return name


def encodings_for(table, draw, options):
    by_type = {
        "INT32": ["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
        "INT64": ["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
        "FLOAT": ["BYTE_STREAM_SPLIT"],
        "DOUBLE": ["BYTE_STREAM_SPLIT"],
        "BOOLEAN": ["RLE"],
        "BYTE_ARRAY": ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"],
        "FIXED_LEN_BYTE_ARRAY": ["DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"],
    }
    pq.write_table(table[:0], "empty.parquet", **options)
    return {
        it.path: draw.choice([*by_type[it.physical_type], "PLAIN"]) for it in pq.ParquetFile("empty.parquet").schema
    }


@pytest.mark.parametrize("seed", range(int(os.environ.get("TENON_TEST_SEEDS", "100"))))
def test_random_schemas(seed):
    draw = random.Random(seed)
    table = random_table(draw, draw.choice([1, 50, 400, 3000]), 4)
    options = {
        "compression": draw.choice(CODECS),
        "data_page_version": draw.choice(["1.0", "2.0"]),
        "data_page_size": draw.choice([1, 500, None]),
        "write_batch_size": draw.choice([3, 100, None]),
        "row_group_size": draw.choice([97, None]),
        "write_page_index": draw.random() < 0.5,
        "write_page_checksum": draw.random() < 0.5,
        "store_schema": draw.random() < 0.7,
        "dictionary_pagesize_limit": draw.choice([200, None]),
        "store_decimal_as_integer": draw.random() < 0.5,
    }
    if draw.random() < 0.5:
        options.update(use_dictionary=False, column_encoding=encodings_for(table, draw, options))
    pq.write_table(table, "t.parquet", **options)
    if not options["store_schema"]:
        table = table.cast(pq.read_schema("t.parquet"))
    for context in cached(), cached(), cached(cache_base_size=0):
        require_same(data := tenon.Dataset("t.parquet", context), table, seed)
    assert pa.record_batch(data[:1]).schema.types == table.schema.types
    leaves = tenon.members("t.parquet")
    with pa.ipc.new_file("t.arrow", table.schema) as writer:
        writer.write_table(table)
    assert rows_of(tenon.Dataset("t.parquet", context, members=leaves)[:]) == rows_of(
        tenon.Dataset("t.arrow", members=leaves)[:]
    )


@pytest.mark.parametrize("writer", ["pyarrow", "datasets", "polars", "duckdb", "as spark"])
def test_each_writer_by_default(writer):
    random = np.random.default_rng(2)
    offsets = np.concatenate([[0], np.cumsum(random.integers(0, 200, len(VECTORS)))])
    table = pa.table(
        {
            "label": np.arange(len(VECTORS)) % 7,
            "v": lists(VECTORS, np.arange(len(VECTORS) + 1) * 256),
            "tokens": lists(random.integers(0, 50_000, offsets[-1], np.int32), offsets),
            "chat": CHAT * 1500,
            "text": [random.bytes(it % 600).hex() for it in range(len(VECTORS))],
            "image": [random.bytes(700) for _ in VECTORS],
        }
    )
    {
        "pyarrow": lambda it: pq.write_table(table, it),
        "datasets": lambda it: datasets.Dataset(table).to_parquet(it),
        "polars": lambda it: polars.from_arrow(table).write_parquet(it),
        "duckdb": lambda it: duckdb.from_arrow(table).write_parquet(it),
        "as spark": lambda it: pq.write_table(
            table, it, flavor="spark", write_page_index=True, write_page_checksum=True, store_schema=False
        ),
    }[writer]("t.parquet")
    for context in cached(), cached(cache_base_size=0, storage_base_decoded_memory="1m"):
        data = tenon.Dataset("t.parquet", context)
        assert rows_of(data[IDS]) == table.take(IDS).to_pylist() and rows_of(data[:900]) == table[:900].to_pylist()
        vectors = tenon.Table("t.parquet", context, member="v")
        assert np.array_equal(vectors[IDS], VECTORS[IDS]) and np.array_equal(vectors[:], VECTORS)
        tokens = tenon.RaggedTable("t.parquet", context, member="tokens")
        assert tokens[IDS].tolist() == table["tokens"].take(IDS).to_pylist()
        assert np.array_equal(tokens.lengths(), np.diff(offsets))


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("codec", CODECS)
def test_literals_stay_in_place_and_other_pages_are_decoded_once_for_the_node(codec, version):
    file = vectors_file(compression=codec, use_dictionary=False, data_page_version=version)
    first, later = cached(), cached()
    assert tenon.Table(file, first).shape == VECTORS.shape and cache_bytes() == 0
    for context in first, later:
        assert np.array_equal(tenon.Table(file, context)[IDS], VECTORS[IDS])
    assert decoded(first) > 5 and decoded(later) == 0
    assert (cache_bytes() < 0.03 * VECTORS.nbytes) == (codec in ("none", "snappy", "lz4"))


def test_the_command_does_the_first_touches():
    context = cached()
    pq.write_table(MIXED, "mixed.parquet")
    for file in vectors_file(compression="zstd"), "mixed.parquet":
        subprocess.run([TOOL, "cache", "load", file, "--mca", "cache_disk_dir", os.path.abspath("cache")], check=True)
        tenon.Dataset(file, context)[::3]
    assert decoded(context) == 0


@pytest.mark.parametrize(
    "harm", [shutil.rmtree, lambda it: [os.truncate(file, 0) for file in it.rglob("*") if file.is_file()]]
)
def test_losing_the_cache_fails_no_gather(harm):
    table = tenon.Table(vectors_file(compression="zstd"), cached())
    for ids in IDS[:2], IDS, IDS:
        assert np.array_equal(table[ids], VECTORS[ids])
        harm(next(Path("cache").iterdir()))


def test_a_rewritten_file_is_not_read_from_the_old_ones_pages():
    context = cached()
    for first in range(3):
        pq.write_table(
            pa.table({"x": np.arange(first, first + 1000)}), "t.parquet", compression="zstd", write_statistics=False
        )
        assert (table := tenon.Table("t.parquet", context))[5] == first + 5
    pq.write_table(pa.table({"x": [1]}), "t.parquet")
    with pytest.raises(tenon.ChangedError):
        table[5]


@pytest.mark.parametrize("has_index", [False, True])
def test_a_row_of_another_length_shifts_no_other(has_index):
    """The counts in the footer, and in every page's header, allow one length."""
    lengths = np.full(len(VECTORS), 256)
    lengths[[10, 11, 5000]] = 128, 128, 512
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    pq.write_table(
        pa.table({"v": lists(VECTORS, offsets)}), "t.parquet", write_page_index=has_index, use_dictionary=False
    )
    table = tenon.Table("t.parquet", cached())
    assert np.array_equal(table[[3000, 9, 5001]], VECTORS[[2999, 9, 5001]])
    for row, length in (10, 128), (5000, 512):
        with pytest.raises(tenon.BadFormatError, match=f"{length} values, and not 256"):
            table[row]


@pytest.mark.parametrize("codec", ["none", "snappy", "zstd"])
def test_a_wrong_checksum_is_an_error_for_its_page(codec):
    file = Path(vectors_file(compression=codec, use_dictionary=False, write_page_checksum=True, write_page_index=True))
    stored = bytearray(file.read_bytes())
    stored[len(stored) // 2] ^= 1
    file.write_bytes(stored)
    for context in cached(), cached(cache_base_size=0):
        assert np.array_equal((table := tenon.Table(file, context))[0], VECTORS[0])
        with pytest.raises(tenon.BadFormatError, match="checksum"):
            table[:]


@pytest.mark.parametrize("codec", CODECS)
def test_random_damage_gives_an_error_or_rows(codec):
    draw, context, refused = random.Random(codec), cached(cache_base_size=0), 0
    pq.write_table(
        random_table(draw, 60, 8), "t.parquet", compression=codec, write_page_index=codec < "m", store_schema=False
    )
    whole = Path("t.parquet").read_bytes()
    for _ in range(300):
        stored = bytearray(whole)
        stored[draw.randrange(len(stored))] = draw.randrange(256)
        Path("t.parquet").write_bytes(stored)
        try:
            data = tenon.Dataset("t.parquet", context)
            assert data[:60].num_rows <= 60
        except tenon.BadFormatError:
            refused += 1
    assert refused > 10


def test_pages_that_outgrow_their_room_are_still_read():
    texts = ["x" * 20_000 + str(it) for it in range(1000)]
    pq.write_table(pa.table({"text": texts}), "t.parquet", use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY")
    assert tenon.Dataset("t.parquet", cached())[[999, 3]]["text"] == [texts[999], texts[3]]


def test_what_is_refused_is_named_and_other_columns_open():
    duckdb.sql("copy (select 1 as x, interval 3 day as span) to 't.parquet'")
    assert tenon.Table("t.parquet", member="x")[0] == 1 and "INTERVAL" in tenon.Dataset("t.parquet").left_out["span"]
    pq.write_table(pa.table({"a": [1], "b": [2]}), "two.parquet", compression={"a": "zstd", "b": "gzip"})
    for lacking in "zstd", "zstd,libdeflate", "zstd,zlib":
        data = tenon.Dataset("two.parquet", tenon.Context({"codec": f"^{lacking}", "cache_base_size": 0}))
        assert data[0] == {"b": 2} and "needs the codec zstd" in data.left_out["a"]
    whole = Path("t.parquet").read_bytes()
    for stored, cause in (b"PARE" + whole[4:-4] + b"PARE", "encrypted"), (whole[:-9], "truncated"):
        Path("bad.parquet").write_bytes(stored)
        with pytest.raises(tenon.BadFormatError, match=cause):
            tenon.Table("bad.parquet", member="x")


def test_a_directory_is_its_parts():
    os.mkdir("parts")
    for number in 0, 1, 2, 10:
        pq.write_table(pa.table({"x": [number]}), f"parts/part-{number}.parquet")
    with pytest.raises(tenon.BadFormatError, match="^parts: .*with a pattern or as a list"):
        tenon.Table("parts")
    Path("parts/_SUCCESS").touch(), Path("parts/.part-0.parquet.crc").touch()
    assert tenon.Table("parts")[:].tolist() == [0, 1, 2, 10] == tenon.Dataset("parts/")[:]["x"].tolist()
    for name, cause in ("_temporary", "has not finished"), ("_delta_log", "which of its files"):
        os.mkdir(f"parts/{name}")
        with pytest.raises(tenon.BadFormatError, match=cause):
            tenon.Table("parts")
        os.rmdir(f"parts/{name}")
    pq.write_to_dataset(pa.table({"year": [9, 10, 9], "x": [1, 2, 3]}), "hive", ["year"])
    assert tenon.Table("hive", member="x")[:].tolist() == [1, 3, 2]


def test_it_is_described_served_and_pinned():
    pq.write_table(MIXED, "mixed.parquet")
    listed = json.loads(subprocess.check_output([TOOL, "describe", "--json", "mixed.parquet"]))["members"]
    assert [it["name"] for it in listed if not it.get("has_nulls")] == ["vector"]
    pq.write_table(pa.table({"tokens": [[1], [], [2, 3, 4]] * 5}), "tokens.parquet")
    context = cached(transport_base_key_file="key")
    with tenon.transport.Server(context) as server:
        server.serve("v", vectors_file()), server.serve("tokens", "tokens.parquet"), server.start()
        assert np.array_equal(tenon.Table(f"tenon://{server.address}/v", context)[IDS], VECTORS[IDS])
        assert tenon.RaggedTable(f"tenon://{server.address}/tokens", context)[12:].tolist() == [[1], [], [2, 3, 4]]
    (table := tenon.Table("v.parquet", context)).pin()
    assert np.array_equal(table.enqueue(IDS, np.empty_like(VECTORS[IDS])), VECTORS[IDS])


def test_rows_that_span_pages():
    """pyarrow 17 wrote the file. Later versions end each page with a row."""
    path, context = Path(__file__).parent / "data/rows-across-pages.parquet", cached()
    want = pq.read_table(path)
    tenon.Dataset(path, context, members=["plain"])[450]
    assert cache_bytes() < want["plain"].nbytes / 3
    for ids in np.random.default_rng(0).permutation(len(want)), np.arange(len(want)):
        assert pa.table(tenon.Dataset(path, context)[ids]).to_pylist() == want.take(ids).to_pylist()


def test_a_page_that_expands_greatly_is_decoded_in_pieces():
    duckdb.sql("copy (select repeat([range // 700], 2048) mask from range(20000)) to 'x.parquet'")
    table = tenon.Table("x.parquet", cached())
    assert (table[12345] == 12345 // 700).all()
    assert cache_bytes() < 20 << 20
    assert (table[::7] == np.arange(0, 20000, 7)[:, None] // 700).all()


def test_a_column_of_nulls_with_values_is_damaged():
    pq.write_table(pa.table({"x": pa.array([0] * 3, pa.date32())}), "0.parquet", store_schema=False)
    Path("0.parquet").write_bytes(Path("0.parquet").read_bytes().replace(b"\x4c\x6c", b"\x4c\xbc"))
    pq.write_table(pa.table({"x": ["a", "b", "c"]}), "1.parquet")
    with pytest.raises(tenon.BadFormatError, match="type is null has values"):
        tenon.Dataset("*.parquet")[0:6]


def test_a_part_of_empty_lists_joins_lists_of_records():
    parts = [[[], None], [[{"a": 1, "b": "x"}], []]]
    for number, rows in enumerate(parts):
        pq.write_table(pa.table({"calls": rows}), f"{number}.parquet")
    assert tenon.Dataset("*.parquet")[:]["calls"] == parts[0] + parts[1]


@pytest.mark.parametrize(
    ("other", "cause"), [("more/b.parquet", "is no partition"), ("test.parquet", "the splits test, train")]
)
def test_a_directory_loses_and_mixes_no_rows(other, cause):
    os.makedirs("d/more")
    for name in "train.parquet", other:
        pq.write_table(pa.table({"x": [1]}), f"d/{name}")
    with pytest.raises(tenon.BadFormatError, match=cause):
        tenon.Dataset("d")


def test_patterns_name_the_members_of_a_hugging_face_dataset():
    data = datasets.Dataset.from_dict({"meta": [{"a": 1, "b": 2}], "mean": [3], "x": [4]})
    assert list(tenon.Dataset(data, members=["me*"]).members) == ["meta", "mean"]
    assert tenon.Dataset(data, members=["meta/*"])[0] == {"meta/a": 1, "meta/b": 2}
