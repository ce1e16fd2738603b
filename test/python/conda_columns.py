"""Run by test_conda.py: datasets of Arrow files, against pyarrow."""

import datetime
import decimal
import gc
import pickle
import random
import subprocess

import datasets
import duckdb
import numpy as np
import polars
import pyarrow as pa
import pytest
import torch
from pyarrow import feather
from random_columns import random_table
from test_members import TOOL

import tenon

CHAT = [
    [{"role": "user", "content": "héllo"}, {"role": "bot", "content": None}],
    [],
    None,
    [{"role": "x", "content": ""}],
]
MIXED = pa.table(
    {
        "label": [5, None, 7, 8],
        "text": ["a", "", None, "longer than twelve bytes"],
        "messages": CHAT,
        "tokens": pa.array([[1, 2, 3], [], None, [4, None]], pa.list_(pa.int32())),
        "vector": pa.array([[0, 1], [2, 3], [4, 5], [6, 7]], pa.list_(pa.float32(), 2)),
    }
)


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(table, name="t.arrow", rows=None, new=pa.ipc.new_file, **options):
    with new(name, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, rows)
    return name


def rows_of(batch):
    (rows := pa.record_batch(batch)).validate(full=True)
    return rows.to_pylist()


def require_same(data, table, seed=0):
    wanted, draw = table.to_pylist(), random.Random(seed)
    for ids in [draw.randrange(len(table)) for _ in range(60)], list(range(len(table))), []:
        assert rows_of(data.gather(ids)) == [wanted[it] for it in ids]


@pytest.mark.parametrize("seed", range(40))
def test_random_schemas(seed):
    draw = random.Random(seed)
    table = random_table(draw, draw.randint(1, 300))
    options = {
        "new": draw.choice([pa.ipc.new_file, pa.ipc.new_stream]),
        "rows": draw.choice([None, 7, 100]),
        "compression": draw.choice([None, None, "lz4", "zstd"]),
    }
    data = tenon.Dataset([saved(table[:50], "a.arrow", **options), saved(table[50:], "b.arrow", **options)])
    require_same(data, table, seed)
    assert pa.record_batch(data[:1]).schema == table.schema
    shuffled = tenon.Loader(data, 37, shuffle="blocks", seed=seed)
    for batch, ids in zip(shuffled, tenon.Sampler(len(table), 37, shuffle="blocks", seed=seed), strict=True):
        assert rows_of(batch) == table.take(ids).to_pylist() and len(batch.rows()) == len(ids)
    with open("ids.txt", "w") as ids:
        print(*range(len(table))[::-1], file=ids)
    subprocess.run([TOOL, "gather", "a.arrow", "b.arrow", "--ids", "ids.txt", "-o", "out.arrow"], check=True)
    assert feather.read_table("out.arrow").equals(table.take(np.arange(len(table))[::-1]))


def test_every_layout_gives_its_values():
    texts = pa.array(["short", None, "longer than twelve bytes", "short"] * 5)
    lists = [[1, 2], None, [], [3]] * 5
    records = pa.array([{"a": 1, "b": "x"}, None, {"a": None, "b": "y"}])
    table = pa.table(
        {
            "view": texts.cast(pa.string_view()),
            "bytes": texts.cast(pa.binary_view()),
            "codes": texts.dictionary_encode(),
            "null in the dictionary": texts.dictionary_encode(null_encoding="encode"),
            "nothing": pa.nulls(20),
            "runs": pa.RunEndEncodedArray.from_arrays(pa.array([3, 4, 20], pa.int16()), ["a", None, "c"]),
            "list view": pa.array(lists, pa.list_view(pa.int8())),
            "large": pa.array(lists, pa.large_list_view(pa.int8())),
            "coded records": pa.DictionaryArray.from_arrays(pa.array([0, 1, 2, None] * 5, pa.int8()), records),
            "null vectors": pa.array([[1, 2], None] * 10, pa.list_(pa.int8(), 2)),
            "coded lists": pa.ListArray.from_arrays(list(range(21)), texts.dictionary_encode()),
        }
    )
    for compression in None, "zstd":
        data = tenon.Dataset(saved(table, f"{compression}.arrow", rows=6, compression=compression))
        require_same(data, table)
        for name in table.column_names:
            got = data[:][name]
            assert (got if isinstance(got, list) else got.tolist()) == (
                [[1, 2], [None, None]] * 10 if name == "null vectors" else table[name].to_pylist()
            )
    assert tenon.Dataset("None.arrow", members=["coded records/b"])[:4]["coded records/b"] == ["x", None, "y", None]


@pytest.mark.parametrize("deltas", [False, True])
def test_a_stream_may_replace_its_dictionary_or_add_to_it(deltas):
    words = [["a", "b"], ["a", "b", "c"], ["z"]]
    table = pa.Table.from_batches([pa.record_batch({"x": pa.array(it).dictionary_encode()}) for it in words])
    data = tenon.Dataset(saved(table, new=pa.ipc.new_stream, emit_dictionary_deltas=deltas))
    assert data[:]["x"] == list("ababcz")


