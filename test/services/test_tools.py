"""tenon cp, cat, ls, stat, mv and rm."""

import io
import itertools
import os
import pty
import random
import re
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

import tenon

DATA = random.Random(1).randbytes(9_000_000)
TREE = {"big": DATA, "a b/ü#?": b"1", "c+": b"", "a b/deep/er": b"", "[x,y]": b"22"}
KINDS = ["file", "s3", "hdfs"]


def under(prefix, tree):
    return {f"{prefix}/{name}": data for name, data in tree.items()}


@pytest.mark.parametrize("kinds", itertools.product(KINDS, KINDS), ids="-".join)
def test_trees_between_any_two_schemes(request, tool, file, kinds):
    source, target = on = [request.getfixturevalue(kind) for kind in kinds]
    for name, data in under("seed", TREE).items():
        file.put(name, data)
    (file.root / "seed/none").mkdir()
    tool("mv", file.uri("seed"), source.uri("from"), on=on)
    tool("cp", "-r", source.uri("from"), target.uri("to"), on=on)
    tool("mv", source.uri("from"), target.uri("to"), on=on)
    assert target.everything() == under("to", TREE) | under("to/from", TREE)
    assert tool("ls", target.uri("to/from/none"), on=on) == b""
    assert "from" in tool("stat", source.uri("from"), on=on, status=1)
    tool("rm", "-r", target.uri("to"), on=on)
    assert target.everything() == {} and "to" in tool("stat", target.uri("to"), on=on, status=1)


def test_stdin_stdout_and_single_objects(store, tool, tmp_path):
    on = [store]
    tool("cp", "-", store.uri("d/x"), data=DATA, on=on)
    (tmp_path / "[y,z]").write_bytes(b"y")
    tool("cp", "[y,z]", store.uri("d"), on=on)
    tool("cp", store.uri("d/x"), "[y,z]", store.uri("new/"), on=on)
    tool("mv", store.uri("new/x"), store.uri("z"), on=on)
    assert store.everything() == {"d/x": DATA, "d/[y,z]": b"y", "new/[y,z]": b"y", "z": DATA}
    assert tool("cp", store.uri("z"), "-", on=on) == DATA
    assert tool("cat", store.uri("d/[y,z]"), "-", store.uri("z"), data=b"+", on=on) == b"y+" + DATA
    assert "exists" in tool("cp", "-n", "[y,z]", store.uri("z"), on=on, status=1)
    assert "-r copies" in tool("cp", store.uri("d"), "e", on=on, status=1)
    assert "empty" in tool("rm", store.uri("d"), on=on, status=1)
    assert "absent" in tool("rm", store.uri("absent"), store.uri("z"), on=on, status=1)
    assert tool("rm", "-f", store.uri("z"), on=on) == b"" and "z" not in store.everything()


def test_ls_and_stat(store, tool):
    store.put("d/x", b"12345")
    store.save("y\nz", b"")
    assert tool("ls", "-0", store.uri(), on=[store]) == b"d/\0y\nz\0"
    assert tool("ls", "-r", store.uri(), on=[store]) == b"d/\nd/x\ny\nz\n"
    assert re.fullmatch(rb" +5  20\d\d-\d\d-\d\dT[\d:]{8}Z  x\n", tool("ls", "-l", store.uri("d"), on=[store]))
    fields = dict(line.split(": ", 1) for line in tool("stat", store.uri("d/x"), on=[store]).decode().splitlines())
    assert (fields["kind"], fields["size"]) == ("object", "5")
    assert ("not atomic" in fields["service"]) == (store.kind == "s3")


def test_nothing_is_harmed_by_going_onto_itself(store, tool):
    tree = {"d/x": b"1", "d/e/x": b"2", "d/e/e/x": b"3"}
    for name, data in tree.items():
        store.put(name, data)
    for command in ("cp", "mv"):
        for source, target in [("d/x", "d/x"), ("d/x", "d"), ("d", "d/e"), ("d", ""), ("d/e/", "d")]:
            assert re.search(
                "same object|itself", tool(command, "-r", store.uri(source), store.uri(target), on=[store], status=1)
            )
    assert store.everything() == tree
    assert "both become" in tool("mv", store.uri("d/x"), store.uri("d/e/x"), store.uri("f/"), on=[store], status=1)
    assert sorted(store.everything().values()) == [b"1", b"2", b"3"]


def test_links_are_not_followed_into_harm(file, tool, tmp_path):
    file.put("precious/x", b"x")
    file.put("tree/y", b"y")
    for name, target in {"tree/directory": "../precious", "tree/file": "../precious/x", "tree/loop": "."}.items():
        (file.root / name).symlink_to(target)
    os.mkfifo(file.root / "tree/pipe")
    assert "same object" in tool("mv", "store/tree/file", "store/precious/x", status=1)
    assert tool("cp", "-r", "store/tree", "copy", status=1).count("is left out") == 3
    assert sorted(os.listdir(tmp_path / "copy")) == ["file", "y"]
    tool("rm", "-r", "store/tree/directory/", status=1)
    assert "will not remove" in tool("rm", "-r", "store/tree/..", status=1)
    tool("rm", "-r", "store/tree")
    assert file.everything() == {"precious/x": b"x"}


