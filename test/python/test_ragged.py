"""Rows of different lengths: Megatron's corpora, and arrays with offsets. test_formats.py has Arrow's lists."""

import itertools
import pickle
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from test_members import TOOL, here  # noqa: F401

import tenon

RANDOM = np.random.default_rng(0)
# Each is a list of sequences.
DOCUMENTS = [[RANDOM.integers(0, 100, RANDOM.integers(9)) for _ in range(RANDOM.integers(4))] for _ in range(200)]
ROWS = [list(itertools.chain(*document)) for document in DOCUMENTS]
IDS = RANDOM.integers(0, len(ROWS), 500)


def save_corpus(name, documents=DOCUMENTS, code=8, dtype="u2"):
    sequences = [np.array(sequence, dtype) for document in documents for sequence in document]
    starts = np.cumsum([0, *(it.nbytes for it in sequences)])[:-1]
    firsts = np.cumsum([0, *map(len, documents)])
    header = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, code, len(sequences), len(firsts))
    arrays = np.array([*map(len, sequences)], "i4"), starts, firsts
    Path(f"{name}.idx").write_bytes(header + b"".join(it.tobytes() for it in arrays))
    Path(f"{name}.bin").write_bytes(b"".join(it.tobytes() for it in sequences))
    return f"{name}.idx"


def save_csr(dtype="i8"):
    np.save("indices.npy", np.array([*itertools.chain(*ROWS)], "i4"))
    np.save("indptr.npy", np.cumsum([0, *map(len, ROWS)]).astype(dtype))


def require_rows(table):
    offsets, values = table.gather(IDS)
    assert len(table) == len(ROWS) and offsets[0] == 0 and offsets[-1] == len(values)
    assert [list(it) for it in np.split(values, offsets[1:-1])] == [ROWS[i] for i in IDS]


@pytest.mark.parametrize("code, dtype", [(1, "u1"), (4, "i4"), (8, "u2"), (6, "f8"), (6, "f4"), (7, "f4"), (7, "f8"),
                                         (6, "u2"), (7, "u4"), (8, "u8")])
def test_a_row_is_a_document(code, dtype):
    table = pickle.loads(pickle.dumps(tenon.RaggedTable(save_corpus("c", code=code, dtype=dtype))))
    assert table.dtype == dtype and list(table[7]) == ROWS[7]
    require_rows(table)
    documents, sequences = tenon.members("c.idx").values()
    assert documents == tenon.Member("", (200, None), np.dtype(dtype).name, "")
    assert sequences == tenon.Member("sequences", (309, None), np.dtype(dtype).name, "")


@pytest.mark.parametrize("code, documents", [(7, [[[0, 0]]]), (7, [[[1, 2**31]]]), (11, [[[1, 2]]])])
def test_a_type_that_is_in_doubt_must_be_given(code, documents):
    with pytest.raises(tenon.BadFormatError, match="give their type as the dtype"):
        tenon.RaggedTable(save_corpus("c", documents, code, "u4"))
    assert tenon.RaggedTable("c.idx", dtype="u4")[0].tolist() == documents[0][0]
    with pytest.raises(tenon.BadFormatError, match="the dtype is wrong"):
        tenon.RaggedTable("c.idx", dtype="u2")


@pytest.mark.parametrize("holes", [[300], [1500], [3600], [300, 1500]])
def test_an_index_with_holes_gives_right_rows_or_an_error(holes):
    index = bytearray(Path(save_corpus("c", [[[n, n]] for n in range(250)])).read_bytes())
    for hole in holes:
        index[34 + hole : 34 + hole + 200] = bytes(200)
    Path("c.idx").write_bytes(index)
    table, refused = tenon.RaggedTable("c.idx"), 0
    for row in range(250):
        try:
            assert table[row].tolist() == [row, row]
        except tenon.BadFormatError:
            refused += 1
    assert 0 < refused < 100