def test_what_a_batch_holds():
    data = tenon.Dataset(saved(MIXED))
    batch = data[[3, 2, 1, 0]]
    assert list(batch) == MIXED.column_names and batch.num_rows == 4 and "text" in batch and "other" not in batch
    assert batch["label"].tolist() == [8, 7, None, 5] and type(data[[0, 2]]["label"]) is np.ndarray
    assert batch["vector"].dtype == np.float32 and batch["vector"].tolist() == [[6, 7], [4, 5], [2, 3], [0, 1]]
    assert batch["text"] == MIXED["text"].to_pylist()[::-1] and batch["messages"] == CHAT[::-1]
    tokens = batch["tokens"]
    assert tokens.offsets.tolist() == [0, 2, 2, 2, 5] and tokens[1] is None and tokens[-1].tolist() == [1, 2, 3]
    assert tokens.padded(-1).tolist() == [[4, -1, -1], [-1] * 3, [-1] * 3, [1, 2, 3]]
    row = data[1]
    assert type(row) is dict and (row["label"], row["text"], row["messages"], row["tokens"].size) == (None, "", [], 0)
    assert [it["label"] for it in data] == [5, None, 7, 8] and data[::-2]["text"] == batch["text"][::2]
    assert list(data.gather([0], members=["text", "label"])) == ["text", "label"]
    assert data.gather_async([3, 0]).result()["label"].tolist() == [8, 5]
    assert pickle.loads(pickle.dumps(batch))["text"] == batch["text"] == pickle.loads(pickle.dumps(data))[::-1]["text"]
    with pytest.raises(tenon.OutOfRangeError, match="id 4"):
        data[[0, 4]]


def test_times_decimals_and_tensors():
    cube = np.arange(12, dtype="f4").reshape(2, 2, 3)
    table = pa.table(
        {
            "day": [datetime.date(2020, 1, 2), None],
            "price": [decimal.Decimal("-1.25"), None],
            "time": pa.array([1, 2], pa.timestamp("ns", "UTC")),
            "hash": pa.array([b"ab", None], pa.binary(2)),
            "cube": pa.FixedShapeTensorArray.from_numpy_ndarray(cube),
            "tags": pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int8())),
        }
    )
    batch = tenon.Dataset(saved(table))[:]
    assert batch["day"].tolist() == table["day"].to_pylist() and batch["time"].dtype == "M8[ns]"
    assert all(batch[it] == table[it].to_pylist() for it in ("price", "hash", "tags"))
    assert np.array_equal(batch["cube"], cube) and pa.table(batch).equals(table)


def test_a_batch_goes_to_other_libraries_with_no_copy():
    batch = tenon.Dataset(saved(MIXED))[:]
    rows, vectors = pa.record_batch(batch), batch["vector"]
    assert rows["vector"].values.buffers()[1].address == vectors.ctypes.data
    assert polars.DataFrame(batch).to_dicts() == MIXED.to_pylist()
    assert duckdb.sql("select sum(label), count(text) from batch").fetchall() == [(20, 3)]
    capsules = batch.__arrow_c_array__()
    del batch
    gc.collect()
    assert pa.RecordBatch._import_from_c_capsule(*capsules).equals(rows) and vectors[3, 1] == 7


def test_what_polars_writes():
    frame = polars.DataFrame(
        {
            "text": ["a", None, "b" * 40],
            "kind": polars.Series(["x", "y", "x"], dtype=polars.Categorical),
            "chat": [[{"role": "u"}], [], None],
        }
    )
    frame.write_ipc("t.arrow")
    assert tenon.Dataset("t.arrow")[:].rows() == frame.to_dicts()
    assert bytes(tenon.RaggedTable("t.arrow", member="text")[2]) == b"b" * 40


def test_a_member_that_cannot_be_read_stops_no_other():
    union = pa.UnionArray.from_sparse(pa.array([0, 0], pa.int8()), [pa.array([1, 2])])
    saved(pa.table({"odd": union, "x": [1, 2], "y": [1, 2], "only here": [1, 2]}), "a.arrow")
    saved(pa.table({"odd": union, "x": [3, 4], "y": ["a", "b"]}), "b.arrow")
    data = tenon.Dataset(["a.arrow", "b.arrow"])
    assert data[:]["x"].tolist() == [1, 2, 3, 4] and list(data.left_out) == ["odd", "y", "only here"]
    with pytest.raises(KeyError, match="Union"):
        data[:]["odd"]
    for name, cause in ("odd", "Union"), ("y", "rows of int64, but .* rows of string"), ("z", "no member 'z'"):
        with pytest.raises(ValueError, match=cause):
            tenon.Dataset(["a.arrow", "b.arrow"], members=["x", name])


