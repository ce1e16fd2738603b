"""Has the real libraries write tables into the current directory. Run it with the interpreter of conda-python.

`expected.pickle` says, by file and member, what those libraries read back, in types that any Python can load:
"dense" has (type name, shape, bytes), "ragged" has (type name, a value's shape, each row's bytes), and "refused" has
the cause. "dtypes" has some types in full, and "places" the offset and size of stored bytes in filters.h5.
"""

import collections
import pickle
import tarfile
import zipfile
from pathlib import Path

import datasets
import h5py
import hdf5plugin
import netCDF4
import numpy as np
import pyarrow as pa
import scipy.sparse
import torch
import torch.distributed.checkpoint
import torch_geometric
import zarr
from pyarrow import feather, parquet

RANDOM = np.random.default_rng(0)
DENSE, RAGGED, REFUSED, DTYPES, PLACES = {}, {}, {}, {}, {}


def numbers(*shape, dtype="f4"):
    return RANDOM.integers(0, 100, shape).astype(dtype)


def dense(file, member, rows):
    if isinstance(rows, torch.Tensor):
        plain = torch.empty(rows.shape, dtype=rows.dtype).copy_(rows.detach())
        found = str(rows.dtype).removeprefix("torch."), tuple(rows.shape), plain.view(torch.uint8).numpy().tobytes()
    else:
        is_named = rows.dtype.kind in "biufc" and rows.dtype.isnative
        found = rows.dtype.name if is_named else None, rows.shape, rows.tobytes()
    DENSE[file, member] = found


def ragged(file, member, rows, dtype, value_shape=()):
    RAGGED[file, member] = dtype, value_shape, [np.array(row, dtype).tobytes() for row in rows]


def refused(file, member, cause):
    REFUSED[file, member] = cause


def write_npz():
    records = np.array([(i, [i, -i]) for i in range(9)], [("id", "<i8"), ("x", "<f4", (2,))])
    arrays = {"x": numbers(50, 3, 2), "big": numbers(9, dtype=">i2"), "f": numbers(4, 7).T, "né/w": records}
    np.savez("a.npz", **arrays, objects=np.array([{}, []], object), empty=numbers(0, 3))
    for name in *arrays, "empty":
        dense("a.npz", name, np.load("a.npz")[name])
    refused("a.npz", "objects", "object array")
    np.savez_compressed("packed.npz", x=arrays["x"])
    dense("packed.npz", "x", arrays["x"])
    # From this size, offsets and the directory take the ZIP64 form.
    limit, zipfile.ZIP64_LIMIT = zipfile.ZIP64_LIMIT, 100
    with open("zip64", "wb") as file:
        np.savez(file, a=arrays["x"], b=arrays["x"] + 1)
    zipfile.ZIP64_LIMIT = limit
    assert b"PK\6\6" in Path("zip64").read_bytes()
    dense("zip64", "b", np.load("zip64")["b"])
    scipy.sparse.save_npz("graph.npz", scipy.sparse.random(60, 60, 0.05, "csr", rng=RANDOM), compressed=False)
    graph = scipy.sparse.load_npz("graph.npz")
    ragged("graph.npz", "indices", [graph[[i]].indices for i in range(60)], "int32")


class Exploit:
    def __reduce__(self):
        return Path("executed").absolute().touch, ()


