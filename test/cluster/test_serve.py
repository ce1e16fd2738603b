"""`tenon serve` and `tenon ping`, from start to stop."""

import json
import os
import re
import signal
import socket
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from built import require_component
from cluster import IDS, TABLE, context, descriptors, eventually, gather, run, status_of, stop, uri

import tenon


@pytest.mark.parametrize("preload", [[], ["--preload"]], ids=["file", "preload"])
def test_the_main_job(cluster, component, preload):
    servers = cluster.shards(3, *preload)
    assert gather(uri(servers[2], servers[0], servers[1])) == ""
    assert re.fullmatch(rf"{servers[0].address} \(.*\) answers through {component}, in .* ms\n",
                        run("tenon", "ping", servers[0].address).stdout)
    assert [stop(it).partition("] ")[2] for it in servers] == [
        f"tenon: serving part {i}/3 of t on {it.address}\n" for i, it in enumerate(servers)
    ]


def test_either_end_says_which_component_and_why(cluster):
    server = cluster.serve(transport="^shm", verbose="component")
    said = run("tenon", "ping", "-v", server.address).stdout
    assert re.search("shm +disqualified +at the server, left out by transport", said)
    assert re.search("tcp +selected", said) and "t: 400000 bytes, read-only, read on demand" in said
    assert re.search("comes through tcp: .*not shm: at the server, left out", stop(server))


@pytest.mark.parametrize("array", [
    np.asfortranarray(TABLE), np.arange(7, dtype=">f8"), np.zeros((5, 0)), np.zeros((0, 3)),
    np.array([(1, b"ab")] * 3, [("ж", "<i2"), ("s", "S2")]), np.asfortranarray(np.arange(60_000.0).reshape(3, -1)),
], ids=["fortran", "big-endian", "empty-rows", "no-rows", "fields", "long-fortran-rows"])
@pytest.mark.filterwarnings("ignore:Stored array")
def test_any_table_even_in_more_shards_than_rows(cluster, array):
    np.save("t.npy", array)
    servers = [cluster.serve("--shard", f"{i}/4", *["--preload"] * (i % 2)) for i in range(4)]
    table, ids = tenon.Table(uri(*servers), context()), IDS[: 20 * len(array)] % max(len(array), 1)
    assert (table.shape, table.dtype) == (array.shape, array.dtype) and np.array_equal(table[ids], array[ids])


def test_several_tables_and_raw_rows(cluster):
    TABLE.tofile("a=b.raw")
    server = cluster.serve("t=a=b.raw", "ж 2=~/a=b.raw", "--dtype", "int32", "--row-shape", "25,4")
    assert gather(uri(server)) == gather(uri(server, name="ж 2")) == ""
    assert "did you mean" in gather(uri(server, name="ж 3"), status=1)
    assert (
        "leave those out"
        in run("tenon", "gather", uri(server), "--dtype", "i4", "--ids", "-", "-o", "x", status=1).stderr
    )


def test_lists_of_sources_and_a_member_for_each_table(cluster):
    require_component("npz", "table")
    np.savez("a.npz", x=TABLE, y=TABLE[:5] + 1)
    np.savez("b.npz", x=TABLE[:3] + 2, y=TABLE)
    script = "import numpy as np, tenon; np.savez('got', **{it: tenon.Table(f'tenon:///{it}')[:] for it in 'tu'})"
    tables = "--serve", "t=b.npz", "--serve", "u=a.npz", "--serve", "t+=a.npz"
    run("tenon", "run", *tables, "--member", "u=y", "--member", "x", "--", sys.executable, "-c", script)
    with np.load("got.npz") as got:
        assert np.array_equal(got["t"], [*TABLE[:3] + 2, *TABLE]) and np.array_equal(got["u"], TABLE[:5] + 1)
    assert "once for each table" in run("tenon", "serve", "t=a.npz", "--member", "x", "--member", "y", status=2).stderr


def test_the_address_file_is_there_only_while_it_is_ready(cluster):
    Path("a1").write_text("127.0.0.1:1\n")
    np.save("t1.npy", TABLE)
    server = cluster.start("tenon", "serve", "t=t%r.npy", "--partition", "1/2", "--address-file", "a%r")
    assert "serving" in server.stderr.readline()
    run("tenon", "ping", Path("a1").read_text())
    stop(server)
    assert not Path("a1").exists()
    Path("kept").write_text("127.0.0.1:1")
    run("tenon", "serve", "t=absent.npy", "--address-file", "kept", status=1)
    assert Path("kept").exists()
    assert "something else" in run("tenon", "serve", "t=t.npy", "--address-file", "t.npy", status=1).stderr
    assert np.array_equal(np.load("t.npy"), TABLE)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_it_restarts_on_its_port_at_once_and_leaves_nothing(cluster, network, how):
    # Other programs use /dev/shm meanwhile, so the server gets this directory in its place.
    own_shm = ["unshare", "-Urm", "sh", "-c", 'mount --bind . /dev/shm && exec "$@"', "sh"]
    server = cluster.serve("--preload", on=own_shm, TMPDIR=os.getcwd())
    table = tenon.Table(uri(server), context())
    assert np.array_equal(table[IDS], TABLE[IDS])
    stop(server, how)
    assert sorted(os.listdir()) == [".tenon", "t.npy"]
    with pytest.raises(tenon.IoError, match=server.address):
        table[IDS]
    cluster.serve("--listen", server.address)
    assert np.array_equal(table[IDS], TABLE[IDS])


