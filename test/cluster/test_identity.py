"""Owners say what they hold, and the client refuses whatever is not one table."""

import os
import re
import shutil
import socket
import threading
from pathlib import Path

import numpy as np
import pytest
from built import require_component
from cluster import IDS, TABLE, context, eventually, gather, run, stop, uri

import tenon


def refusal(*servers, **settings):
    with pytest.raises(tenon.BadFormatError) as caught:
        tenon.Table(uri(*servers), context(**settings))
    return str(caught.value).split(": ", 1)[1]


@pytest.fixture
def job(monkeypatch):
    monkeypatch.setenv("TENON_MCA_transport_base_job", "mine")


def test_a_gap(cluster):
    servers = cluster.shards(4)
    said = refusal(servers[2], servers[0])
    assert "parts 1, 3 of 4" in said and servers[2].address in said and "rows 500..749 of 1000" in said


STRANGERS = {
    "duplicate": (TABLE, "0/2", {}, "a duplicate"),
    "gap": (np.concatenate([TABLE, TABLE[:10]]), "1/2", {}, "a gap: .*rows 505..1009.*rows 0..499"),
    "overlap": (TABLE[:990], "1/2", {}, "an overlap: .*rows 495..989.*rows 0..499"),
    "longer": (np.concatenate([TABLE, TABLE[:1]]), "1/2", {}, "different tables"),
    "look-alike": (TABLE + 1, "1/2", {}, "different tables"),
    "type": (TABLE.astype(np.float32), "1/2", {}, "<i4.*<f4"),
    "row shape": (TABLE.reshape(-1, 100), "1/2", {}, r"\(25, 4\).*\(100\)"),
    "count": (TABLE, "1/3", {}, "number of parts"),
    "job": (TABLE, "1/2", {"job": "other"}, "no job.*job 'other'"),
}


@pytest.mark.parametrize("kind", STRANGERS)
def test_what_does_not_fit_is_refused_by_name(cluster, kind):
    array, part, settings, cause = STRANGERS[kind]
    np.save("u.npy", array)
    servers = cluster.serve("--shard", "0/2"), cluster.serve("t=u.npy", "--shard", part, **settings)
    said = refusal(*servers)
    assert re.search(cause, said) and all(it.address in said for it in servers)


def test_one_server_under_two_names(cluster):
    server = cluster.serve("--shard", "0/2")
    with pytest.raises(tenon.BadFormatError, match="are one server"):
        tenon.Table(f"tenon://{server.address},{server.address.replace('127.0.0.1', 'localhost')}/t", context())


def test_another_jobs_server_is_used_only_on_purpose(cluster):
    server = cluster.serve(SLURM_JOB_ID=41)
    assert "job '41', but this is job '42'" in gather(uri(server), SLURM_JOB_ID=42, status=1)
    assert gather(uri(server), SLURM_JOB_ID=42, job=41) == gather(uri(server)) == ""


def test_plain_memory_is_no_table(cluster):
    with tenon.transport.Server(context()) as server:
        server.allocate("t", 100)
        server.start()
        assert "plain memory" in refusal(server)


@pytest.mark.parametrize(
    "source, cause",
    [
        ("tenon://127.0.0.1:1", "/NAME"),
        ("tenon://127.0.0.1/t", "port is missing"),
        ("tenon:///t", "rendezvous_dir is not set"),
        ("tenon://127.0.0.1:1/a/b", "/NAME"),
    ],
)
def test_uris_that_are_none(cluster, source, cause):
    assert cause in gather(source, status=1)


def test_identity_is_checked_again_after_a_restart(cluster):
    first, second = cluster.shards(2)
    table = tenon.Table(uri(first, second), context())
    for server in first, second:
        stop(server)
    servers = [cluster.serve("--shard", f"{i}/2", "--listen", it.address) for i, it in enumerate([second, first])]
    assert np.array_equal(table[IDS], TABLE[IDS])  # They have changed places, and say so.
    stop(servers[1])
    wrong = cluster.serve("--shard", "0/2", "--listen", first.address)
    with pytest.raises(tenon.BadFormatError, match="duplicate"):
        table[IDS]
    stop(wrong)
    np.save("u.npy", np.where(np.arange(1000)[:, None, None] == 777, 0, TABLE).astype(np.int32))
    cluster.serve("t=u.npy", "--shard", "1/2", "--listen", first.address)
    with pytest.raises(tenon.ChangedError, match=f"{first.address}.*another version"):
        table[IDS]