def write_torch():
    whole = torch.tensor(numbers(40, 6, 4))
    torch.save(whole, "plain.pt")
    dense("plain.pt", "", torch.load("plain.pt"))
    views = {"tail": whole[10:], "alternate": whole[1::2], "columns": whole[:, 1:3], "column": whole[:, 2, 3],
             "one": whole[3:4, 1:2].permute(1, 0, 2), "empty": whole[:0]}
    names = """bool uint8 int8 uint16 int16 uint32 int32 uint64 int64 float16 bfloat16 float32 float64 complex64
        complex128 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz float8_e8m0fnu""".split()
    tagged = whole.clone()
    tagged.note = "wrapped"
    saved = {"views": views, "types": {name: whole.to(getattr(torch, name))[5:] for name in names},
             "list": [1.5, None, 2**70, b"x", {1}, (whole, {7: torch.nn.Parameter(whole), ("a", "b"): tagged})]}
    for file, protocol in ("nested.bin", 2), ("four.pt", 4):
        torch.save(saved, file, pickle_protocol=protocol)
        loaded = torch.load(file, weights_only=False)
        for group in "views", "types":
            for name, tensor in loaded[group].items():
                dense(file, f"{group}/{name}", tensor)
        for name in "list/5/0", "list/5/1/7", "list/5/1/a__b":
            dense(file, name, whole)
    archive = bytearray(Path("plain.pt").read_bytes())
    header = zipfile.ZipFile("plain.pt").getinfo("plain/data/0").header_offset
    archive[header : header + 30] = bytes(30)
    Path("zeroed.pt").write_bytes(archive)
    refused("zeroed.pt", "", "is not where the zip directory says")
    torch.save({0.5: whole}, "once.pt")
    torch.save({0.5: whole, 1.5: whole[0, 0, 0]}, "twice.pt")
    torch.save({"x": whole, "trap": Exploit()}, "exploit.pt")
    dense("exploit.pt", "x", whole)

    model = torch.nn.Sequential(collections.OrderedDict(embed=torch.nn.Embedding(30, 8), out=torch.nn.Linear(8, 2)))
    torch.save(model.state_dict(), "state.pth")
    dense("state.pth", "embed.weight", torch.load("state.pth")["embed.weight"])
    torch.save(model, "module.pt")
    dense("module.pt", "_modules/embed/_parameters/weight", model.embed.weight)
    torch.save(torch_geometric.data.Data(x=whole, edge_index=torch.tensor(numbers(9, 2, dtype="i8")).T), "pyg.pt")
    loaded = torch.load("pyg.pt", weights_only=False)
    dense("pyg.pt", "_store/_mapping/x", loaded.x)
    dense("pyg.pt", "_store/_mapping/edge_index", loaded.edge_index)

    complex_numbers = torch.complex(whole, whole)
    odd = {"it's": whole[:, 0].T, "same": whole[:1].expand(5, 6, 4), "conj": complex_numbers.conj(),
           "sparse": whole[0].to_sparse(), "step": np.float64(1)}
    torch.save(odd, "odd.pt")
    dense("odd.pt", "it's", odd["it's"]), dense("odd.pt", "same", odd["same"])
    refused("odd.pt", "conj", "conjugated"), refused("odd.pt", "sparse", "sparse")
    torch.save(whole, "old", _use_new_zipfile_serialization=False)
    dense("old", "", whole)
    torch.distributed.checkpoint.save({"a": whole}, checkpoint_id="sharded", no_dist=True)
    refused("sharded/__0_0.distcp", "a", "torch.distributed.checkpoint")
    Path("two.pt").write_bytes(Path("plain.pt").read_bytes() * 2)
    refused("two.pt", "", "several zip archives")
    torch.jit.script(model).save("script.pt")
    refused("script.pt", "embed.weight", "TorchScript")