STEPS = {
    "parameters": ([], {"timeout": "soon"}, "transport_base_timeout"),
    "launcher": (["--shard", "auto"], {}, "mpirun or srun"),
    "address": (["--listen", "7400"], {}, "the host is missing"),
    "port": (["--listen", "TAKEN"], {}, "Address already in use"),
    "key": ([], {"key_file": "t.npy/key"}, "key file t.npy/key"),
    "open key": ([], {"key_file": "t.npy"}, "others have access"),
    "components": ([], {"transport": "tpc"}, "did you mean tcp"),
    "source": (["u=absent.npy"], {}, "absent.npy: No such file"),
    "format": (["u=huge.raw"], {}, "huge.raw"),
    "name": (["t=t.npy"], {}, "already is a region called 't'"),
    "part": (["u=part%r.npy"], {}, "%r"),
    "memory": (["u=huge.npy", "--preload"], {}, "MiB of host memory"),
    "announcement": ([], {"rendezvous_dir": "t.npy/met"}, "announcement t.npy|announcement /.*t.npy/met"),
    "address file": (["--address-file", "t.npy/address"], {}, "t.npy/address"),
}


@pytest.mark.parametrize("step", STEPS)
def test_each_step_of_starting_fails_with_its_own_cause(cluster, step):
    arguments, settings, cause = STEPS[step]
    Path("huge.raw").write_bytes(b"x" * 100)
    np.lib.format.open_memmap("huge.npy", "w+", np.uint8, (2**40,))
    os.chmod("t.npy", 0o644)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        words = [it.replace("TAKEN", f"127.0.0.1:{taken.getsockname()[1]}") for it in arguments]
        words += [] if step == "address file" else ["--address-file", "ready"]
        done = run("tenon", "serve", "t=t.npy", *words, status=1, **{"rendezvous_dir": "met", "job": "j", **settings})
    os.remove("huge.npy")
    assert re.search(cause, done.stderr) and "serving" not in done.stderr and done.stdout == ""
    assert {it.name for it in Path().rglob("*")} <= {"t.npy", "huge.raw", ".tenon", "key", "met"}


@pytest.mark.skipif("-fsanitize" in os.environ["CXX"], reason="ASan cannot start under a limit on address space")
def test_starting_without_threads(cluster):
    done = run(
        "sh", "-c", "ulimit -v 500000; exec tenon serve t=t.npy --address-file ready", status=1, server_threads=4096
    )
    assert "transport_base_server_threads" in done.stderr and not Path("ready").exists()


@pytest.mark.parametrize("words", [[], ["t.npy"], ["=t.npy"], ["t="], ["t=t.npy", "--shard", "4/4"],
                                   ["t=t.npy", "--shard", "0/1", "--partition", "0/1"]])
def test_wrong_usage(cluster, words):
    assert run("tenon", "serve", *words, status=2).stderr


def test_an_idle_server_sleeps(cluster, component):
    server = cluster.serve("--preload")
    table = tenon.Table(uri(server), context())
    table[IDS]

    def switches():
        return [
            re.findall(r"ctxt_switches:\s*\d+", it.read_text())
            for it in Path(f"/proc/{server.pid}/task").glob("*/status")
        ]

    def is_still():
        before = switches()
        time.sleep(0.5)
        return switches() == before and status_of(server, "State") == "S"

    eventually(is_still)


def test_clients_that_come_and_go_leave_nothing_in_the_server(cluster, component):
    server = cluster.serve()
    gather(uri(server))
    time.sleep(0.2)
    before = descriptors(server)
    for _ in range(5):
        client = cluster.python("t = tenon.Table(sys.argv[1]); t[:]; print(); input()", uri(server))
        assert client.stdout.readline()
        client.kill()
    eventually(lambda: descriptors(server) <= before)


def test_clients_on_the_host_map_the_one_copy_without_ptrace_or_dev_shm(cluster, network):
    host = network.host()
    without_shm = [*host, "unshare", "-mpf", "sh", "-c", 'mount -t tmpfs -o ro none /dev/shm && exec "$@"', "sh"]
    server = cluster.serve("--preload", on=host)
    script = "t = tenon.Table(sys.argv[1]); t[:]; print(open('/proc/self/maps').read())"
    maps = run(sys.executable, "-c", "import sys, tenon; " + script, uri(server), on=without_shm).stdout
    inode = re.search(r" r--s \S+ \S+ (\d+) +/memfd:tenon-region", maps)[1]
    assert re.search(rf" {inode} +/memfd:tenon-region", Path(f"/proc/{server.pid}/maps").read_text())


def test_ucx_stays_out_without_rdma_and_tenon_info_says_so(cluster, ucx):
    def ucx_record(**settings):
        frameworks = json.loads(run("tenon_info", "--json", **settings).stdout)["frameworks"]
        return next(it for framework in frameworks for it in framework["components"] if it["name"] == "ucx")

    if not list(Path("/sys/class/infiniband").glob("*")):
        assert "lacks an RDMA adapter" in ucx_record()["reason"]
        assert ucx_record(transport="ucx,tcp")["reason"] == "no RDMA port is active"


def test_the_tool_has_descriptors_for_more_owners_than_the_soft_limit_allows(cluster):
    gather(uri(*cluster.shards(8)), on=["prlimit", "--nofile=16:"])
