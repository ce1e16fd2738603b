"""Watching a server: `tenon status`, its log, and systemd."""

import configparser
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest
import wire
from cluster import BINDIR, EXAMPLES, IDS, TABLE, eventually, gather, run, stop, uri
from web import stalling_web
from wire import Wire, frame, pack

import tenon

STAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z "


def status(server, exits=0):
    return json.loads(run("tenon", "status", server.address, "--json", status=exits).stdout)


def states(report):
    return {it["name"]: it["state"] for it in report["tables"]}


def test_tables_clients_and_traffic(cluster, component):
    server = cluster.serve("t=t.npy", "idle=t.npy", "--shard", "0/1")
    table = tenon.Table(uri(server), context=tenon.Context({"table_base_cache": 0}))
    before = status(server)["bytes"]
    assert np.array_equal(table[np.arange(0, 1000, 10)], TABLE[::10])
    report = status(server)
    idle, busy = sorted(report["tables"], key=lambda it: it["name"])
    assert report["process"] == server.pid and report["uptime_seconds"] > 0 and report["transports"] == {component: 1}
    assert report["bytes"] - before == TABLE[::10].nbytes and report["errors"] == 0
    assert busy["requests"] > 0 and 0 < busy["latency_seconds"]["p50"] <= busy["latency_seconds"]["p99"]
    assert (idle["requests"], idle["latency_seconds"]["p50"], idle["rows"], idle["parts"]) == (0, None, 1000, 1)
    text = run("tenon", "status", server.address).stdout
    assert f"clients: 1, 1 through {component}\n" in text and "\nt: ok\n" in text and " p99 " in text


def test_prometheus_accepts_the_metrics(cluster):
    if not shutil.which("promtool"):
        pytest.skip("promtool is not installed")
    server = cluster.serve("t=t.npy", 'a"b\\c=t.npy', transport="tcp")
    table = tenon.Table(uri(server), tenon.Context())
    table[IDS]
    metrics = run("tenon", "status", server.address, "--prometheus").stdout
    assert f'tenon_table_failing{{server="{server.address}",table="t",part="0"}} 0\n' in metrics
    done = subprocess.run(["promtool", "check", "metrics"], input=metrics, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_it_needs_the_key(cluster):
    server = cluster.serve()
    done = run("tenon", "status", server.address, key_file="other", status=1)
    assert done.stdout == "" and "key" in done.stderr


def test_a_changed_source_fails_before_any_client_meets_it_and_is_logged_once(cluster):
    shutil.copy("t.npy", "u.npy")
    server = cluster.serve("t=t.npy", "u=u.npy")
    assert states(status(server)) == {"t": "ok", "u": "ok"}
    os.truncate("t.npy", 1000)
    assert states(status(server, 1)) == {"t": "failing", "u": "ok"}
    for _ in range(3):
        gather(uri(server), status=1)
    report = status(server, 1)
    assert report["errors"] >= 3 and "t.npy" in "".join(it["last_error"] or "" for it in report["tables"])
    assert 'table="t",part="0"} 1\n' in run("tenon", "status", server.address, "--prometheus", status=1).stdout
    assert stop(server).count("'t' is failing") == 1


def test_a_replaced_file_fails_though_its_old_rows_are_still_served(cluster):
    server = cluster.serve()
    np.save("new.npy", -TABLE)
    os.replace("new.npy", "t.npy")
    assert "was replaced or removed" in status(server, 1)["tables"][0]["last_error"]
    assert gather(uri(server)) == ""


def test_rows_that_cannot_be_read_fail_a_table_whose_start_can(cluster):
    with stalling_web() as web:
        server = cluster.serve(f"t={web.uri}", stall_time=3600, NO_PROXY="*")
        web.readable = 1000
        gather(uri(server), status=1)
        for _ in range(2):
            assert "403" in status(server, 1)["tables"][0]["last_error"]
        assert stop(server).count("is failing") == 1


def test_a_stalled_source_fails_while_every_thread_is_taken_and_recovers(cluster):
    with stalling_web() as web:
        server = cluster.serve("t=t.npy", f"web={web.uri}", server_threads=2, stall_time=0.3, NO_PROXY="*",
                               TENON_MCA_storage_base_timeout=86400)
        web.stalls = True
        clients = [Wire(server.address).log_in() for _ in range(8)]
        for client in clients:
            client.socket.sendall(frame(wire.READ, pack(client.open(b"web"), 0, 0, 8)))
        eventually(lambda: web.stalled)
        report = status(server, 1)
        assert states(report) == {"t": "ok", "web": "failing"} and "has stalled" in json.dumps(report)
        web.stalls = False
        for it in web.stalled:
            it.connection.shutdown(socket.SHUT_RDWR)
        eventually(lambda: states(status(server, None))["web"] == "ok")
        said = stop(server)
        assert said.count("'web' is failing") == said.count("'web' works again") >= 1


def test_lines_of_a_server_and_of_a_log_file_say_when_and_who(cluster):
    server = cluster.serve(TENON_MCA_mca_base_verbose="info", TENON_MCA_io_psoix_threads=1)
    gather(uri(server), TENON_MCA_mca_base_verbose="info,file:log")
    host = re.escape(socket.gethostname())
    for text, process in (stop(server), server.pid), (Path("log").read_text(), r"\d+"):
        assert text and all(re.match(rf"{STAMP}\[{host}:{process}\] ", line) for line in text.splitlines()), text
    assert re.match(STAMP, run("tenon", "serve", "t=missing.npy", status=1).stderr)


def test_the_unit_files_server_tells_systemd_when_it_is_ready(cluster):
    text = (EXAMPLES / "site/tenon-serve.service").read_text()
    for there, here in ("/opt/tenon/bin", BINDIR), ("0.0.0.0:7400", "127.0.0.1:0"), ("/data/features", "t"):
        text = text.replace(there, str(here))
    unit = configparser.ConfigParser()
    unit.read_string(text)
    assert unit["Service"]["Type"] == "notify"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("\0" + os.urandom(8).hex())
        systemd.settimeout(60)
        name = "@" + systemd.getsockname()[1:].decode()
        server = cluster.start(*shlex.split(unit["Service"]["ExecStart"]), NOTIFY_SOCKET=name)
        ready = systemd.recv(1000).decode()
        assert ready.startswith("READY=1\nSTATUS=serving features on ")
        assert gather(f"tenon://{ready.split()[-1]}/features") == ""
        stop(server)
        assert systemd.recv(1000) == b"STOPPING=1"