def test_corpora_are_joined_and_served_as_partitions():
    for number in range(4):
        save_corpus(f"c{number}", DOCUMENTS[50 * number : 50 * number + 50])
    require_rows(tenon.RaggedTable("c*.idx"))
    context = tenon.Context()
    servers = [tenon.transport.Server(context) for _ in range(4)]
    for number, server in enumerate(servers):
        server.serve("c", "c%r.idx", partition=(number, 4))
        server.start()
    uri = f"tenon://{','.join(it.address for it in servers)}/c"
    require_rows(tenon.RaggedTable(uri, context))
    with pytest.raises(tenon.BadFormatError, match="open it as a RaggedTable"):
        tenon.Table(uri, context)
    script = "import tenon; print(tenon.RaggedTable('tenon:///c')[199].tolist())"
    command = [TOOL, "run", "--serve", "c=c*.idx", "--", sys.executable, "-Bc", script]
    assert subprocess.check_output(command, text=True) == f"{[*map(int, ROWS[199])]}\n"


@pytest.mark.parametrize("file, change, cause", [
    ("c.bin", lambda it: it[:-2], "c.bin is truncated, or belongs to another index"),
    ("c.bin", lambda it: it + b"xx", "belongs to another index"),
    ("c.idx", lambda it: it[:-1], "truncated"),
    ("c.idx", lambda it: it[:17] + b"\x0b" + it[18:], "type code 11"),
    ("c.idx", lambda it: it[:-16] + b"\xff" * 8 + it[-8:], "go backwards"),
    ("c.idx", lambda it: it[:34] + b"\xff\xff\xff\x7f" + it[38:], "it is damaged"),
])
def test_a_damaged_corpus_gives_no_rows(file, change, cause):
    save_corpus("c")
    Path(file).write_bytes(change(Path(file).read_bytes()))
    with pytest.raises(tenon.BadFormatError, match=f"^c.idx: .*{cause}"):
        tenon.RaggedTable("c.idx").gather(range(200))


@pytest.mark.parametrize("dtype", ["i8", "i4", "u2"])
def test_an_array_with_offsets(dtype):
    save_csr(dtype)
    require_rows(tenon.RaggedTable("indices.npy", offsets="indptr.npy"))
    np.load("indices.npy").tofile("raw")
    require_rows(tenon.RaggedTable("raw", dtype="i4", offsets=Path("indptr.npy")))


def test_values_go_into_out_and_no_ids_give_none():
    table = tenon.RaggedTable(save_corpus("c"))
    out = np.full(10_000, 777, "u2")
    offsets, values = table.gather(IDS, out)
    assert np.shares_memory(values, out) and np.array_equal(values, table.gather(IDS)[1]) and out[offsets[-1]] == 777
    assert [it.tolist() for it in table.gather([])] == [[0], []]
    with pytest.raises(ValueError, match="shape"):
        table.gather(IDS, out[:5])
    with pytest.raises(IndexError, match="id 200 .* is outside 0..199"):
        table.gather([200])


def test_offsets_that_do_not_fit_are_refused():
    save_csr()
    np.save("floats.npy", np.load("indptr.npy").astype(float))
    for source, offsets, cause in [("indptr.npy", "indices.npy", "it has 201 values, but its offsets"),
                                   ("indices.npy", "floats.npy", "integers"), ("indices.npy", None, "give the offsets"),
                                   (save_corpus("c"), "indptr.npy", "offsets of its own")]:
        with pytest.raises(ValueError, match=cause):
            tenon.RaggedTable(source, offsets=offsets)
    np.save("indptr.npy", np.r_[0, -1, np.load("indptr.npy")[2:]])
    with pytest.raises(tenon.BadFormatError, match="go backwards"):
        tenon.RaggedTable("indices.npy", offsets="indptr.npy")[0]


@pytest.mark.parametrize("documents", [
    [[row] for row in ROWS], [[], *([row] for row in ROWS[:-2]), ROWS[-2:]]], ids=["plain", "as many sequences"])
def test_a_corpus_gives_the_same_rows_once_its_whole_index_has_been_read(documents):
    table = tenon.RaggedTable(save_corpus("c", documents))
    for row in 2 * [*range(len(documents))]:
        assert table[row].tolist() == [*itertools.chain(*documents[row])]
