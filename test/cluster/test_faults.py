"""Peers that die, stop, or do not play by the rules."""

import contextlib
import os
import random
import signal
import socket
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import departures
import numpy as np
import pytest
import wire
from cluster import IDS, TABLE, context, descriptors, eventually, gather, pause, run, status_of, stop, uri
from web import stalling_web
from wire import Wire, frame, pack

import tenon


@pytest.mark.parametrize("preload", [[], ["--preload"]], ids=["file", "preload"])
def test_a_stopped_owner_is_named_and_writes_nothing_late(cluster, component, preload):
    servers = cluster.shards(2, *preload)
    table, out = tenon.Table(uri(*servers), context(timeout=1)), TABLE[IDS]
    table.gather(IDS, out)
    pause(servers[1])
    with pytest.raises(tenon.TimedOutError, match=servers[1].address):
        while True:
            table.gather(IDS if preload else IDS[::-1], out)
            table.gather([999], out[:1])
    out[:] = -1
    servers[1].send_signal(signal.SIGCONT)
    assert np.array_equal(table[IDS], TABLE[IDS]) and (out == -1).all()
    stop(servers[1])


@pytest.mark.parametrize("preload", [[], ["--preload"]], ids=["file", "preload"])
def test_an_owner_killed_in_mid_transfer(cluster, component, preload):
    server = cluster.serve(*preload)
    table = tenon.Table(uri(server), context())
    threading.Timer(0.1, server.kill).start()
    with pytest.raises(tenon.IoError, match=server.address):
        while True:
            assert np.array_equal(table[IDS], TABLE[IDS])


@pytest.mark.parametrize("component", ["tcp"], indirect=True)
def test_a_client_that_was_stopped_itself_does_not_blame_the_server(cluster, component):
    script = "table = tenon.Table(sys.argv[1]); table[[0]]; print(); input(); print(table[[1, 3]].shape)"
    server = cluster.serve("--preload")
    client = cluster.python(script, uri(server), timeout=3)
    assert client.stdout.readline()
    pause(server)
    print(file=client.stdin, flush=True)
    time.sleep(0.3)
    pause(client)
    server.send_signal(signal.SIGCONT)
    time.sleep(3)
    client.send_signal(signal.SIGCONT)
    assert client.communicate(timeout=60) == ("(2, 25, 4)\n", "")


def test_the_server_outlives_clients_that_go_in_mid_transfer(cluster, component):
    departures.the_server_outlives_them(cluster, timeout=2)


def test_all_threads_that_wait_for_a_stopped_server_give_up(cluster):
    server = cluster.serve(transport="tcp")
    table = tenon.Table(uri(server), context(timeout=0.5, channels=1))
    pause(server)
    for request in [table.gather_async([1]) for _ in range(5000)]:
        with pytest.raises(tenon.TimedOutError, match=server.address):
            request.result()


# Each prints a line when nothing is left to do but wait.
WAITS = [
    "print(); table[:]",
    "print(); tenon.Table('tenon:///absent')",
    "print(); table.gather_async(last).result()",
    "with contextlib.suppress(KeyboardInterrupt): print(); table.gather_async(last).result()\nraise KeyboardInterrupt",
    "ahead = [table.gather_async(last) for _ in range(5000)]; print(); ahead[0].result(86400)",
]


@pytest.mark.parametrize("call", WAITS)
def test_ctrl_c_ends_a_wait_in_python(cluster, call):
    servers = cluster.shards(2, transport="tcp")
    script = f"import contextlib; table = tenon.Table(sys.argv[1]); last = [len(table) - 1]; print(); input()\n{call}"
    client = cluster.python(script, uri(*servers), timeout=86400, rendezvous_dir="met", job="mine")
    assert client.stdout.readline()
    pause(servers[1])
    print(file=client.stdin, flush=True)
    assert client.stdout.readline()
    time.sleep(0.3)
    client.send_signal(signal.SIGINT)
    assert client.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")