def test_the_rendezvous_waits_for_its_own_jobs_live_servers(cluster):
    np.save("old.npy", -TABLE)
    met = {"rendezvous_dir": "met/here", "job": "a/b"}
    cluster.shards(2, "t=old.npy", **{**met, "job": "previous"})
    killed, replaced = cluster.shards(2, "t=old.npy", **met)
    for server in killed, replaced:
        stop(server, 9)
    cluster.serve("t=old.npy", "--shard", "1/2", "--listen", replaced.address, job="a/b")
    cluster.serve("other=old.npy", **met)
    cluster.serve("--shard", "1/2", **met)
    said = gather("tenon:///t", timeout=0.5, status=1, **met)
    assert "no server for part 0 of 2 in met/here, of job 'a/b'" in said
    assert f"{killed.address} was announced, but: Connection refused" in said and "another server answers" in said
    late = threading.Timer(0.3, lambda: cluster.serve("--shard", "0/2", **met))
    late.start()
    assert gather("tenon:///t", **met) == ""
    late.join()
    cluster.serve("--shard", "0/2", **met)
    assert "a duplicate" in gather("tenon:///t", status=1, **met)


def test_an_announced_host_that_never_answers_does_not_hold_the_job_up(cluster, job):
    dead = cluster.serve(rendezvous_dir="met")
    stop(dead, 9)
    with socket.create_server(("127.0.0.1", int(dead.address.split(":")[1]))):
        cluster.serve(rendezvous_dir="met")
        assert gather("tenon:///t", rendezvous_dir="met", timeout=86400) == ""


def test_an_owner_that_comes_back_on_another_port_is_found(cluster, job):
    servers = cluster.shards(2, rendezvous_dir="met")
    table = tenon.Table("tenon:///t", context(rendezvous_dir=Path("met")))
    stop(servers[1], 9)
    with pytest.raises(tenon.IoError, match=servers[1].address):
        table[IDS]
    servers[1] = cluster.serve("--shard", "1/2", rendezvous_dir="met")
    assert np.array_equal(table[IDS], TABLE[IDS])
    for server in servers:
        stop(server)
    assert len(os.listdir("met")) == 1


def test_partitions_that_are_one_file_or_mixed_with_shards(cluster):
    first, second = (cluster.serve("--partition", f"{index}/2") for index in (0, 1))
    assert "both serve one file" in refusal(first, second)
    assert "the other a partition" in refusal(first, cluster.serve("--shard", "1/2"))


def test_a_look_alike_after_a_restart_and_a_source_changed_under_its_server(cluster):
    np.save("u.npy", TABLE + 1)
    for name in "t.npy", "u.npy":
        os.utime(name, (1, 1))
    server = cluster.serve()
    table = tenon.Table(uri(server), context())
    stop(server)
    cluster.serve("t=u.npy", "--listen", server.address)
    with pytest.raises(tenon.ChangedError, match="another version"):
        table[0]
    os.utime("u.npy")
    assert "restart the server" in gather(uri(server), status=1)


def test_a_rendezvous_in_vain_says_what_there_is(cluster):
    cluster.serve(rendezvous_dir="met", job="7")
    assert "there is 't' of job '7'" in gather("tenon:///t", rendezvous_dir="met", job="8", timeout=0.1, status=1)


def test_stale_announcements_leave_no_threads_behind(cluster, job):
    cluster.shards(2, rendezvous_dir="meet")
    announcement = next(Path("meet").glob("server-*"))
    for number in range(100):
        announcement.with_name(f"{announcement.name[:-3]}x{number:02}").write_bytes(announcement.read_bytes())
    threads = len(os.listdir("/proc/self/task"))
    table = tenon.Table("tenon:///t", context(rendezvous_dir="meet"))
    assert np.array_equal(table[IDS], TABLE[IDS])
    eventually(lambda: len(os.listdir("/proc/self/task")) <= threads + 1)


