"""`tenon profile` and `tenon status PID`: what they count, and the advice for causes that are planted."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from cluster import BINDIR, IDS, TABLE, eventually, pause, run, uri
from web import stalling_web

import tenon

START = "import os, sys, numpy as np, tenon\nrandom = np.random.default_rng(0)\n"
BATCHES = "table = tenon.Table(sys.argv[1])\nfor _ in range({}): table[random.integers(0, len(table), {})]\n"
MPIRUN = "mpirun --allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo --mca plm_rsh_agent false".split()
WAITING = "print('ready'); sys.stdin.read()"


def profile(script, *arguments, options=(), under=(), **settings):
    command = *under, sys.executable, "-c", START + script, *arguments
    done = run("tenon", "profile", "--json", "report.json", *options, "--", *command, **settings)
    report = json.loads(Path("report.json").read_text())
    assert all(line in done.stderr for line in report["advice"])
    return report


def only_advice(report):
    assert len(report["advice"]) == 1, report
    return report["advice"][0]


def save_cold(name, array):
    with open(name, "wb") as file:
        np.save(file, array)
        file.flush()
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def status(process):
    return json.loads(run("tenon", "status", process.pid, "--json").stdout)


def test_a_healthy_job_is_counted_exactly_and_gets_no_advice(cluster):
    report = profile(BATCHES.format(7, 50) + "table[10:20]", "t.npy")
    (table,) = report["tables"]
    assert [table[it] for it in ("source", "gathers", "rows", "bytes")] == ["t.npy", 8, 360, 360 * 400]
    assert table["bytes_fetched"] == 0 and report["advice"] == []
    assert {*table["seconds"]} == {"copy", "disk", "service", "peer", "decode", "device"}
    assert sum(table["seconds"].values()) == table["seconds"]["copy"] > 0


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_count_though_they_are_killed(cluster, method):
    Path("job.py").write_text(f"""{START}import multiprocessing
def work(table):
    table[np.arange(10)]
    os.kill(os.getpid(), 9)
if __name__ == "__main__":
    table = tenon.Table("t.npy")
    for _ in range(3):
        worker = multiprocessing.get_context("{method}").Process(target=work, args=[table])
        worker.start(), worker.join()