def write_arrow():
    count = 103
    tensors, matrix = numbers(count, 2, 3), numbers(count, 5, dtype="i2")
    lists = [list(numbers(length, dtype="i4")) for length in RANDOM.integers(0, 6, count)]
    pairs = [numbers(length, 2).tolist() for length in RANDOM.integers(0, 4, count)]
    texts = ["é" * (i % 20) for i in range(count)]
    plain = {f"number/{it}": numbers(count, dtype=it) for it in ("u1", "i8", "f2", "f8", "?", "M8[ms]", "m8[ns]")}
    plain["number/?"] = numbers(count) < 50
    columns = {
        # Each of these has another number of nodes or buffers, which those after it must not be confused by.
        "null": pa.nulls(count), "view": pa.array(texts, pa.string_view()),
        "codes": pa.array(matrix[:, 0]).dictionary_encode(),
        "map": pa.array([[("k", 1)]] * count, pa.map_(pa.string(), pa.int8())),
        "union": pa.UnionArray.from_sparse(pa.array([0] * count, pa.int8()), [pa.array(texts)]),
        "runs": pa.RunEndEncodedArray.from_arrays([count], [1]), "list_view": pa.array(lists, pa.list_view(pa.int32())),
        "number": pa.StructArray.from_arrays(list(plain.values()), [name.split("/")[1] for name in plain]),
        "fixed": pa.FixedSizeListArray.from_arrays(matrix.ravel(), 5),
        "mask": pa.FixedSizeListArray.from_arrays(matrix.ravel() < 50, 5),
        "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(tensors),
        "transposed": pa.FixedShapeTensorArray.from_numpy_ndarray(tensors.transpose(0, 2, 1)),
        "equal": pa.array(tensors.tolist(), pa.large_list(pa.list_(pa.float32()))),
        "lists": pa.array(lists, pa.list_(pa.int32())), "large": pa.array(lists, pa.large_list(pa.int32())),
        "pairs": pa.array(pairs, pa.list_(pa.list_(pa.float32()))), "text": pa.array(texts),
        "uneven": pa.array([[row, []] for row in lists]), "holes": pa.array([None, *range(count - 1)]),
        "inner holes": pa.array([[1, None]] * count),
    }
    table = pa.table(columns)
    for file, create, read in [("file.arrow", pa.ipc.new_file, pa.ipc.open_file),
                               ("stream", pa.ipc.new_stream, pa.ipc.open_stream)]:
        with create(file, table.schema) as writer:
            for first, length in (0, 11), (11, 0), (11, 1):
                writer.write_batch(table.to_batches()[0].slice(first, length))
            writer.write_table(table.slice(12), 10)
        back = read(file).read_all()
        for name in plain:
            dense(file, name, back["number"].combine_chunks().field(name.split("/")[1]).to_numpy(zero_copy_only=False))
        for name, dtype in ("fixed", "i2"), ("mask", "?"), ("equal", "f4"):
            dense(file, name, np.array(back[name].to_pylist(), dtype))
        dense(file, "tensor", back["tensor"].combine_chunks().to_numpy_ndarray())
        for name, dtype, shape in [("lists", "int32", ()), ("large", "int32", ()), ("pairs", "float32", (2,)),
                                   ("equal", "float32", (3,)), ("fixed", "int16", ())]:
            ragged(file, name, back[name].to_pylist(), dtype, shape)
        ragged(file, "text", [list(it.encode()) for it in back["text"].to_pylist()], "uint8")
        refused(file, "lists", "open it as a RaggedTable")
        refused(file, "uneven", "member of a Dataset")
        refused(file, "map", "member of a Dataset")
        refused(file, "union", "the type Union")
        dense(file, "codes", matrix[:, 0])
        dense(file, "runs", np.ones(count, "i8"))
        ragged(file, "view", [list(it.encode()) for it in texts], "uint8")
        ragged(file, "list_view", lists, "int32")
        dense(file, "transposed", tensors.transpose(0, 2, 1))

    # Every batch has two values for each row, and the first two thousand rows are equal.
    feather.write_feather(pa.table({"x": [[1, 2]] * 2000 + [[1], [2, 3, 4]]}), "almost.arrow", "uncompressed")
    refused("almost.arrow", "x", "differ in length")
    parts = [[[1], [2, 3]], [[4, 5, 6]], []]
    for number, rows in enumerate(parts):
        schema = pa.schema(dict.fromkeys("xy", pa.list_(pa.int8())))
        part = pa.table({"x": rows, "y": [[7, len(row)] for row in rows]}, schema)
        feather.write_feather(part, f"part{number}.arrow", "uncompressed")
    ragged("part*.arrow", "x", parts[0] + parts[1], "int8")
    dense("part*.arrow", "y", np.array([[7, 1], [7, 2], [7, 3]], "i1"))
    small = pa.table({"x": matrix[:, 0]})
    feather.write_feather(small, "default.feather")
    feather.write_feather(small, "first.feather", version=1)
    refused("first.feather", "x", "first version")
    dense("default.feather", "x", matrix[:, 0])
    for codec in "none", "snappy", "gzip", "brotli", "zstd", "lz4":
        file, names = f"{codec}.parquet", ["fixed", "tensor", "lists", "text"]
        parquet.write_table(table.select(names), file, 40, compression=codec, use_dictionary=codec < "m")
        dense(file, "fixed", matrix)
        dense(file, "tensor", tensors)
        ragged(file, "lists", lists, "int32")
        ragged(file, "text", [list(it.encode()) for it in texts], "uint8")
    vectors = RANDOM.standard_normal((24_000, 256), np.float32)
    for codec in "snappy", "zstd":
        parquet.write_table(pa.table({"x": list(vectors)}), f"large-{codec}.parquet", compression=codec)
    np.save("large.npy", vectors)