@pytest.mark.parametrize("wait", ["request.result()", "del request"])
def test_a_signal_handler_does_not_disturb_a_request(cluster, wait):
    stopped, other = cluster.serve(transport="tcp"), cluster.serve(transport="tcp")
    script = f"""import signal
table, other = map(tenon.Table, sys.argv[1:])
signal.signal(signal.SIGUSR1, lambda *_: print(len(other[:2])))
out = np.zeros((1, *table.shape[1:]), table.dtype)
print(); input()
request = table.gather_async([1], out)
{wait}
print(np.array_equal(out, other[1:2]))"""
    client = cluster.python(script, uri(stopped), uri(other))
    assert client.stdout.readline()
    pause(stopped)
    print(file=client.stdin, flush=True)
    time.sleep(0.3)
    client.send_signal(signal.SIGUSR1)
    time.sleep(0.3)
    stopped.send_signal(signal.SIGCONT)
    assert client.communicate(timeout=60) == ("2\nTrue\n", "")


def test_nothing_is_said_before_the_key_is_proved(cluster):
    server = cluster.serve("secret-name=t.npy")
    assert Wire(server.address).call(wire.LIST) is None
    greeted = Wire(server.address)
    assert len(greeted.call(wire.HELLO, pack(1, b"n" * 32))[1]) == 48 and greeted.call(wire.LIST) is None
    wrong = Wire(server.address)
    wrong.call(wire.HELLO, pack(1, b"n" * 32))
    assert wrong.call(wire.PROVE, pack(b"x" * 32)) == (wire.REFUSED, pack(6, 0, b"it has another key"))
    assert wrong.receive() is None
    assert b"secret-name" in Wire(server.address).log_in().call(wire.LIST)[1]


def test_a_proof_is_good_once(cluster):
    server = cluster.serve()
    first, second = Wire(server.address), Wire(server.address)
    nonces = [it.call(wire.HELLO, pack(1, b"n" * 32))[1][16:] for it in (first, second)]
    proof = pack(wire.proof(b"client", b"n" * 32 + nonces[0]), b"me", 0)
    assert [it.call(wire.PROVE, proof)[0] for it in (first, second)] == [wire.OK, wire.REFUSED]


def impostor(client):
    client.receive()
    client.socket.sendall(frame(wire.HELLO, pack(1, b"n" * 32)))
    own_proof = client.receive()[1]
    client.socket.sendall(frame(wire.OK, own_proof + pack(b"host", b"", b"1", 65536)))