def test_a_bucket_is_not_emptied_by_an_unset_variable(s3, tool):
    s3.put("x", b"x")
    assert "will not remove" in tool("rm", "-r", f"s3://{s3.bucket}/", on=[s3], status=1)


def test_a_move_from_a_web_server_is_refused(http, tool, tmp_path):
    http.put("x", b"x")
    assert "only reads objects; use cp" in tool("mv", http.uri("x"), ".", status=1)
    tool("cp", http.uri("x?any=thing"), ".")
    assert (tmp_path / "x").read_bytes() == b"x"


def test_gather_takes_any_uri(store, tool):
    for name, array in {"t.npy": np.arange(60).reshape(20, 3), "ids.npy": np.array([19, 0])}.items():
        np.save(buffer := io.BytesIO(), array)
        store.put(name, buffer.getvalue())
    command = "gather", store.uri("t.npy"), "--ids", store.uri("ids.npy"), "-o"
    tool(*command, store.uri("new/out.npy"), on=[store])
    assert np.load(io.BytesIO(store.everything()["new/out.npy"])).tolist() == [[57, 58, 59], [0, 1, 2]]
    assert "is the input" in tool(*command, store.uri("t.npy"), on=[store], status=1)


@pytest.mark.parametrize("quiet", [[], ["-q"]])
def test_a_terminal_gets_a_progress_bar(file, tool, quiet):
    file.put("x", DATA)
    terminal, device = pty.openpty()
    with tool.start("cp", *quiet, file.uri("x"), "y", stderr=device) as process:
        process.wait(60)
    os.write(device, b"end")
    screen = b""
    while not screen.endswith(b"end"):
        screen += os.read(terminal, 65536)
    bar = rb"\r\[#+\] 100%  8\.6 MiB of 8\.6 MiB  [\d.]+ [KMG]iB/s  0:00 left *\r\nend$"
    assert screen == b"end" if quiet else re.search(bar, screen)


def test_schemes(tool, file, new_proxy):
    assert "did you mean hdfs?" in tool("cat", "hdfs:://host/x", status=1)
    known = "abfs, abfss, az, file, gcs, gs, hdfs, hf, http, https, s3, swebhdfs, webhdfs"
    assert f"known: {known}" in tool("ls", "gopher://host/x", status=1)
    assert "destination is missing" in tool("cp", "x", status=2)


def test_a_scheme_whose_component_cannot_load_says_why(tool, tmp_path, new_proxy):
    original = next(tool.path.parent.parent.rglob("libtenon-http.so.0"))
    (tmp_path / original.name).write_bytes(original.read_bytes().replace(b"libcurl.so", b"libcurl.no"))
    (tmp_path / "own").mkdir()
    shutil.copy(original.parent / "tenon/tenon_storage_http.so", tmp_path / "own")
    said = tool("cat", "http://127.0.0.1:1/", "--mca", "mca_base_component_path", "own:SYSTEM_DEFAULT", status=1)
    assert "storage/http: failed: libcurl.no" in said


def test_local_work_never_loads_libcurl(tool, file, new_proxy):
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    file.put("x", b"x")
    # LeakSanitizer does not work under a tracer.
    tool("cp", file.uri("x"), "y", under=["strace", "-ELSAN_OPTIONS=detect_leaks=0", "-fo", "calls", "-etrace=openat"])
    calls = (tool.directory / "calls").read_text()
    assert "tenon_storage_file.so" in calls and not re.search("libcurl|libssl|libpugixml", calls)


@pytest.mark.parametrize("path", ["/proc/version", "/sys/class/net/lo/mtu"])
def test_files_whose_size_the_kernel_makes_up(tool, path):
    assert tool("cat", path) == Path(path).read_bytes() != b""


def test_a_move_to_another_file_system_keeps_owners_modes_and_times(file, tool):
    file.put("d/key", b"secret")
    file.put("d/bin/run", b"#!")
    (file.root / "d/link").symlink_to("key")
    modes = {"d/key": 0o400, "d/bin/run": 0o2755, "d/bin": 0o1770, "d/link": None, "d": 0o700}
    for number, (name, mode) in enumerate(modes.items()):
        if os.geteuid() == 0:
            os.lchown(file.root / name, 100 + number, 200 + number)
        mode and (file.root / name).chmod(mode)
        os.utime(file.root / name, ns=(0, 10**18 + number), follow_symlinks=False)

    def attributes(root):
        return [(it.st_mode, it.st_uid, it.st_gid, it.st_mtime_ns) for it in (os.lstat(f"{root}/{it}") for it in modes)]

    before = attributes(file.root)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other:
        tool("mv", file.uri("d"), other)
        assert attributes(other) == before