def write_dataset():
    count = 7500
    features = datasets.Features(text=datasets.Value("string"), embedding=datasets.List(datasets.Value("float32")),
                                 image=datasets.Array2D((2, 3), "uint8"), tokens=datasets.List(datasets.Value("int32")),
                                 label=datasets.ClassLabel(100))
    columns = {"text": ["x"] * count, "embedding": numbers(count, 4).tolist(),
               "image": numbers(count, 2, 3, dtype="u1"), "tokens": [list(range(i % 7)) for i in range(count)],
               "label": numbers(count, dtype="i8")}
    datasets.disable_progress_bars()
    datasets.Dataset.from_dict(columns, features).save_to_disk("dataset", num_shards=3)
    back = datasets.load_from_disk("dataset")[:]
    for name, dtype in ("embedding", "f4"), ("image", "u1"), ("label", "i8"):
        dense("dataset/data-*.arrow", name, np.array(back[name], dtype))
    ragged("dataset/data-*.arrow", "tokens", back["tokens"], "int32")
    dense("dataset", "label", np.array(back["label"], "i8"))
    for number in range(2):
        schema, sink = pa.schema([("x", pa.int8())]), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, schema) as writer:
            writer.write_table(pa.table({"x": [number]}, schema))
        Path(f"unfinished{number}").write_bytes(sink.getvalue().to_pybytes()[: None if number else -8])
    dense("unfinished0", "x", np.zeros(1, "i1"))