""")
    (table,) = profile("os.execv(sys.executable, [sys.executable, 'job.py'])")["tables"]
    assert (table["gathers"], table["rows"]) == (3, 30)


@pytest.mark.parametrize("command, status", [("exit 7", 7), ("kill -TERM $$", 128 + signal.SIGTERM)])
def test_it_exits_as_its_command_did_and_leaves_stdout_alone(cluster, command, status):
    done = run("tenon", "profile", "--", "sh", "-c", f"echo --json; {command}", status=status)
    assert done.stdout == "--json\n" and "has gathered rows" in done.stderr


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_the_command_gets_a_signal_once(cluster, send):
    script = ("import signal; signal.pthread_sigmask(signal.SIG_BLOCK, [10]); print('ready'); signal.sigwait([10]); "
              "print(signal.sigtimedwait([10], 0.6))")
    job = cluster.start("setsid", "tenon", "profile", "--", sys.executable, "-uc", script)
    job.stdout.readline()
    send(job.pid, signal.SIGUSR1)
    assert job.communicate(timeout=60)[0] == "None\n"


def test_each_rank_has_its_own_files(cluster):
    if not shutil.which("mpirun"):
        pytest.skip("mpirun is not installed")
    run(*MPIRUN, "-n", 2, "tenon", "profile", "--json", "r.json", "--trace", "t", "--", "true")
    assert {"r.0.json", "r.1.json", "t.0", "t.1"} < {*os.listdir()}


def test_only_what_came_from_the_disk_counts_as_fetched(cluster, disk):
    save_cold(disk / "t.npy", np.ones((100_000, 100), np.float32))
    script = "table = tenon.Table(sys.argv[1])\nfor _ in table.blocks(256): pass"
    assert profile(script, disk / "t.npy")["tables"][0]["bytes_fetched"] > 20_000_000
    with open(disk / "t.npy") as file:
        os.posix_fadvise(file.fileno(), 0, 4 << 20, os.POSIX_FADV_DONTNEED)
    assert profile(script, disk / "t.npy")["tables"][0]["bytes_fetched"] < 20_000_000
    (mapped,) = profile(BATCHES.format(2, 10), uri(cluster.serve("--preload")))["tables"]
    assert (mapped["bytes_fetched"], mapped["seconds"]["peer"], len(mapped["owners"])) == (0, 0, 1)


def test_urls_that_differ_in_a_secret_are_told_apart_without_it(cluster):
    with stalling_web() as web:
        urls = [f"{web.uri.removesuffix('/t.npy')}?signature={it}" for it in ("SECRET1", "SECRET2")]
        report = profile("for url in sys.argv[1:]: tenon.Table(url)[[1]]", *urls, options=["--trace", "trace"])
    assert len({it["source"] for it in report["tables"]}) == 2
    assert "SECRET" not in json.dumps(report) + Path("trace").read_text()


def test_mistakes_are_found_before_the_command_runs(cluster):
    assert "cannot run 'absent'" in run("tenon", "profile", "--", "absent", status=127).stderr
    assert "goes after --" in run("tenon", "profile", "true", status=2).stderr
    assert "no/r.json" in run("tenon", "profile", "--json", "no/r.json", "--", "touch", "ran", status=1).stderr
    assert not Path("ran").exists()


def test_advice_for_a_table_that_may_not_be_loaded(cluster, disk):
    save_cold(disk / "cold.npy", np.ones((100_000, 100), np.float32))
    report = profile(BATCHES.format(20, 500), disk / "cold.npy", TENON_MCA_io_base_cache_share=0)
    assert "may not be loaded" in only_advice(report) and "io_base_cache_share" in only_advice(report)
    assert report["tables"][0]["bytes_fetched"] > report["tables"][0]["bytes"]


def test_advice_for_a_slow_service(cluster):
    with stalling_web() as web:
        web.delay = 0.05
        report = profile(BATCHES.format(4, 20), web.uri)
    (table,) = report["tables"]
    assert any("service is slow" in it and f"127.0.0.1:{web.server_port}" in it for it in report["advice"])
    # The first request asks for one byte, to learn the size.
    assert table["bytes_fetched"] == sum(web.sizes[1:]) > table["bytes"] and table["seconds"]["service"] >= 4 * 0.05


def test_advice_for_one_slow_shard(cluster):
    with stalling_web() as web:
        servers = [cluster.serve(f"t={source}", "--partition", f"{index}/3")
                   for index, source in enumerate([shutil.copy("t.npy", "a.npy"), web.uri, "t.npy"])]
        web.delay = 0.2
        report = profile(BATCHES.format(4, 100), uri(*servers))
    assert "one shard is slow" in only_advice(report) and servers[1].address in only_advice(report)
    owners = report["tables"][0]["owners"]
    assert owners[0]["owner"] == servers[1].address and sum(it["bytes_fetched"] for it in owners) == 4 * 100 * 400


def test_advice_for_one_cpu(cluster):
    report = profile(BATCHES.format(3, 10_000), "t.npy", under=["taskset", "-c", min(os.sched_getaffinity(0))])
    assert "one CPU" in only_advice(report) and "--cpus-per-task" in only_advice(report)


def test_advice_for_chunks_that_cut_rows(cluster):
    np.save("f.npy", np.asfortranarray(TABLE))
    assert "cut each row into pieces" in only_advice(profile(BATCHES.format(3, 10), "f.npy"))


def test_advice_for_ids_that_are_asked_for_one_by_one(cluster):
    advice = only_advice(profile("table = tenon.Table('t.npy')\nfor i in range(500): table[i]"))
    assert "one by one, in 500 calls" in advice and "table.gather(ids)" in advice


def test_advice_for_a_table_that_is_opened_for_each_batch(cluster):
    assert "opened 200 times" in only_advice(profile("for _ in range(200): tenon.Table('t.npy')[np.arange(9)]"))


def test_status_sums_a_running_job_that_needed_no_setting(cluster):
    worker = f"import sys, tenon; tenon.Table('t.npy')[[1, 2]]; {WAITING}"
    job = cluster.python("import subprocess; tenon.Table('t.npy')[[3]]\n"
                         "subprocess.run([sys.executable, '-uc', sys.argv[1]])", worker)
    assert job.stdout.readline() == "ready\n"
    assert [(it["gathers"], it["rows"]) for it in status(job)["tables"]] == [(2, 3)]
    assert status(job) == status(job)
    assert "2 gathers, 3 rows" in run("tenon", "status", job.pid).stdout
    metrics = run("tenon", "status", job.pid, "--prometheus").stdout
    assert f'tenon_job_rows_total{{pid="{job.pid}",source="t.npy",member=""}} 3\n' in metrics
    if shutil.which("promtool"):
        subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)
    job.communicate()
    assert "no process" in run("tenon", "status", job.pid, status=1).stderr


def test_status_is_refused_to_another_user(cluster, disk):
    if os.geteuid() != 0:
        pytest.skip("changing the user needs root")
    job = cluster.python(f"tenon.Table('t.npy')[[3]]; {WAITING}")
    job.stdout.readline()
    disk.chmod(0o755)
    tool = shutil.copytree(BINDIR.parent, disk / "tree", symlinks=True) / "bin/tenon"
    done = subprocess.run([tool, "status", str(job.pid)], user=65534, capture_output=True, text=True, cwd="/")
    assert (done.returncode, done.stdout) == (1, "") and "only its own user and root" in done.stderr


def test_a_stalled_server_shows_in_the_status_and_in_messages(cluster):
    server = cluster.serve(transport="tcp")
    job = cluster.python("table = tenon.Table(sys.argv[1]); print('ready'); input(); table[[1, 2]]", uri(server),
                         TENON_MCA_mca_base_verbose="info")
    job.stdout.readline()
    pause(server)
    print(file=job.stdin, flush=True)
    eventually(lambda: any(f"still is. Check {server.address}" in it for it in status(job)["advice"]))
    time.sleep(0.3)
    server.send_signal(signal.SIGCONT)
    said = [line for line in job.communicate()[1].splitlines() if " s for " in line]
    assert len(said) == 2 and "still waiting" in said[0] and "waited" in said[1]
    assert all(f"the server at {server.address}" in it for it in said)


@pytest.mark.parametrize("steps", ["stop(); tenon.Table(sys.argv[1])", "t = tenon.Table(sys.argv[1]); stop(); t[:]"])
def test_a_job_that_is_killed_while_it_waits_names_the_stopped_shard(cluster, steps):
    servers = cluster.shards(2, transport="tcp")
    script = ("import signal, time\n"
              f"def stop(): os.kill({servers[1].pid}, signal.SIGSTOP), time.sleep(0.2), signal.alarm(3)\n")
    advice = profile(script + steps, uri(*servers), status=128 + signal.SIGALRM)["advice"]
    assert "ended in a call that had waited" in advice[0] and advice[0].endswith(f"Check {servers[1].address}.")


def test_a_service_that_takes_little_of_the_jobs_time_gets_no_advice(cluster):
    with stalling_web() as web:
        web.delay = 0.06
        report = profile(BATCHES.format(1, 20) + "import time; time.sleep(5)", web.uri)
    assert not any("service is slow" in it for it in report["advice"])


def test_columns_that_lie_apart_fetch_an_object_once(cluster):
    np.save("t.npy", wide := np.arange(40 * 25_000, dtype=np.int32).reshape(40, -1))
    with stalling_web() as web:
        assert np.array_equal(tenon.Table(web.uri, tenon.Context())[:, ::5000], wide[:, ::5000])
        assert sum(web.sizes) < 1.1 * wide.nbytes
    assert profile("tenon.Table('t.npy')[:, ::1000]")["tables"][0]["bytes"] == wide[:, ::1000].nbytes


def test_a_stall_while_opening_shows_even_after_workers_were_killed_in_one(cluster):
    with stalling_web() as web:
        web.stalls = True
        job = cluster.python("""import os, signal, time