def test_a_copy_gets_the_modes_that_cp_gives(file, tool, tmp_path):
    for name, mode in {"d/key": 0o600, "d/run": 0o4777, "d/private/x": 0o644, "d/old": 0o600}.items():
        file.put(name, b"data")
        (file.root / name).chmod(mode)
    (file.root / "d/private").chmod(0o500)
    for target in "ours", "theirs":
        (tmp_path / target / "d").mkdir(parents=True)
        (tmp_path / target / "d/old").touch(0o640)
    tool("cp", "-r", "store/d", "ours", umask=0o027)
    subprocess.run(["cp", "-r", "store/d", "theirs"], cwd=tmp_path, umask=0o027, check=True)
    ours, theirs = (
        {it.name: it.stat().st_mode & 0o777 for it in (tmp_path / top).rglob("*")} for top in ("ours", "theirs")
    )
    assert ours == theirs and not (tmp_path / "ours/d/run").stat().st_mode & 0o4000
    tenon.storage.copy(file.root / "d/key", tmp_path / "key")
    assert (tmp_path / "key").stat().st_mode & 0o777 == 0o600


def test_a_file_that_is_written_through_a_mapping_is_not_moved(s3, intercept, tool, tmp_path):
    pages = np.memmap(tmp_path / "state", np.uint8, "w+", shape=12 << 20)
    pages[:] = 1
    before = (tmp_path / "state").stat()

    def change_what_was_read(exchange):
        pages[0] = 2
        os.utime(tmp_path / "state", ns=(before.st_atime_ns, before.st_mtime_ns))  # As if the page were still dirty.
        exchange.relay()

    intercept(s3).inject("^POST .*uploads", change_what_was_read)
    small_parts = "--mca", "storage_s3_part_size", "5m", "--mca", "storage_s3_parallel_parts", "1"
    assert "was written to" in tool("mv", "state", s3.uri("state"), *small_parts, on=[s3], status=1)
    assert s3.everything() == {} and (tmp_path / "state").exists()


@pytest.fixture(params=["the same file system", "another"])
def elsewhere(request, tmp_path):
    with tempfile.TemporaryDirectory(dir="/dev/shm" if request.param == "another" else tmp_path) as directory:
        yield Path(directory)


@pytest.mark.parametrize("source, target", [("d/latest", "latest"), ("d/", "")])
@pytest.mark.parametrize("leads_to", ["precious", "nowhere"])
def test_a_move_replaces_a_link_and_not_its_target(file, tool, elsewhere, source, target, leads_to):
    file.put("d/latest", b"new")
    (elsewhere / "precious").write_bytes(b"old")
    (elsewhere / "latest").symlink_to(leads_to)
    assert "exists" in tool("mv", "-n", f"store/{source}", elsewhere / target, status=1)
    tool("mv", f"store/{source}", elsewhere / target)
    assert {it.name: it.read_bytes() for it in elsewhere.iterdir()} == {"precious": b"old", "latest": b"new"}
    assert not (elsewhere / "latest").is_symlink() and file.everything() == {}


LINKS = {"a": "epoch", "latest": "a", "z/best": "../latest"}


def tree_with_links(file, links):
    file.put("run/epoch", b"1")
    (file.root / "run/z").mkdir()
    for name, target in links.items():
        (file.root / "run" / name).symlink_to(target)


def test_a_local_move_keeps_links(file, tool, elsewhere):
    links = LINKS | {"loop": ".", "dangling": "nowhere"}
    tree_with_links(file, links)
    tool("mv", "store/run/a", elsewhere / "new/alone")
    assert os.readlink(elsewhere / "new/alone") == links.pop("a")
    tool("mv", "store/run", elsewhere)
    assert {name: os.readlink(elsewhere / "run" / name) for name in links} == links
    assert (elsewhere / "run/epoch").read_bytes() == b"1" and os.listdir(file.root) == []


def test_no_link_is_moved_onto_the_file_that_it_leads_to(file, tool, elsewhere):
    (elsewhere / "model").write_bytes(b"the only copy")
    tree_with_links(file, {"archive": elsewhere, "model": "archive/model"})
    assert "same object" in tool("mv", "store/run/", elsewhere, status=1)
    assert (elsewhere / "model").read_bytes() == b"the only copy"


def test_a_move_to_a_service_copies_links_before_their_targets_go(file, s3, tool):
    tree_with_links(file, LINKS)
    tool("mv", "store/run", s3.uri("run"), on=[s3])
    assert s3.everything() == {f"run/{name}": b"1" for name in ("epoch", *LINKS)} and os.listdir(file.root) == []


def test_a_replaced_file_keeps_its_acl(tool):
    entries = [(1, 6, -1), (2, 6, os.getuid()), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as old:
        os.setxattr(old.name, "system.posix_acl_access", acl)
        tool("cp", "-", old.name, data=b"new")
        assert os.getxattr(old.name, "system.posix_acl_access") == acl
