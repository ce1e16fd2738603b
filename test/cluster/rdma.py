"""UCX on real verbs, over Soft-RoCE in a virtual machine. It is emulated, and so too slow for plain `make check`."""

import os
import re
import sys

import numpy as np
import pytest
from cluster import BUILD, IDS, SOURCE, TABLE, run

# Soft-RoCE needs the first. The others keep UCX from taking a short cut within the host.
SETTINGS = ["UCX_UD_VERBS_ETH_DGID_CHECK=n", "UCX_TLS=rc_verbs,ud_verbs", "UCX_NET_DEVICES=rxe0:1"]
HOME = os.environ.get("HOME", "/")  # The guest's kernel is cached there.


def in_guest(*command):
    options = [word for it in SETTINGS for word in ("-e", it)]
    guest = [SOURCE / "testbed/in-rdma-guest", "-t", 300, "-m", 2048, "-w", os.getcwd(), *options]
    done = run(*guest, *command, status=None, seconds=400, HOME=HOME)
    if done.returncode == 77:
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_conformance_suite(cluster, ucx):
    chosen = "*/ucx_allocated:*EachComponent*/ucx_own:transport_contract*/ucx"
    said = in_guest(BUILD / "transport_tests", f"--gtest_filter={chosen}")
    assert re.search(r"PASSED  \] \d\d tests", said)


SCRIPT = """
exec 2>&1
export TENON_MCA_transport=^shm
ready() { until [ -s "$1" ]; do sleep 0.2; done; }
packets() { cat /sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts; }
limited() { setpriv --bounding-set=-ipc_lock --inh-caps=-ipc_lock prlimit --memlock="$1" "${@:2}"; }

tenon_info --explain transport/ucx
tenon serve t=t.npy --preload --listen 0.0.0.0:0 --address-file a & server=$!
ready a
TENON_MCA_transport=tcp tenon serve t=t.npy --address-file c & plain=$!
ready c
echo "sets of handled signals: $(grep -h SigCgt /proc/{$server,$plain}/status | uniq | wc -l)"
kill $plain
tenon ping "$(cat a)"
before=$(packets)
tenon gather "tenon://$(cat a)/t" --ids ids.npy -o out.npy
echo "packets: $(($(packets) - before))"

echo "== a client under the limit"
limited 8388608 tenon ping "$(cat a)"
kill $server; wait $server; echo "status: $?"

echo "== a region over the limit"
limited 100000000 tenon serve t=big.npy --preload --address-file b &
ready b
tenon ping "$(cat b)"
echo 7 | tenon gather "tenon://$(cat b)/t" --ids - -o row.npy

echo "== a port that UCX is told not to use"
UCX_TLS=tcp UCX_NET_DEVICES=all limited 8388608 tenon_info --explain transport/ucx 2>/dev/null
UCX_TLS=ud_verbs tenon_info --explain transport/ucx 2>/dev/null
UCX_TLS=ud_verbs tenon ping "$(cat b)" 2>/dev/null

echo "== a port that is down"
ip link set rdma0 down
sleep 1
tenon_info --explain transport/ucx
"""


def test_the_tools_and_the_memlock_limit(cluster, ucx):
    np.save("ids.npy", IDS)
    np.lib.format.open_memmap("big.npy", "w+", np.uint8, (1200, 100_000))[7] = 7
    said = in_guest("bash", "-c", SCRIPT)
    assert said.count("== ") == 4, said  # UCX starts a backtrace so.
    working, client, region, unused, down = said.split("== ")
    assert "on rxe0:1" in working and "through ucx" in working and np.array_equal(np.load("out.npy"), TABLE[IDS])
    assert "sets of handled signals: 1" in working
    assert int(re.search(r"packets: (\d+)", working)[1]) > TABLE[IDS].nbytes // 4096
    assert "through tcp" in client and "memlock limit (ulimit -l) is 8192 KiB" in client and "status: 0" in client
    assert "cannot give direct access to 't'" in region and "memlock" in region and "through ucx" in region
    assert unused.count("RDMA on none of the active ports (rxe0:1)") == 2
    assert "through tcp" in unused
    assert (np.load("row.npy") == 7).all() and "no RDMA port is active" in down


def play_in_guest(program):
    passed_on = [f"{it}={os.environ[it]}" for it in ("TENON_TEST_SOURCE", "TENON_TEST_BUILD", "TENON_TEST_BINDIR")]
    passed_on += [f"PYTHONPATH={os.environ['PYTHONPATH']}", "TENON_MCA_transport=ucx"]
    in_guest("env", *passed_on, sys.executable, "-B", SOURCE / "cluster" / program)


def test_the_server_outlives_clients_that_go_in_mid_transfer(cluster, ucx):
    play_in_guest("departures.py")


def test_both_ends_outlive_their_interface_going_down(cluster, ucx):
    play_in_guest("outage.py")