@pytest.mark.parametrize("behave, cause", [
    (impostor, "could not prove"),
    (lambda it: it.socket.sendall(frame(wire.HELLO, pack(2))), "version 2 of the protocol"),
    (lambda it: it.socket.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n"), "not a Tenon server"),
    (lambda it: it.socket.sendall(frame(wire.HELLO, pack(1, 2**62))), "breaks the protocol"),
    (lambda it: None, "no answer in 1 s"),
], ids=["impostor", "later", "web", "malformed", "silent"])
def test_what_answers_is_not_the_server(cluster, behave, cause):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        ping = cluster.start("tenon", "ping", address, timeout=1)
        with contextlib.closing(Wire(listener.accept()[0])) as client:
            behave(client)
            said = ping.communicate(timeout=60)[1]
    assert ping.returncode == 1 and cause in said and address in said


def test_a_client_of_another_version_is_told_this_one(cluster):
    client = Wire(cluster.serve().address)
    assert client.call(wire.HELLO, pack(2, b"more", 7)) == (wire.HELLO, pack(1)) and client.receive() is None


@pytest.mark.parametrize("preload", [[], ["--preload"]], ids=["file", "preload"])
def test_the_owner_checks_every_request(cluster, preload):
    server = cluster.serve(*preload)
    client = Wire(server.address).log_in()
    region, size = client.open(b"t"), TABLE.nbytes
    assert client.call(wire.GATHER, pack(region, 0, 0, 400, 1000, 7, 3)) == (wire.OK, TABLE[[7, 3]].tobytes())
    assert client.call(wire.READ, pack(region, 0, 4, 4, 0, 4)) == (wire.OK, struct.pack("<ii", 1, 0))
    for code, kind, body in [
        (7, wire.GATHER, pack(region, 0, 0, 400, 1000, 1000)),
        (7, wire.GATHER, pack(region, 0, 0, 400, 1000, -1)),
        (7, wire.GATHER, pack(region, 0, 0, 400, 1001, 0)),
        (7, wire.GATHER, pack(region, 0, -400, 400, 2, 1)),
        (7, wire.GATHER, pack(region, 0, 0, 256, 2**56, 2**50)),
        (8, wire.GATHER, pack(region, 0, 0, 0, 1, 0)),
        (8, wire.GATHER, pack(region, 0, 0, 65537, 1, 0)),
        (8, wire.GATHER, pack(region, region, 0, 400, 1000, 0)),
        (7, wire.READ, pack(region, 0, size, 1)),
        (7, wire.READ, pack(region, 0, -1, 2)),
        (8, wire.READ, pack(region, 0, 0, 1) + b"x"),
        (4, wire.READ, pack(99, 0, 0, 1)),
        (9, wire.READ, pack(region, 99, 0, 1)),  # A stage that has gone means a lost connection, not a freed region.
        (6, wire.WRITE, pack(region, 0, 0, 1) + b"x"),
        (8, wire.WRITE, pack(region, 0, 0, 2) + b"x"),
        (6, wire.FREE, pack(region)),
        (6, wire.ALLOCATE, pack(b"x", 1)),
        (4, wire.OPEN, pack(b"t.npy")),
        (8, wire.OPEN, pack(2**63)),
        (8, wire.MORE, b""),
        (14, 999, b""),
    ]:
        reply = client.call(kind, body)
        assert (reply[0], wire.number(reply[1])) == (wire.REFUSED, code), (kind, body, reply)
    client.socket.sendall(struct.pack("<II", wire.READ, 2**31))
    assert client.receive() is None and gather(uri(server)) == ""


def test_random_requests_never_take_the_server_down(cluster):
    server = cluster.serve("--preload", "--quota", "1m")
    client, seeded = Wire(server.address).log_in(), random.Random(1)
    client.open(b"t")
    values = [0, 0, 1, 1, 2, 3, 8, 400, 1000, 2**32, 2**63, -1, b"t", b"tcp", b"shm", b""]
    replies = threading.Thread(target=lambda: list(iter(client.receive, None)))
    replies.start()
    for _ in range(20_000):
        client.socket.sendall(frame(seeded.randrange(1, 19), pack(*seeded.choices(values, k=seeded.randrange(8)))))
    client.socket.shutdown(socket.SHUT_WR)
    replies.join()
    assert gather(uri(server)) == ""
    stop(server)


def test_strays_idlers_and_slow_readers_disturb_nobody(cluster):
    server = cluster.serve("--preload", server_threads=2, on=["prlimit", "--nofile=256"])
    gather(uri(server), transport="tcp")
    memory, before = int(status_of(server, "RssAnon")), descriptors(server)
    with contextlib.ExitStack() as stack:
        for junk in [b"GET / HTTP/1.1\r\nHost: x\r\n\r\n", os.urandom(5000), struct.pack("<II", wire.HELLO, 2**32 - 1)]:
            stray = Wire(server.address)
            stray.socket.sendall(junk)
            assert stray.receive() is None
        for number in range(400):
            stack.enter_context(wire.dial(server.address)).sendall(b"TNO"[: number % 4])
        for _ in range(6):
            slow = stack.enter_context(contextlib.closing(Wire(server.address))).log_in()
            slow.socket.sendall(frame(wire.GATHER, pack(slow.open(b"t"), 0, 0, 40_000, 10) + bytes(8 * 50_000)))
        assert gather(uri(server), transport="tcp") == gather(uri(server)) == ""
        assert int(status_of(server, "RssAnon")) - memory < 16_000  # KiB, with 12 GB asked for.
    eventually(lambda: descriptors(server) <= before)


def test_a_stranger_is_sent_away_after_the_timeout(cluster):
    assert Wire(cluster.serve(timeout=0.3).address).receive() is None


@pytest.mark.skipif("-fsanitize" in os.environ["CXX"], reason="UBSan needs a pipe to check a virtual call")
def test_a_server_out_of_descriptors_recovers(cluster):
    server = cluster.serve(on=["prlimit", "--nofile=40"])
    with contextlib.ExitStack() as stack:
        while descriptors(server) < 40:
            stack.enter_context(contextlib.closing(Wire(server.address))).log_in()
        assert "no answer" in run("tenon", "ping", server.address, timeout=0.3, status=1).stderr
    assert gather(uri(server)) == ""


def test_the_descriptor_of_a_read_only_region_cannot_write(cluster):
    client = Wire(cluster.serve("--preload").address).log_in()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as mailbox:
        name = os.urandom(8).hex().encode()
        mailbox.bind((b"\0tenon-" + name).ljust(108, b"\0"))
        with open("/proc/sys/kernel/random/boot_id", "rb") as boot:
            address = pack(name, boot.read(), os.stat("/proc/self/ns/net").st_ino)
        assert client.call(wire.OFFER, pack(b"shm", address))[0] == client.call(wire.OPEN, pack(b"t"))[0] == wire.OK
        trial, table = (socket.recv_fds(mailbox, 32, 1)[1][0] for _ in range(2))
    assert os.pread(table, 8, 0) == TABLE.tobytes()[:8]
    for harm in lambda: os.pwrite(table, b"x", 0), lambda: os.ftruncate(trial, 0):
        with pytest.raises(OSError):
            harm()


def test_a_write_of_an_earlier_session_cannot_land_after_a_later_one(cluster):
    with tenon.transport.Server(context()) as server:
        memory = server.allocate("x", 3, writable=True)
        server.start()
        old, new = Wire(server.address).log_in(1), Wire(server.address).log_in(2)
        write = pack(new.open(b"x"), 0, 0, 3)
        assert new.call(wire.WRITE, write + b"new")[0] == wire.OK
        new.close()
        assert old.call(wire.WRITE, write + b"old")[0] == wire.REFUSED and bytes(memory) == b"new"


def test_a_signal_handler_that_uses_the_waiting_peer(cluster):
    server = cluster.serve()
    script = """import signal
peer = tenon.transport.Peer(sys.argv[1]); region = peer.open("t")
signal.signal(signal.SIGALRM, lambda *_: (region.close(), peer.ping()))
print(); input(); signal.setitimer(signal.ITIMER_REAL, 0.2); peer.ping()"""
    client = cluster.python(script, server.address, timeout=86400)
    assert client.stdout.readline()
    pause(server)
    assert "a signal handler cannot do this" in client.communicate("\n", timeout=60)[1]


def test_a_stalled_source_holds_up_neither_other_tables_nor_a_stop(cluster):
    with stalling_web() as web:
        settings = {"server_threads": 4, "TENON_MCA_storage_base_timeout": 86400, "NO_PROXY": "*"}
        server = cluster.serve("t=t.npy", f"web={web.uri}", **settings)
        assert gather(uri(server, name="web")) == ""
        web.stalls = True
        clients = [Wire(server.address).log_in() for _ in range(8)]
        for client in clients:
            client.socket.sendall(frame(wire.READ, pack(client.open(b"web"), 0, 0, 8)))
        eventually(lambda: len(web.stalled) == 2)
        assert gather(uri(server)) == ""
        stop(server)


def test_more_clients_at_once_than_may_be_strangers(cluster):
    server = cluster.serve(on=["prlimit", "--nofile=200"], transport="tcp")
    own = context()
    pause(server)
    with ThreadPoolExecutor(150) as pool:
        peers = [pool.submit(tenon.transport.Peer, server.address, own) for _ in range(150)]
        time.sleep(0.3)
        server.send_signal(signal.SIGCONT)
        assert all(it.result().ping() > 0 for it in peers)


def test_peers_that_come_and_go_in_one_process_leave_nothing(cluster, component):
    server, own = cluster.serve(), context()
    kept = tenon.transport.Peer(server.address, own)
    before = descriptors(server)
    for _ in range(20):
        tenon.transport.Peer(server.address, own).ping()
    eventually(lambda: descriptors(server) <= before + 2)
    assert kept.ping() > 0


def test_channels_past_the_stage_memory_go_on_over_tcp(cluster):
    assert "transport_base_stage_memory is used up" in gather(uri(cluster.serve(stage_memory=0)))
