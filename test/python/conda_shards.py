"""Run by test_conda.py: tar shards, against WebDataset, and files of lines."""

import gzip
import io
import random
import tarfile
from pathlib import Path

import pytest
import webdataset
from conda_columns import inside  # noqa: F401
from conda_parquet import cached

import tenon

pytestmark = pytest.mark.filterwarnings("ignore")


def pack(path, files, format=tarfile.PAX_FORMAT):
    with tarfile.open(path, "w", format=format) as archive:
        for name, content in files:
            info = tarfile.TarInfo(name)
            info.size, info.type = len(content), tarfile.DIRTYPE if name.endswith("/") else tarfile.REGTYPE
            archive.addfile(info, io.BytesIO(content))


@pytest.mark.parametrize("format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT, tarfile.USTAR_FORMAT])
def test_samples_are_those_of_webdataset(format):
    draw = random.Random(format)
    for shard, extensions in enumerate([["JPG", "cls", "seg.png"], ["JPG", "txt"], []]):
        files = [("v1.0/", b""), ("README", b"no sample")]
        for sample in range(200):
            key = f"v1.0/{'é' * draw.choice([1, 60])}/{shard}_{sample}"
            files += [
                (f"{key}.{it}", draw.randbytes(draw.choice([0, 512, 30000])))
                for it in extensions
                if draw.random() < 0.8
            ]
        pack(f"{shard}.tar", files, format)
    want = list(webdataset.WebDataset(["0.tar", "1.tar"], shardshuffle=False))
    for context in cached(), cached():
        data = tenon.Dataset("*.tar", context)
        assert set(data.members) == {"__key__", "jpg", "cls", "seg.png", "txt"}
        assert list(data) == [{name: it.get(name) for name in data.members} for it in want]
    assert tenon.Dataset("*.tar", members=["txt"])[:]["txt"] == [it.get("txt") for it in want]
    assert tenon.members("*.tar")["txt"].has_nulls
    row = next(row for row, it in enumerate(want) if it.get("txt"))
    assert tenon.RaggedTable("*.tar", member="txt")[row].tobytes() == want[row]["txt"]
    for source in "0.tar", "*.tar":
        with pytest.raises(tenon.InvalidArgumentError, match="no member 'jpeg'"):
            tenon.Dataset(source, members=["jpeg"])


def test_the_hidden_files_of_macos_split_no_sample():
    pack("a.tar", [("./._1.jpg", b"x"), ("./1.jpg", b"a"), ("./._1.cls", b"x"), ("./1.cls", b"b")])
    assert list(tenon.Dataset("a.tar")) == [{"__key__": "./1", "jpg": b"a", "cls": b"b"}]


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda it: it[:1300], "truncated"),
        (lambda it: it[:1024], "no end marker"),
        (lambda it: it * 2, "in a row"),
        (lambda it: it[:1024] + bytes(512) + it[1536:], "damaged"),
        (lambda it: it[:1024] + b"x" + it[1025:], "offset 1024"),
        (lambda it: it[:1024] + it, "in its sample twice"),
        (gzip.compress, "compressed with gzip as a whole"),
    ],
)
def test_a_bad_shard_is_refused(harm, cause):
    pack("0.tar", [("1.txt", b"a"), ("2.txt", b"b")])
    Path("1.tar").write_bytes(harm(Path("0.tar").read_bytes()))
    with pytest.raises(tenon.BadFormatError, match=f"1.tar: .*{cause}"):
        tenon.Dataset("*.tar")


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("last", ["", "\n", "\r\n\r\n"])
def test_lines_however_they_were_saved(start, end, last):
    for name in "a.jsonl", "a.txt":
        Path(name).write_bytes((start + end.join(['{"a": "é"}', "", " ", "2"]) + last).encode())
    assert tenon.Dataset("a.jsonl")[:]["line"] == ['{"a": "é"}', "2"]
    assert tenon.Dataset("a.txt")[:]["line"] == ['{"a": "é"}', " ", "2"]


@pytest.mark.parametrize("shift", range(-4, 3))
def test_lines_across_the_stretches_that_threads_scan(shift):
    lines = ["a" * ((4 << 20) + shift), "", "b", "c" * (9 << 20), *map(str, range(1000))]
    Path("a.jsonl").write_bytes("\r\n".join(lines).encode())
    for context in cached(), cached():
        data = tenon.Dataset("a.jsonl", context)
        bytes_read = context.counters()["storage.bytes_read"]
        assert data[:]["line"] == [*filter(None, lines)]
    assert bytes_read < 1 << 20


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{}\n".encode("utf-16"), "UTF-16"),
        (gzip.compress(b"{}\n"), "gzip"),
        (b"{}\r{}\r", "carriage return"),
        (b"[\n {}\n]", "not JSON Lines"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
)
def test_what_is_no_json_lines_is_refused(content, cause):
    Path("a.jsonl").write_bytes(content)
    with pytest.raises(tenon.BadFormatError, match=cause):
        tenon.Dataset("a.jsonl")