def test_parts_may_differ_in_layout_and_be_all_null():
    parts = [pa.array(["a"]), pa.nulls(1), pa.array(["c"], pa.string_view()), pa.array(["d"]).dictionary_encode()]
    files = [saved(pa.table({"x": it}), f"{number}.arrow") for number, it in enumerate(parts)]
    assert tenon.Dataset(files)[::-1]["x"] == ["d", "c", None, "a"]


def test_in_a_table_a_null_is_an_error_only_for_its_row():
    equal = pa.array([[1, 2], [3, 4], None, [5, 6]])
    files = [saved(MIXED.append_column("equal", equal)), saved(MIXED.append_column("equal", equal)[:1], "plain.arrow")]
    labels, vectors = (tenon.Table(files, member=it) for it in ("label", "equal"))
    tokens, texts = (tenon.RaggedTable(files, member=it) for it in ("tokens", "text"))
    assert labels[[4, 2]].tolist() == [5, 7] and labels[2:].tolist() == [7, 8, 5] and vectors[[3], 1].tolist() == [6]
    assert tokens[[4, 1, 0]].tolist() == [[1, 2, 3], [], [1, 2, 3]] and bytes(texts[3]).startswith(b"longer")
    assert texts.lengths([3, 1]).tolist() == [24, 0] and tokens.gather_async([0]).result()[1].tolist() == [1, 2, 3]
    for table, row, cause in (
        (labels, 1, "is null"),
        (vectors, 2, "is null"),
        (tokens, 2, "is null"),
        (tokens, 3, "holds a null"),
    ):
        with pytest.raises(tenon.BadFormatError, match=f"row {row} of '.*' {cause}"):
            table.gather([0, row])
    for member in "messages", "messages/role":
        with pytest.raises(tenon.BadFormatError, match="member of a Dataset"):
            tenon.Table(files, member=member)


def test_servers_take_encoded_columns_but_no_nulls():
    texts = ["a", "", "longer than twelve bytes"] * 9
    saved(
        pa.table(
            {
                "text": pa.array(texts, pa.string_view()),
                "code": pa.array([7, 9, 7] * 9).dictionary_encode(),
                "holes": [None, 1, 2] * 9,
            }
        )
    )
    context = tenon.Context({"transport_base_key_file": "key"})
    with tenon.transport.Server(context) as one, tenon.transport.Server(context) as other:
        for index, server in enumerate([one, other]):
            for name in "text", "code":
                server.serve(name, "t.arrow", member=name, shard=(index, 2))
            with pytest.raises(tenon.BadFormatError, match="has nulls"):
                server.serve("holes", "t.arrow", member="holes")
            server.start()
        at = f"tenon://{one.address},{other.address}"
        assert [bytes(it).decode() for it in tenon.RaggedTable(f"{at}/text", context)] == texts
        assert tenon.Dataset(f"{at}/code", context)[[26, 1]][""].tolist() == [7, 9]


def test_describe_shows_text_nulls_and_nesting():
    assert (
        subprocess.check_output([TOOL, "describe", saved(MIXED)], text=True)
        == """\
label             int64         (4)  with nulls
messages          list<struct<content: string, role: string>>
messages/content  list<string>  (4)  with nulls
messages/role     list<string>  (4)  with nulls
text              string        (4)  with nulls
tokens            int32         (4, ragged)  with nulls
vector            float32       (4, 2)
"""
    )


def test_a_dataset_of_hugging_face_keeps_its_own_rows():
    columns = {
        "n": list(range(40)),
        "text": [str(it) if it % 5 else None for it in range(40)],
        "chat": CHAT * 10,
        "image": [[[it, 1], [2, 3]] for it in range(40)],
    }
    features = datasets.Dataset.from_dict(columns).features | {"image": datasets.Array2D((2, 2), "int32")}
    datasets.Dataset.from_dict(columns, datasets.Features(features)).save_to_disk("saved", num_shards=3)
    whole = datasets.load_from_disk("saved")
    assert tenon.Dataset("saved")[:]["image"].shape == (40, 2, 2)
    for view in (
        whole,
        whole.shuffle(seed=0).rename_column("n", "m"),
        whole.select(range(9, 30)),
        whole.add_column("more", list(range(40))).shuffle(seed=1),
    ):
        data = tenon.Dataset(view)
        assert rows_of(data[:]) == rows_of(pickle.loads(pickle.dumps(data))[:]) == view.to_list()
    assert tenon.Dataset(whole.select([3]), members=["chat/role", "n"])[0] == {"chat/role": ["x"], "n": 3}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_it_is_a_dataset_for_pytorch(start):
    data = tenon.Dataset(saved(pa.table({"n": range(10), "text": list("abcdefghij")})))
    loader = torch.utils.data.DataLoader(
        data, batch_sampler=tenon.Sampler(10, 4), num_workers=1, multiprocessing_context=start
    )
    for batch, ids in zip(loader, tenon.Sampler(10, 4), strict=True):
        assert batch["n"].tolist() == ids.tolist() and batch["text"] == ["abcdefghij"[it] for it in ids]