tenon.Table("t.npy")
for _ in range(9):
    if os.fork() == 0:
        signal.setitimer(signal.ITIMER_REAL, 0.5), tenon.Table(sys.argv[1])
for _ in range(9): os.wait()
print("ready"), tenon.Table(sys.argv[1])""", web.uri)
        job.stdout.readline()
        eventually(lambda: any(f"Check http://127.0.0.1:{web.server_port}." in it for it in status(job)["advice"]))
        job.kill()


def test_a_slow_service_has_a_message_at_its_components_level(cluster):
    messages = []
    with stalling_web() as web:
        table = tenon.Table(web.uri, tenon.Context({"storage_http_verbose": "info"}, messages.append))
        web.delay = 1.2
        table[[1]]
    assert any(it.text.startswith("waited ") and web.uri in it.text for it in messages), messages


def test_the_trace_has_every_process_and_nested_waits(cluster):
    name = 'odd "name\\.npy'
    os.rename("t.npy", name)
    server = cluster.serve(f"t={name}")
    profile("local, served = map(tenon.Table, sys.argv[1:])\n"
            "if os.fork(): os.wait(), served[[1, 2]]\nelse: local[[5]], os._exit(0)", name, uri(server),
            options=["--trace", "trace.json"])
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    child, parent = (it for it in events if it["name"] == "gather")
    assert child["pid"] != parent["pid"] and (child["args"]["rows"], parent["args"]["bytes"]) == (1, 800)
    *_, wait = (it for it in events if it["name"] == "peer")
    assert parent["ts"] <= wait["ts"] <= wait["ts"] + wait["dur"] <= parent["ts"] + parent["dur"] + 0.01
    assert child["args"]["of"].startswith('odd "name') and wait["args"]["of"] == server.address


def test_a_trace_stays_whole_under_threads_and_at_its_limit(cluster):
    messages = []
    context = tenon.Context({"trace_chrome_file": "t.json", "trace_chrome_max_size": "64k"}, messages.append)
    table = tenon.Table("t.npy", context)
    threads = [threading.Thread(target=lambda: [table[[1]] for _ in range(300)]) for _ in range(4)]
    for step in threading.Thread.start, threading.Thread.join:
        list(map(step, threads))
    assert 300 < len(json.loads(Path("t.json").read_text())["traceEvents"]) < 1200
    assert ["trace_chrome_max_size" in it.text for it in messages] == [True]


def test_a_trace_never_spoils_another_file_or_fails_a_gather(cluster):
    messages = []
    table = tenon.Table("t.npy", tenon.Context({"trace_chrome_file": "t.npy"}, messages.append))
    assert np.array_equal(table[IDS], TABLE[IDS]) and "holds something else" in messages[0].text


def test_status_of_a_tables_uri(cluster):
    servers = cluster.shards(2)
    said = run("tenon", "status", uri(*servers)).stdout
    assert all(it.address in said for it in servers) and said.count("t: ok") == 2
    assert "1 of its 2 parts" in run("tenon", "status", uri(servers[0]), status=1).stderr
    assert "has no table 'u'" in run("tenon", "status", uri(*servers, name="u"), status=1).stderr
    assert "t: ok" in run("tenon", "run", "--serve", "t=t.npy", "--", "tenon", "status", "tenon:///t").stdout
    assert "describe -v" in run("tenon", "status", "s3://lab/x.npy", status=1).stderr


def facts(text):
    return dict(map(str.strip, line.split(":", 1)) for line in text.splitlines()[1:] if line)


def test_explain_and_describe_say_how_a_table_is_read(cluster, disk):
    save_cold(disk / "cold.npy", np.ones((20_000, 100), np.float32))
    table = tenon.Table(disk / "cold.npy", tenon.Context({"io": "posix"}))
    cold = facts(table.explain())
    assert [cold[it] for it in ("format", "store", "queue", "transport", "layout")] == [
        "npy", "file", "posix", "none", "whole rows"]
    assert int(cold["in memory"].split("%")[0]) < 10
    np.load(disk / "cold.npy")
    warm = facts(run("tenon", "describe", "-v", disk / "cold.npy", "--mca", "io", "posix").stdout)
    assert warm["in memory"].startswith("100%") and warm.keys() == cold.keys()

    served = facts(tenon.Table(uri(*cluster.shards(2, "--preload")), tenon.Context()).explain())
    assert served["transport"] == "shm to 2 owners" and served["in memory"].startswith("100%")
    with stalling_web() as web:
        assert facts(tenon.RaggedTable(web.uri, tenon.Context()).explain())["store"] == "http"
