"""Several hosts."""

import re
import sys

from cluster import EXAMPLES, eventually, gather, run, uri

ANY = "--listen", "0.0.0.0:0"


def test_shm_gives_way_between_containers_in_silence(cluster, network):
    hosts = [network.host(f"10.0.0.{i}/24") for i in (1, 2)]
    servers = [cluster.serve("--shard", f"{i}/2", "--preload", *ANY, on=it) for i, it in enumerate(hosts)]
    assert gather(uri(*servers), on=hosts[0]) == ""
    assert "(node1) answers through shm" in run("tenon", "ping", servers[0].address, on=hosts[0]).stdout
    said = run("tenon", "ping", "-v", servers[1].address, on=hosts[0]).stdout
    assert "(node2) answers through tcp" in said and "another container" in said


def test_without_being_told_it_listens_on_loopback_only(cluster, network):
    here, there = network.host("10.0.0.1/24"), network.host("10.0.0.2/24")
    port = cluster.serve(on=here).address.split(":")[1]
    assert "refused" in run("tenon", "ping", f"10.0.0.1:{port}", on=there, status=1).stderr


def test_two_addresses_on_one_interface(cluster, network):
    host, client = network.host("10.0.0.1/24", "10.9.0.1/16", "fd00::1/64"), network.host("10.0.0.2/24", "10.9.0.2/16")
    choices = {
        "": "10.0.0.1",
        "eth0": "10.0.0.1",
        "10.9.0.0/16": "10.9.0.1",
        "ib*, 10.8.0.0/15": "10.9.0.1",
        "lo": "127.0.0.1",
    }
    for interface, address in choices.items():
        assert cluster.serve(*ANY, on=host, interface=interface).address.startswith(f"{address}:")
    for interface, cause in {"ib0": "eth0 10.9.0.1", "10.9.0.0/33": "not a range", "fd00::/8": "matches none"}.items():
        assert cause in run("tenon", "serve", "t=t.npy", *ANY, on=host, interface=interface, status=1).stderr
    for index in 0, 1:
        cluster.serve("--shard", f"{index}/2", "--listen", f"0.0.0.0:740{index}", on=host)
    assert gather("tenon://10.9.0.1:7401,10.0.0.1:7400/t", on=client) == ""
    assert "are one server" in gather("tenon://10.9.0.1:7400,10.0.0.1:7400/t", on=client, status=1)


def test_ipv6(cluster, network):
    host, client = network.host("10.0.0.1/24", "fd00::1/64"), network.host("10.0.0.2/24", "fd00::2/64")
    six = cluster.serve("--shard", "0/2", "--listen", "[::]:0", on=host, interface="fd00::/8")
    both = cluster.serve("--shard", "1/2", "--listen", "[::]:0", on=host)
    assert six.address.startswith("[fd00::1]:") and both.address.startswith("10.0.0.1:")
    assert gather(uri(six, both), on=client) == ""


def test_the_same_address_on_every_host(cluster, network, monkeypatch):
    monkeypatch.setenv("TENON_MCA_transport_base_job", "mine")
    hosts = [network.host(f"10.0.0.{i}/24") for i in (1, 2)]
    for host in hosts:
        host.ip("link add name docker0 type bridge", "address add 172.17.0.1/16 dev docker0", "link set docker0 up")
        host.ip("route add default dev docker0")
    for index, host in enumerate(hosts):
        server = cluster.serve("--shard", f"{index}/2", "--listen", "0.0.0.0:7400", on=host, rendezvous_dir="right")
        assert server.address == f"10.0.0.{index + 1}:7400"
        cluster.serve(
            "--shard", f"{index}/2", "--listen", "0.0.0.0:7401", on=host, rendezvous_dir="wrong", interface="docker0"
        )
    assert gather("tenon:///t", on=hosts[1], rendezvous_dir="right") == ""
    assert "are one server" in gather("tenon://172.17.0.1:7400,172.17.0.1:7400/t", on=hosts[1], status=1)
    assert "part 0 of 2" in gather("tenon:///t", on=hosts[1], rendezvous_dir="wrong", timeout=0.5, status=1)


UNTIL_CUT = """
table, ids = tenon.Table(sys.argv[1]), np.arange(100_000) % 1000
right, out = np.load("t.npy")[ids], table[ids]
print(tenon.transport.Peer(sys.argv[2]).selection().selected)
try:
    while True:
        table.gather(ids, out)
except tenon.TimedOutError as error:
    out[:] = -1
    print(error)
input()
print(np.array_equal(table[ids], right), (out == -1).all())
"""


def test_a_link_cut_in_mid_transfer(cluster, network):
    here, there = network.host("10.0.0.1/24"), network.host("10.0.0.2/24")
    server = cluster.serve(*ANY, on=there)
    client = cluster.python(UNTIL_CUT, uri(server), server.address, on=here, timeout=2)
    assert client.stdout.readline() == "tcp\n"
    network.unplug(there)
    assert server.address in client.stdout.readline()
    network.plug(there)
    assert client.communicate("\n", timeout=60) == ("True True\n", "")
    assert gather(uri(server), on=here) == ""


def test_the_server_outlives_requests_that_were_given_up_while_the_link_was_cut(cluster, network):
    here, there = network.host("10.0.0.1/24"), network.host("10.0.0.2/24")
    server = cluster.serve("--preload", *ANY, on=there)
    script = "table = tenon.Table(sys.argv[1]); table[[0]]; print(); input(); table[[1, 3, 5, 7]]"
    client = cluster.python(script, uri(server), on=here, timeout=2)
    assert client.stdout.readline()
    network.unplug(there)
    assert "TimedOutError" in client.communicate("\n", timeout=60)[1]
    network.plug(there)
    eventually(lambda: not run("ss", "-Htn", "state", "fin-wait-1", on=here).stdout)
    assert gather(uri(server), on=here) == ""


def test_the_search_example(cluster, component):
    assert re.fullmatch(rf"reached 19\d+ vertices in \d+ levels, through {component}\nthe local search agrees\n",
                        run(sys.executable, EXAMPLES / "bfs.py").stdout)
