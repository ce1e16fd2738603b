"""Nothing that Tenon does ends the program with a signal, and the program's own signals stay its own."""

import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import tenon

# The first gather maps the file, and finds it cached. So the second reads the mapping, past the file's new end.
SHRINK = """
def shrink():
    np.save("s.npy", np.ones((20_000, 64)))
    table, ids = tenon.Table("s.npy"), np.arange(20_000)
    table[ids]
    os.truncate("s.npy", os.path.getsize("s.npy") - 5000)
    try:
        table[ids[::-1]], table[[0, 19_999, 0]]
    except tenon.ChangedError:
        print("changed", flush=True)
def fault():
    own = np.lib.format.open_memmap("own.npy", "w+", np.int8, (100_000,))
    os.truncate("own.npy", 0)
    own[-1] = 1
"""


def program(tmp_path, script, **options):
    command = [sys.executable, "-Bc", f"import faulthandler, os, signal, numpy as np, tenon\n{SHRINK}\n{script}"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run(command, cwd=tmp_path, text=True, timeout=100, **options)


@pytest.mark.parametrize("script", [
    "shrink(); shrink()",
    "shrink(); faulthandler.enable(); shrink()",
    "faulthandler.enable(); shrink(); faulthandler.disable(); shrink()",
    "shrink(); signal.signal(signal.SIGBUS, signal.SIG_DFL); shrink()",
    "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGBUS]); shrink(); shrink();"
    "assert signal.SIGBUS in signal.pthread_sigmask(signal.SIG_BLOCK, [])",
])
def test_a_file_that_shrinks_under_its_mapping_has_changed(tmp_path, script):
    done = program(tmp_path, script)
    assert (done.returncode, done.stdout, done.stderr) == (0, "changed\n" * 2, "")


@pytest.mark.parametrize("cause", ["fault()", "signal.raise_signal(signal.SIGBUS)"])
@pytest.mark.parametrize("script, reports", [
    ("shrink()", 0),
    ("faulthandler.enable(); shrink()", 1),
    ("shrink(); faulthandler.enable(); shrink()", 1),
    ("for _ in range(20): shrink(); faulthandler.disable(); shrink(); faulthandler.enable()\nshrink()", 1),
])
def test_any_other_sigbus_goes_to_the_programs_handler_once(tmp_path, script, reports, cause):
    done = program(tmp_path, f"{script}\n{cause}")
    assert done.returncode == -signal.SIGBUS and done.stderr.count("Fatal Python error: Bus error") == reports


def test_a_handler_that_returns_and_an_ignored_signal_still_do(tmp_path):
    done = program(tmp_path, """
for handler in signal.SIG_IGN, lambda *_: print("handled"):
    signal.signal(signal.SIGBUS, handler)
    shrink()
    signal.raise_signal(signal.SIGBUS)
""")
    assert (done.returncode, done.stdout) == (0, "changed\nchanged\nhandled\n")


def test_a_data_loaders_workers_survive_a_file_that_shrinks(tmp_path, torch):
    done = program(tmp_path, """
import torch
shrink()
list(torch.utils.data.DataLoader([0], num_workers=1, collate_fn=lambda _: shrink()))
""")
    assert (done.returncode, done.stdout) == (0, "changed\n" * 2)


@pytest.mark.parametrize("bad", [-1, 1 << 40])
@pytest.mark.parametrize("source", ["file", "region"])
def test_ids_that_change_during_a_gather_give_rows_or_an_error(table, array, tmp_path, source, bad):
    ids, stop = np.arange(200_000) % 1000, threading.Event()
    right = array[ids]

    def refill():
        while not stop.wait(0.0002):
            ids[-1] = bad if ids[-1] == 999 else 999

    context = tenon.Context({"transport_base_key_file": tmp_path / "key"})
    with tenon.transport.Server(context) as server:
        server.serve("t", tmp_path / "table.npy", preload=True)
        server.start()
        table = table if source == "file" else tenon.Table(f"tenon://{server.address}/t", context)
        thread = threading.Thread(target=refill)
        thread.start()
        try:
            for _ in range(100):
                try:
                    assert np.array_equal(table[ids][-1], right[-1])
                except tenon.OutOfRangeError as error:
                    assert f"id {bad} " in str(error)
        finally:
            stop.set()
            thread.join()


@pytest.mark.parametrize("work", ["tenon.Table('table.npy', context)[[5]]", "context.counters()"])
def test_a_program_may_end_while_a_daemon_thread_is_in_a_callback(tmp_path, path, monkeypatch, work):
    monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")  # The thread never gets to free what it holds.
    for _ in range(5):
        done = program(tmp_path, f"""
import threading, time
context, begun = tenon.Context({{"mca_base_verbose": "max"}}, lambda _: time.sleep(0.001)), threading.Event()
tenon.Table("table.npy", context)[[5]]
def work():
    while True:
        {work}
        begun.set()
threading.Thread(target=work, daemon=True).start()
begun.wait()
""")
        assert (done.returncode, done.stderr) == (0, "")


def test_a_warning_into_a_pipe_that_nobody_reads_raises_no_sigpipe(tmp_path):
    done = program(tmp_path, """
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
reading, writing = os.pipe()
os.close(reading), os.dup2(writing, 2)
tenon.Context({"misspelt": 1})
print(signal.sigpending())
""")
    assert (done.returncode, done.stdout) == (0, "set()\n")


@pytest.mark.parametrize("closing", ["2>&-", ">&- 2>&-", "<&- >&- 2>&-"])
def test_no_message_lands_in_a_file_when_standard_streams_are_closed(tmp_path, closing):
    script = """
import os, tenon
def talk():
    tenon.Context({"misspelt": 1, "mca_base_verbose": "stdout,stderr,max"}).selection("io")
with open("own", "wb"):
    talk()
with tenon.open("object", "wb") as file:
    file.write(bytes(1 << 20))
    talk()
    try:
        os.write(2, b"the program's own message")
    except OSError:
        pass
"""
    subprocess.run(["sh", "-c", f'exec "$@" {closing}', "sh", sys.executable, "-Bc", script], cwd=tmp_path, check=True)
    assert (tmp_path / "own").read_bytes() == b"" and (tmp_path / "object").read_bytes() == bytes(1 << 20)


@pytest.mark.parametrize("work", ["tenon.Table('table.npy')[[5]]", "table.gather_async([5]).result()",
                                  "tenon.members('table.npy')['']", "tenon.default_context().counters()",
                                  "tenon.open('table.npy').read(1)", "tenon.open('new', 'wb').abort()"])
def test_no_keyboard_interrupt_is_swallowed(tmp_path, path, work):
    done = program(tmp_path, f"""
import random, time
table, armed = tenon.Table("table.npy"), []
def interrupt(*_):
    armed.clear()
    raise KeyboardInterrupt
signal.signal(signal.SIGALRM, interrupt)
random.seed(0)
{work}
for _ in range(500):
    try:
        armed.append(True)
        signal.setitimer(signal.ITIMER_REAL, 1e-4 + random.random() * 1e-3)
        while armed:
            {work}
        time.sleep(0.001)
        print("lost")
    except KeyboardInterrupt:
        pass
""", env={**os.environ, "LSAN_OPTIONS": "detect_leaks=0", "PYTHONWARNINGS": "ignore"})  # An error may be dropped.
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