def write_hdf5():
    cube = numbers(53, 7, 5)
    padded = np.dtype({"names": ["id", "x", "in"], "formats": ["u1", ("f4", (2,)), [("s", "S3")]]}, align=True)
    for name, options in ("a.h5", {}), ("block", {"userblock_size": 1024}), ("v110.h5", {"libver": ("v110", "v110")}):
        with h5py.File(name, "w", **options) as file:
            file["plain"] = cube
            file.create_dataset("group/rows", data=cube, chunks=(4, 7, 5), maxshape=(None, 7, 5))
            file.create_dataset("group/boxes", data=cube, chunks=(8, 3, 2))
            file.create_dataset("group/wide", data=cube, chunks=(8, 9, 5), maxshape=(None, None, 5))
            file.create_dataset("automatic", data=numbers(3000, 100), chunks=True)
            file.create_dataset("single", data=cube, chunks=cube.shape)
            file.create_dataset("gaps", (40, 6), "i2", chunks=(4, 3), fillvalue=-7)[10:20, :2] = 1
            file.create_dataset("line", (40,), "i2", chunks=(4,))[10:20] = 1
            file.create_dataset("late", (4000, 6), "i2", chunks=(2, 3), fillvalue=5)[3997, 4] = 1
            file.create_dataset("arrays", (9,), ("f4", (2, 3)), chunks=(2,))[:] = numbers(9, 2, 3)
            file["records"] = numbers(9, padded.itemsize, dtype="u1").view(padded)[:, 0]
            for dtype in "?", ">i4", "u8", "f2", ">f8", "c8", "S4":
                file[f"types/{dtype}"] = numbers(9, 2, dtype=dtype)
            file["soft"], file["empty"] = h5py.SoftLink("/plain"), numbers(0, 3)
            file["texts"], file["outside"] = ["a", "bc"], h5py.ExternalLink("other.h5", "plain")
            file.create_dataset("packed", data=cube, compression="gzip")
            file.create_dataset("unwritten", (5, 2), "f4")
        with h5py.File(name) as file:
            members = "plain /group/rows group/boxes group/wide automatic single gaps line late arrays soft empty"
            for member in members.split():
                dense(name, member, file[member][()])
            for dtype, dataset in file["types"].items():
                dense(name, f"types/{dtype}", dataset[()])
            records = np.empty(9, padded)
            file["records"].id.read(h5py.h5s.ALL, h5py.h5s.ALL, records, file["records"].id.get_type())
            dense(name, "records", records)
        ragged(name, "texts", [list(b"a"), list(b"bc")], "uint8")
        refused(name, "outside", "another file")
        dense(name, "packed", cube)
        dense(name, "unwritten", np.zeros((5, 2), "f4"))
    for number, version in enumerate(["earliest", "v110"] * 3):  # Their metadata lies all over the file.
        with h5py.File(f"scattered{number}.h5", "w", libver=(version, "v110")) as file:
            for index in range(24):
                file[f"group/{index}"] = numbers(100, 100)
            growing = [None, (None, 100), (None, None)][number // 2]
            file.create_dataset("x", (1400, 100), "i4", chunks=(2, 100), maxshape=growing)[:1300] = number + 1
    with h5py.File("halved.h5", "w", libver="v110") as file:
        for number in range(12):
            file[f"d{number}"] = numbers(100, 10)
    whole = Path("halved.h5").read_bytes()
    Path("halved.h5").write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    refused("halved.h5", "d0", "damaged")
    zarr.save("t.zarr", cube)
    dense("t.zarr", "", cube)


def write_chunks():
    rows = numbers(200, 16)
    filters = {"lz4": hdf5plugin.LZ4(nbytes=999), "bits": hdf5plugin.Bitshuffle(), "blosc": hdf5plugin.Blosc(),
               "lzf": {"compression": "lzf"}, "gzip": {"compression": "gzip", "shuffle": True, "fletcher32": True}}
    with h5py.File("filters.h5", "w") as file:
        for name, options in filters.items():
            dense("filters.h5", name, file.create_dataset(name, data=rows, chunks=(100, 16), **options)[:])
            PLACES[name] = file[name].id.get_chunk_info(0)[2:]
        file["texts"] = ["é" * it for it in range(40)]
        outside = file.create_dataset("outside", (4,), "u1", chunks=(4,), compression=40000, compression_opts=(7,),
                                      allow_unknown_filter=True)
        outside.id.write_direct_chunk((0,), bytes(it ^ 7 for it in range(4)))
    PLACES["texts"] = Path("filters.h5").read_bytes().index(b"GCOL"), 2000
    ragged("filters.h5", "texts", [list("é".encode() * it) for it in range(40)], "uint8")
    refused("filters.h5", "outside", "filter 40000")
    group = zarr.open_group("g.zarr")
    for name, shards in ("plain", None), ("sharded", (100, 16)):
        group.create_array(name, shape=rows.shape, dtype="f4", chunks=(50, 16), shards=shards)[:100] = rows[:100]
        dense("g.zarr", name, group[name][:])
    Path("1.jsonl").write_text("1\n22\n")
    with tarfile.open("a.tar", "w") as archive:
        archive.add("1.jsonl")
    ragged("1.jsonl", "line", [list(b"1"), list(b"22")], "uint8")
    ragged("a.tar", "jsonl", [list(b"1\n22\n")], "uint8")


def write_hdf5_types():
    swapped = np.dtype({"names": ["id", "x"], "formats": ["<i4", ("<f4", (2,))], "offsets": [8, 0]})
    times = numbers(9, dtype="M8[s]")
    with h5py.File("types.h5", "w") as file:
        file["complex"], file["times"] = numbers(9, dtype=">c16"), times.astype(h5py.opaque_dtype(times.dtype))
        file["swapped"] = numbers(9, 12, dtype="u1").view(swapped)[:, 0]
        file["nested"] = numbers(9, 13, dtype="u1").view([("a", "u1"), ("b", swapped)])[:, 0]
        file.create_dataset("enum", data=[2, 1], dtype=h5py.enum_dtype({"FALSE": 1, "TRUE": 2}, "i1"))
        file.create_dataset("never", (8,), "i4", chunks=(4,), fillvalue=5, fill_time="never")[:4] = 1
        for name, padding in ("spaces", h5py.h5t.STR_SPACEPAD), ("ended", h5py.h5t.STR_NULLTERM):
            text, record = h5py.h5t.C_S1.copy(), h5py.h5t.create(h5py.h5t.COMPOUND, 9)
            text.set_size(4), text.set_strpad(padding)
            record.insert(b"n", 0, h5py.h5t.STD_U8LE), record.insert(b"s", 1, h5py.h5t.array_create(text, (2,)))
            for member, kind, data, chunks in [(name, text, b"a   b\0c  d  efgh", None),
                                               (f"{name} inside", record, b" a   b\0c \0 d  efgh", (1,))]:
                count = len(data) // kind.get_size()
                dataset = file.create_dataset(member, (count,), h5py.Datatype(kind), chunks=chunks)
                dataset.id.write(h5py.h5s.ALL, h5py.h5s.ALL, np.frombuffer(data, f"V{kind.get_size()}"), kind)
    with h5py.File("types.h5") as file:
        for name, dataset in file.items():
            dense("types.h5", name, dataset[()])
            DTYPES["types.h5", name] = str(np.dtype(dataset.dtype.str) if name in ("times", "enum") else dataset.dtype)
    for name, middle in ("forward.h5", [120, 130]), ("swapped.h5", [130, 120]):
        with h5py.File(name, "w") as file:
            dataset = file.create_dataset("x", (300, 256), "i4", chunks=(1, 256))
            for row in *range(120), middle[0], *range(121, 130), middle[1], *range(131, 300):
                dataset[row] = row
                file.flush()
    with h5py.File("grown.h5", "w") as file:
        file.create_dataset("x", data=numbers(200, 8), chunks=(10, 8))
    limits = np.array([200, 8, 200, 8], "<u8").tobytes()
    Path("grown.h5").write_bytes(Path("grown.h5").read_bytes().replace(limits, b"\xff" + limits[1:]))
    refused("grown.h5", "x", "damaged")
    with h5py.File("open.h5", "w", libver="v110") as file:
        file["x"] = numbers(9)
        file.flush()
        Path("abandoned.h5").write_bytes(Path("open.h5").read_bytes())
    refused("abandoned.h5", "x", "its writer died")


def write_netcdf():
    with netCDF4.Dataset("climate", "w") as file:
        file.createDimension("time", None), file.createDimension("x", 3), file.createDimension("y", None)
        file.createVariable("time", "f8", ("time",))[:2] = [1, 2]
        file.createVariable("long", "i4", ("time", "x"))[:5] = numbers(5, 3)
        file.createVariable("short", "i2", ("time", "x"), fill_value=-1)[:2] = 7
        file.createVariable("empty", "f4", ("time",))
        file.createGroup("group").createVariable("wide", "u1", ("x", "y"))[:, :4] = 1
        file.createVariable("x", "i4", ("y",))[:3] = [4, 5, 6]
        unsigned, packed = (file.createVariable(name, "i1", ("x",)) for name in ("unsigned", "packed"))
        unsigned._Unsigned, packed.scale_factor = "true", 0.5
        unsigned[:], packed[:] = [-56, 1, 2], [1, 2, 3]
    with netCDF4.Dataset("climate") as file:
        for name in "time", "long", "short", "empty", "group/wide", "x", "unsigned":
            dense("climate", name, file[name][:].filled())
        dense("climate", "packed", file["packed"][:].filled())
    refused("climate", "y", "no member")


for write in (write_npz, write_torch, write_arrow, write_dataset, write_hdf5, write_chunks, write_hdf5_types,
              write_netcdf):
    write()
Path("executed").unlink(missing_ok=True)
EXPECTED = {"dense": DENSE, "ragged": RAGGED, "refused": REFUSED, "dtypes": DTYPES, "places": PLACES}
Path("expected.pickle").write_bytes(pickle.dumps(EXPECTED))
