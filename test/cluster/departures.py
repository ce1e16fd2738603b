"""Clients that go while their requests are being answered. It also runs as a program, for the Soft-RoCE guest."""

import contextlib
import signal

from cluster import Cluster, context, gather, pause, stop, uri

import tenon

OWNER = """
server = tenon.transport.Server()
server.allocate("r", 1 << 20, writable=True)
server.start()
print(server.address)
input()
"""
CLIENT = """
from concurrent.futures import ThreadPoolExecutor
region, data = tenon.transport.Peer(sys.argv[1]).open("r"), bytes(1 << 18)
table = tenon.Table(sys.argv[2])

def repeat(call, *arguments):
    call(*arguments)
    sys.stdout.write("busy\\n")
    while True:
        call(*arguments)

print(region.size)
input()
with ThreadPoolExecutor(3) as pool:
    jobs = [(region.read, 0, len(data)), (region.write, 0, data), (table.gather, [1, 3, 5, 7])]
    ends = [pool.submit(repeat, *it) for it in jobs]
print(*(type(it.exception()).__name__ for it in ends))
"""


def the_server_outlives_them(cluster, timeout):
    server, tool = cluster.python(OWNER), cluster.serve("--preload")
    address = server.stdout.readline().strip()
    killed, impatient = clients = [cluster.python(CLIENT, address, uri(tool), timeout=it) for it in (60, timeout)]
    assert all(it.stdout.readline() for it in clients)
    for client in clients:
        print(file=client.stdin, flush=True)
        assert [client.stdout.readline() for _ in range(3)] == ["busy\n"] * 3
    killed.kill()
    pause(server)
    pause(tool)
    said = impatient.communicate(timeout=60)[0]
    assert "TimedOutError" in said, said
    server.send_signal(signal.SIGCONT)
    tool.send_signal(signal.SIGCONT)
    region = tenon.transport.Peer(address, context()).open("r")
    region.write(1 << 19, b"after")
    assert region.read(1 << 19, 5) == b"after"
    said = server.communicate("\n", timeout=60)
    assert said == ("", "") and server.returncode == 0, said
    assert gather(uri(tool)) == ""
    stop(tool)


if __name__ == "__main__":
    with contextlib.closing(Cluster()) as made:
        the_server_outlives_them(made, timeout=10)