def test_a_rendezvous_without_a_job_says_what_to_set(cluster):
    assert "set transport_base_job" in gather("tenon:///t", rendezvous_dir="met", status=1)
    assert "set transport_base_job" in run("tenon", "serve", "t=t.npy", rendezvous_dir="met", status=1).stderr
    server = cluster.serve(rendezvous_dir="met")
    assert gather(uri(server), rendezvous_dir="met") == "" and not Path("met").exists()
    assert "not announced" in stop(server)


def test_a_client_does_not_settle_for_old_servers_while_a_new_one_loads(cluster, job):
    require_component("http")
    cluster.serve(rendezvous_dir="met")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        source = f"t=http://127.0.0.1:{silent.getsockname()[1]}/t.npy"
        loading = cluster.start("tenon", "serve", source, rendezvous_dir="met", NO_PROXY="*")
        eventually(lambda: list(Path("met").glob("starting-*")))
        assert "is still starting" in gather("tenon:///t", rendezvous_dir="met", timeout=0.5, status=1)
        stop(loading, 9)
    assert gather("tenon:///t", rendezvous_dir="met") == ""


def test_in_a_slurm_job_a_server_belongs_to_the_first_step_that_uses_it(cluster):
    def step(number):
        return {"rendezvous_dir": "met", "SLURM_JOB_ID": 7, "SLURM_STEP_ID": number}

    np.save("old.npy", -TABLE)
    cluster.serve("t=old.npy", "--shard", "0/2", **step(0))
    assert "no server for part 1" in gather("tenon:///t", timeout=0.2, status=1, **step(1))
    cluster.serve("t=old.npy", "--shard", "1/2", **step(0))  # Its client has died before it came up.
    assert gather("tenon:///t", timeout=0.2, status=1, **step(3)).count("it belongs to step 7.1") == 2
    servers = cluster.shards(2, **step(2))
    assert gather("tenon:///t", **step(3)) == gather("tenon:///t", **step(3)) == gather(uri(*servers), **step(4)) == ""


@pytest.mark.parametrize("preload", [[], ["--preload"]], ids=["file", "preload"])
def test_shards_of_separate_files_must_be_equal_in_full(cluster, preload):
    array = np.arange(5_000_000).reshape(-1, 100)
    np.save("t.npy", array)
    shutil.copy2("t.npy", "copy.npy")
    first = cluster.serve("--shard", "0/2", *preload)
    second = cluster.serve("t=copy.npy", "--shard", "1/2", *preload)
    assert np.array_equal(tenon.Table(uri(first, second), context())[[0, 49_999]], array[[0, -1]])
    assert [it.name for it in tenon.transport.Peer(first.address, context()).list()] == ["t"]
    for row in 301, 49_001:
        np.save("other.npy", np.where(np.arange(50_000)[:, None] == row, -1, array))
        shutil.copystat("t.npy", "other.npy")
        said = refusal(first, cluster.serve("t=other.npy", "--shard", "1/2", *preload))
        low, high = map(int, re.search(r"different tables, which first differ within rows (\d+)..(\d+)", said).groups())
        assert low <= row <= high


def test_shards_of_one_file_are_not_read_to_compare_them(cluster):
    os.symlink("t.npy", "link.npy")
    servers = cluster.serve("--shard", "0/2"), cluster.serve("t=link.npy", "--shard", "1/2")
    own = context()
    tenon.Table(uri(*servers), own)
    assert own.counters()["transport.bytes_read"] == 0


def test_shards_from_different_offsets_of_one_file_are_different_tables(cluster):
    np.where(np.arange(100_000) == 777, 1, 0).astype("u1").tofile("t.raw")
    raw = "t=t.raw", "--dtype", "u1", "--rows", 90_000
    servers = [cluster.serve(*raw, "--offset", index, "--shard", f"{index}/2") for index in range(2)]
    assert "different tables" in refusal(*servers)
