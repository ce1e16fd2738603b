"""Run by test_conda.py: Zarr stores, against zarr-python."""

import functools
import http.server
import json
import os
import pickle
import random
import shutil
import threading
import zipfile
from pathlib import Path

import numcodecs
import numpy as np
import pytest
import zarr
from conda_columns import inside  # noqa: F401
from conda_parquet import cached, decoded
from zarr import codecs

import tenon

pytestmark = pytest.mark.filterwarnings("ignore")
ROWS = np.arange(600 * 40, dtype="f4").reshape(600, 40)
TYPES = ["?", "i1", "u2", "i4", "u8", "f2", "f4", "f8", "c8", "M8[ms]", "U3"]


def require_rows(source, want, **options):
    ids = np.random.default_rng(0).integers(0, len(want), 2 * len(want))
    for context in cached(), cached(), cached(cache_base_size=0):
        table = tenon.Table(source, context, **options)
        assert (table.shape, table.dtype.kind) == (want.shape, want.dtype.kind)
        for index in ids[:3], ids, slice(None), slice(1, None, 2), ids, (slice(None), *(-1 for _ in want.shape[1:])):
            np.testing.assert_array_equal(table[index], want[index])


def random_options(draw, shape):
    chunks = tuple(draw.choice([it, draw.randint(1, it + 2)]) for it in shape)
    if draw.random() < 0.4:
        compressor = draw.choice(
            [
                None,
                numcodecs.Blosc("lz4"),
                numcodecs.Blosc("zstd", shuffle=2),
                numcodecs.Zlib(),
                numcodecs.GZip(),
                numcodecs.Zstd(),
                numcodecs.LZ4(),
                numcodecs.BZ2(),
            ]
        )
        filters = draw.choice([None, numcodecs.CRC32(), numcodecs.Adler32(), numcodecs.Shuffle(1)])
        keys = {"name": "v2", "separator": draw.choice("./")}
        return dict(
            zarr_format=2,
            chunks=chunks,
            compressors=compressor,
            filters=filters,
            order=draw.choice("CF"),
            chunk_key_encoding=keys,
        )
    compressors = draw.sample(
        [codecs.ZstdCodec(), codecs.GzipCodec(), codecs.BloscCodec(), codecs.Crc32cCodec()], draw.randint(0, 2)
    )
    filters = [
        codecs.TransposeCodec(order=draw.sample(range(len(shape)), len(shape))) for _ in range(draw.randint(0, 2))
    ]
    shards = {"shape": tuple(it * draw.randint(1, 3) for it in chunks), "index_location": draw.choice(["start", "end"])}
    return dict(
        chunks=chunks,
        compressors=compressors,
        filters=filters,
        shards=draw.choice([None, shards]),
        serializer=codecs.BytesCodec(endian=draw.choice(["little", "big"])),
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("TENON_TEST_SEEDS", "60"))))
def test_random_arrays(seed):
    draw = random.Random(seed)
    shape = (draw.randint(1, 30), *(draw.randint(1, 6) for _ in range(draw.randint(0, 3))))
    values = np.random.default_rng(seed).integers(0, 100, shape).astype(draw.choice(TYPES))
    fill = {"f": draw.choice([np.nan, -np.inf, 0.1, 1e-6]), "c": 1 + 2j, "U": "é€", "M": np.datetime64("NaT")}
    array = zarr.create_array(
        "a.zarr",
        shape=shape,
        dtype=values.dtype,
        fill_value=fill.get(values.dtype.kind, 1),
        attributes={"odd": float("nan")},
        **random_options(draw, shape),
    )
    written = slice(draw.choice([0, len(values) // 2]), None)
    array[written] = values[written]
    source = "a.zarr" if seed % 3 else shutil.make_archive("a", "zip", *draw.choice([("a.zarr",), (".", "a.zarr")]))
    require_rows(source, array[:])


@pytest.mark.parametrize("version", [2, 3])
def test_groups_and_text(version):
    with zarr.storage.ZipStore("g.zip", mode="w") as store:
        for place in store, "g.zarr":
            group = zarr.open_group(place, mode="w", zarr_format=version)
            group.create_array("deep/er/x", data=ROWS, chunks=(64, 40))
            group.create_array("words", shape=(600,), dtype=str, chunks=(50,), fill_value="none")[:100] = [
                "é" * it for it in range(100)
            ]
            group.create_array("pairs", shape=(600, 3), dtype=str, chunks=(7, 2))[:] = ROWS[:, :3].astype(str)
    for source in "g.zarr", "g.zarr/", "g.zip":
        assert list(tenon.members(source)) == ["deep/er/x", "pairs", "words"]
        batch = tenon.Dataset(source)[[599, 2, 0, 99]]
        assert batch["words"] == ["none", "éé", "", "é" * 99]
        assert batch["pairs"] == ROWS[[599, 2, 0, 99], :3].astype(str).tolist()
        assert (batch["deep/er/x"] == ROWS[[599, 2, 0, 99]]).all()
        assert tenon.RaggedTable(source, member="words")[3].tobytes().decode() == "ééé"
        with pytest.raises(tenon.InvalidArgumentError, match="no member 'word'.*words"):
            tenon.Table(source, member="word")
    require_rows("g.zarr/deep/er/x", ROWS)


@pytest.fixture
def web():
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

        log_error = log_request

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=".")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


@pytest.mark.parametrize("version", [2, 3])
def test_ten_million_chunks_open_at_once_over_http(web, version):
    address, asked = web
    group = zarr.open_group("g.zarr", zarr_format=version)
    group.create_array("a/x", shape=(10**9, 4), chunks=(100, 4), dtype="i4", fill_value=7)[10**8] = 1
    table = tenon.Table(f"{address}/g.zarr", cached(), member="a/x")
    assert table[[10**8, 10**9 - 1]].tolist() == [[1] * 4, [7] * 4]
    assert len(asked) < 40
    with pytest.raises(tenon.BadFormatError, match="cannot be listed"):
        tenon.members(f"{address}/g.zarr")
    zarr.consolidate_metadata("g.zarr")
    assert list(tenon.members(f"{address}/g.zarr")) == ["a/x"]


@pytest.mark.parametrize("shards", [None, (200, 40)])
def test_chunks_are_decoded_once_for_the_node_until_they_are_rewritten(shards):
    array = zarr.create_array("a.zarr", shape=ROWS.shape, dtype="f4", chunks=(50, 40), shards=shards)
    array[:400] = ROWS[:400]
    first, second, unkept = cached(), cached(), cached(cache_base_size=0, storage_base_decoded_memory=1)
    old = tenon.Table("a.zarr", unkept)
    assert (tenon.Table("a.zarr", first)[:] == tenon.Table("a.zarr", second)[:]).all() and old[[3, 300, 100]].any()
    assert (decoded(first), decoded(second)) == (12, 0)
    for row in 3, 599:
        array[row] = -1
        require_rows("a.zarr", array[:])
    array[:200] = 0  # This removes the objects.
    require_rows("a.zarr", array[:])
    if not shards:
        with pytest.raises(tenon.ChangedError, match="c/0/0"):
            old[3]


def test_a_store_that_is_gone_gives_no_fill_values():
    zarr.create_array("a.zarr", data=ROWS, chunks=(50, 40))
    table, elsewhere = tenon.Table("a.zarr", cached()), pickle.dumps(tenon.Table("a.zarr"))
    os.chdir("cache")
    assert (table[0] == ROWS[0]).all() and (pickle.loads(elsewhere)[599] == ROWS[599]).all()
    os.rename("../a.zarr", "../b.zarr")
    with pytest.raises(tenon.ChangedError):
        table[300]


def test_damage_names_the_chunk_and_spares_the_others():
    zarr.create_array("a.zarr", data=ROWS, chunks=(50, 40), shards=(100, 40), compressors=codecs.Crc32cCodec())
    for shard, place in (0, 10), (1, -10):
        content = bytearray(Path(f"a.zarr/c/{shard}/0").read_bytes())
        content[place] ^= 1
        Path(f"a.zarr/c/{shard}/0").write_bytes(content)
    table = tenon.Table("a.zarr", cached())
    for row in 0, 100:
        with pytest.raises(tenon.BadFormatError, match=f"c/{row // 100}/0: .*checksum"):
            table[row]
    assert (table[200:] == ROWS[200:]).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"chunks": [2**31, 40]}, "limit is 4.0 GiB"),
        ({"compressor": {"id": "zfpy"}}, "needs the codec zfpy"),
        ({"chunks": [0, 40]}, "do not fit its shape"),
        ({"dtype": "|O"}, "which Tenon lacks"),
        ({"shape": [-1]}, "damaged"),
    ],
)
def test_what_is_refused_says_why(change, cause):
    zarr.create_array("a.zarr", data=ROWS, zarr_format=2)
    Path("a.zarr/.zarray").write_text(json.dumps({**json.loads(Path("a.zarr/.zarray").read_text()), **change}))
    with pytest.raises(tenon.BadFormatError, match=cause):
        tenon.Table("a.zarr")


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_the_checksums_of_a_zip_archive_are_verified(method):
    with zarr.storage.ZipStore("a.zip", mode="w", compression=method) as store:
        zarr.create_array(store, data=ROWS, chunks=ROWS.shape, compressors=None)
    content = bytearray(Path("a.zip").read_bytes())
    content[content.rindex(b"c/0/0") - 30] ^= 1
    Path("a.zip").write_bytes(content)
    with pytest.raises(tenon.BadFormatError, match="CRC"):
        tenon.Table("a.zip")[0]
