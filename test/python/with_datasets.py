"""Run by test_conda.py: a `datasets.Dataset` as a source, against what it gives itself."""

import pickle
import shutil

import datasets
import numpy as np
import pytest

import tenon

columns = {"n": range(100), "v": [[n / 2, -n] for n in range(100)], "s": [{"a": 3 * n} for n in range(100)],
           "tokens": [[n] * (n % 4) for n in range(100)]}
in_memory = datasets.Dataset.from_dict(columns)
in_memory.save_to_disk("saved", num_shards=3)
whole = datasets.load_from_disk("saved")
in_memory.to_json("rows.jsonl")
half = datasets.load_dataset("json", data_files="rows.jsonl", split="train[50%:]+train[:7]")

in_files = [whole, half, whole.select(range(40, 45)), whole.shard(3, 1), whole.shuffle(seed=0), half.shuffle(seed=1),
            whole.filter(lambda it: it["n"] % 3), whole.select(range(9, 90)).select(range(20, 70)).sort("n", True),
            whole.train_test_split(0.2, seed=0)["test"], whole.map(lambda it: {"n": -it["n"]}), whole.flatten(),
            datasets.concatenate_datasets([whole, whole.select(range(5, 50))]), whole.with_format("numpy"),
            whole.rename_column("n", "old").rename_column("s", "n").remove_columns("n").rename_column("old", "n"),
            whole.select_columns(["tokens", "v", "n"])]
copied = [in_memory, in_memory.shuffle(seed=0), datasets.concatenate_datasets([whole, in_memory]),
          whole.remove_columns("n").add_column("n", list(range(100, 200)))]
for number, dataset in enumerate(in_files + copied):
    rows = dataset.with_format(None)[:]
    for name in "n", "v":
        table = tenon.Table(dataset, member=name)
        assert table[:].tolist() == pickle.loads(pickle.dumps(table))[:].tolist() == rows[name], number
        assert table[[3, 0]].tolist() == [rows[name][3], rows[name][0]] and table[2:4].tolist() == rows[name][2:4]
    assert ("in memory" in repr(tenon.Table(dataset, member="n"))) == (number >= len(in_files)), number
    ragged = tenon.RaggedTable(dataset, member="tokens")
    assert [ragged[row].tolist() for row in range(len(ragged))] == rows["tokens"], number
    assert tenon.members(dataset)["v"].shape == (len(dataset), 2)

swapped = whole.rename_columns({"n": "v", "v": "n"})
assert tenon.Table(swapped, member="v")[7] == 7 and tenon.members(swapped)["n"].shape == (100, 2)
assert tenon.Table(half, member="s/a")[0] == tenon.Table(half.flatten(), member="s.a")[0] == 150
assert tenon.Table(whole.cast_column("n", datasets.Value("float32")), member="n").dtype == np.float32
assert len(tenon.Table(whole.filter(lambda _: False), member="n")) == 0
assert len(tenon.Table(whole.select([]), member="n")) == 0
with_null = whole.map(lambda it: {"n": it["n"] or None})
assert tenon.Table(with_null.select(range(30, 40)), member="n")[:].tolist() == list(range(30, 40))

whole.select(range(10)).save_to_disk("again", num_shards=2)
whole.select(range(50, 80)).save_to_disk("again", num_shards=3)
for source in "again", "again/", "again/state.json", ["again"]:
    assert tenon.Table(source, member="n")[:].tolist() == list(range(50, 80))

before = datasets.load_from_disk("again")
shutil.rmtree("again")
whole.select(range(30)).save_to_disk("again", num_shards=3)
assert tenon.Table(before, member="n")[:].tolist() == list(range(50, 80))
whole.select(range(10)).save_to_disk("again", num_shards=2)

splits = datasets.DatasetDict(train=whole, test=half)
splits.save_to_disk("splits")
assert len(tenon.Table(["splits/train", "splits/test"], member="n")) == 157
for source, member, cause in [
    ("again/data-*.arrow", "n", "different saves"), ("splits", "n", "splits train, test; name one, as in splits/train"),
    (splits, "n", "several splits"), (whole.to_iterable_dataset(), "n", "no rows by id"), (whole, None, "'tokens'"),
    (whole.with_transform(dict), "n", "transform"), (whole.remove_columns("n"), "n", "no column 'n'"),
]:
    with pytest.raises(tenon.Error, match=cause):
        tenon.Table(source, member=member)
with tenon.transport.Server(tenon.Context({"transport_base_key_file": "key"})) as server:
    server.serve("whole", whole, member="n")
    with pytest.raises(tenon.UnsupportedError, match="slice, shuffle or filter"):
        server.serve("half", half, member="n")
