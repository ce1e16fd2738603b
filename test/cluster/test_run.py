"""`tenon run`, alone and as ranks that are started by hand with a launcher's variables."""

import os
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from cluster import TABLE, eventually, run

CHECK = "import numpy as np, tenon; print(np.array_equal(tenon.Table('tenon:///t')[:], np.load('t.npy')), flush=True)"
GATHER = sys.executable, "-c", CHECK
# It gathers once it is given a line.
LATE_GATHER = sys.executable, "-c", f"print('up', flush=True); input(); {CHECK}"


def rank(cluster, index, size, *command, options=("--serve", "t=t.npy"), launch="7", **settings):
    step = {"SLURM_STEP_NUM_TASKS": size, "SLURM_STEP_NUM_NODES": 1, "SLURM_STEP_ID": launch}
    return cluster.start("tenon", "run", *options, "--", *command, SLURM_PROCID=index, **step, **settings)


def ending(process, given=""):
    output, errors = process.communicate(given, timeout=50)
    return process.returncode, output, errors


def left_in_home():
    return os.listdir(".tenon")


def is_gone(pid):
    return not Path(f"/proc/{pid}").exists()


def test_without_a_launcher_it_is_the_only_rank(cluster):
    done = run("tenon", "run", "--serve", "t=t.npy", "--preload", "--", *GATHER)
    assert (done.stdout, done.stderr, left_in_home()) == ("True\n", "", ["key"])


def test_a_name_that_the_launch_does_not_serve_is_not_looked_for_elsewhere(cluster):
    met = {"rendezvous_dir": "met", "job": "j"}
    cluster.serve(**met)
    done = run("tenon", "run", "--serve", "u=t.npy", "--", *GATHER, status=1, **met)
    assert "it has nothing of that name" in done.stderr
    assert len(os.listdir("met")) == 1


def test_a_process_that_has_outlived_its_launch_is_told_so(cluster):
    launch = run("tenon", "run", "--serve", "t=t.npy", "--", "printenv", "TENON_MCA_transport_base_launch").stdout
    assert "has ended" in run(*GATHER, launch=launch.strip(), status=1).stderr


def test_the_command_gets_its_words_input_limits_and_parameters_unchanged(cluster):
    words = ["-mca", "[a,b]", "--", "--help", "", "a b", "--mca"]
    assert run("tenon", "run", "--", "printf", "<%s>", *words).stdout == "".join(f"<{it}>" for it in words)
    inherited = "sh", "-c", "ulimit -Sn; ls /proc/self/fd; exec grep -E '^Sig(Blk|Ign)' /proc/self/status"
    limited = ["prlimit", "--nofile=100:", "nohup"]
    assert run("tenon", "run", "--", *inherited, on=limited).stdout == run(*inherited, on=limited).stdout
    script = "cat; echo $TENON_MCA_io_base_queues"
    process = cluster.start("tenon", "--mca", "io_base_queues", 3, "run", "--", "sh", "-c", script)
    assert ending(process, "typed ") == (0, "typed 3\n", "")


@pytest.mark.parametrize("command, status, said", [
    (["sh", "-c", "exit 7"], 7, ""),
    (["sh", "-c", "kill -KILL $$"], 137, ""),
    (["no-such-program"], 127, "tenon: cannot run 'no-such-program': No such file or directory\n"),
    (["./t.npy"], 126, "tenon: cannot run './t.npy': Permission denied\n"),
])
def test_it_exits_with_the_commands_status(cluster, command, status, said):
    assert run("tenon", "run", "--serve", "t=t.npy", "--", *command, status=status).stderr == said


@pytest.mark.parametrize("words, cause", [
    (["--serve", "t=t.npy"], "after --"),
    (["--serve", "t=t.npy", "python", "-u", "x.py"], "after --"),
    (["--serve", "t.npy", "--", "true"], "NAME=SOURCE"),
    (["--prelaod", "--", "true"], "--prelaod"),
    (["--partition", "auto", "--", "true"], "--partition takes no value"),
    (["--serve", "t=t.npy", "u=http://me:hunter2@host/u", "--", "true"], "***@host/u' is not expected; each table"),
])
def test_wrong_usage(cluster, words, cause):
    assert cause in run("tenon", "run", *words, status=2).stderr


@pytest.mark.parametrize("how", ["the command ends", "tenon is killed"])
def test_nothing_that_the_command_started_is_left(cluster, how):
    script = "setsid sh -c 'trap \"\" TERM; echo $$; exec sleep 600' & sleep 600 & echo $!; echo $$; read line"
    process = cluster.start("tenon", "run", "--serve", "t=t.npy", "--", "sh", "-c", script)
    started = [int(process.stdout.readline()) for _ in range(3)]
    if how == "tenon is killed":
        process.kill()
        eventually(lambda: all(map(is_gone, started)))
    else:
        assert ending(process, "\n")[0] == 0 and all(map(is_gone, started))


COUNT_SIGNALS = """
import os, signal, sys
numbers = [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP]
signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
print("up", flush=True)
seen = [signal.sigwait(numbers)]
while more := signal.sigtimedwait(numbers, 0.5):
    seen.append(more.si_signo)
print(*map(int, seen))
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_command_once_and_the_table_stays(cluster, number, send):
    command = "tenon", "run", "--serve", "t=t.npy", "--", sys.executable, "-c", COUNT_SIGNALS + CHECK
    process = cluster.start(*command, on=["setsid"])
    assert process.stdout.readline() == "up\n"
    send(process.pid, number)
    assert ending(process) == (0, f"{int(number)}\nTrue\n", "")


def test_a_program_behind_a_script_gets_the_signal_and_time_to_save_its_work(cluster):
    saves = "import signal as s, time; s.pthread_sigmask(0, [15]); print('up', flush=True); s.sigwait([15])"
    command = "sh", "-c", '"$@"; echo not reached', "sh", sys.executable, "-c", f"{saves}; time.sleep(4); {CHECK}"
    process = cluster.start("tenon", "run", "--serve", "t=t.npy", "--", *command, on=["setsid"])
    assert process.stdout.readline() == "up\n"
    os.killpg(process.pid, signal.SIGTERM)
    assert ending(process)[:2] == (143, "True\n")


def test_ctrl_c_ends_a_shells_loop(cluster):
    ours, theirs = pty.openpty()
    loop = "for round in 1 2; do tenon run -- sh -c 'echo up; exec sleep 20'; done"
    with subprocess.Popen(["setsid", "--ctty", "bash", "-c", loop], stdin=theirs, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"up\n"
        os.write(ours, b"\x03")
        assert process.stdout.read() == b""
    os.close(ours), os.close(theirs)


def test_on_a_terminal_the_command_reads_it_and_gets_ctrl_c_once(cluster):
    ours, theirs = pty.openpty()
    command = "setsid", "--ctty", "tenon", "run", "--", sys.executable, "-c", "print(input())" + COUNT_SIGNALS
    with subprocess.Popen(command, stdin=theirs, stdout=subprocess.PIPE, text=True) as process:
        os.write(ours, b"typed\n")
        assert [process.stdout.readline(), process.stdout.readline()] == ["typed\n", "up\n"]
        os.write(ours, b"\x03")
        assert process.stdout.read() == f"{int(signal.SIGINT)}\n"
    os.close(ours), os.close(theirs)


@pytest.mark.parametrize("slow", [0, 2])
def test_a_rank_serves_until_every_command_has_ended(cluster, slow):
    ranks = [rank(cluster, i, 3, *(LATE_GATHER if i == slow else ["sh", "-c", f"exit {i + 3}"])) for i in range(3)]
    assert ranks[slow].stdout.readline() == "up\n" and left_in_home() == ["key"]
    early = [i for i in range(3) if i != slow]
    assert all("serving until the other ranks" in ranks[i].stderr.readline() for i in early)
    assert ending(ranks[slow], "\n") == (0, "True\n", "")
    assert [ending(ranks[i])[0] for i in early] == [i + 3 for i in early]


def test_fail_fast_does_not_wait_for_the_others(cluster):
    rank(cluster, 0, 2, "sleep", 600)
    assert ending(rank(cluster, 1, 2, "sh", "-c", "exit 3", options=["--fail-fast"]))[0] == 3


@pytest.mark.parametrize("victim", [0, 1])
def test_nobody_waits_for_a_rank_that_was_killed(cluster, victim):
    ranks = [rank(cluster, i, 2, "sh", "-c", "echo up; read line", timeout=86400) for i in range(2)]
    assert [it.stdout.readline() for it in ranks] == ["up\n"] * 2
    ranks[victim].kill()
    assert ending(ranks[1 - victim], "\n")[0] == 0 and left_in_home() == ["key"]


def test_two_launches_with_one_name_keep_apart(cluster):
    np.save("other.npy", -TABLE)
    ranks = {
        (source, i): rank(cluster, i, 2, *GATHER, options=["--serve", f"t={source}"], launch=step, SLURM_JOB_ID=5)
        for i in range(2)
        for step, source in enumerate(["t.npy", "other.npy"])
    }
    assert all(ending(it) == (0, f"{source == 't.npy'}\n", "") for (source, _), it in ranks.items())


def test_groups_at_the_same_time_within_one_step(cluster):
    for index in range(2):
        for name, value in ("a", 10), ("b", 20):
            np.save(f"{name}{index}.npy", [value + index])
    show = sys.executable, "-c", "import os, tenon; os.write(1, b'%r\\n' % tenon.Table('tenon:///t')[:].tolist())"
    script = 'for name in a b a b; do tenon run --serve t=$name%r.npy --partition -- "$@" & done; wait'
    variables = {"SLURM_STEP_NUM_TASKS": 2, "SLURM_STEP_NUM_NODES": 1, "SLURM_STEP_ID": 0}
    ranks = [cluster.start("sh", "-c", script, "sh", *show, SLURM_PROCID=i, **variables) for i in range(2)]
    assert [sorted(ending(it)[1].splitlines()) for it in ranks] == [["[10, 11]"] * 2 + ["[20, 21]"] * 2] * 2


def test_ranks_may_name_their_parts_themselves(cluster):
    np.save("part-00.npy", TABLE[:10]), np.save("part-01.npy", TABLE[10:])
    ranks = [rank(cluster, i, 2, *GATHER, options=["--serve", f"t=part-0{i}.npy", "--partition"]) for i in range(2)]
    assert [ending(it) for it in ranks] == [(0, "True\n", "")] * 2


def test_launches_in_turn_within_one_step(cluster):
    np.save("other.npy", -TABLE)
    script = 'for source in t other t other; do tenon run --serve t=$source.npy -- "$@" || exit; done'
    variables = {"SLURM_STEP_NUM_TASKS": 3, "SLURM_STEP_NUM_NODES": 1, "SLURM_STEP_ID": 0}
    ranks = [cluster.start("sh", "-c", script, "sh", *GATHER, SLURM_PROCID=i, **variables) for i in range(3)]
    assert [ending(it) for it in ranks] == [(0, "True\nFalse\n" * 2, "")] * 3


@pytest.mark.parametrize("failing", [0, 2])
def test_if_one_rank_cannot_serve_all_fail_with_its_cause(cluster, failing):
    for index in {0, 1, 2} - {failing}:
        np.save(f"part{index}.npy", TABLE + index)
    options = "--serve", "t=part%r.npy", "--partition"
    ranks = {i: rank(cluster, i, 3, "touch", "ran", options=options, timeout=86400) for i in (0, 2)}
    assert f"part{failing}.npy: No such file" in ranks[0].stderr.readline()
    ranks[1] = rank(cluster, 1, 3, "touch", "ran", options=options, timeout=86400)  # One that comes late hears it too.
    status, _, said = ending(ranks[1])
    assert status == 1 and f"rank {failing} on " in said and f"part{failing}.npy: No such file" in said
    assert [ending(ranks[i])[0] for i in (0, 2)] == [1, 1] and not Path("ran").exists() and left_in_home() == ["key"]


def test_if_one_ranks_command_cannot_run_the_others_are_ended(cluster):
    ranks = rank(cluster, 0, 2, "sleep", 600), rank(cluster, 1, 2, "no-such-program")
    (first, _, said), (second, _, _) = map(ending, ranks)
    assert (first, second) == (1, 127) and "rank 1 on " in said and "cannot run 'no-such-program'" in said


def test_a_rank_that_never_comes_is_named(cluster):
    assert "ranks 1, 2 of 3 had not joined" in ending(rank(cluster, 0, 3, "true", timeout=0.5))[2]
    assert "set transport_base_rendezvous_dir" in ending(rank(cluster, 1, 3, "true", timeout=0.5))[2]
    assert left_in_home() == ["key"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_launch_that_was_stopped_while_it_started_does_not_hinder_the_next(cluster, number):
    first = rank(cluster, 0, 2, "true")
    eventually(lambda: list(Path().glob(".tenon/launch-*")))
    first.send_signal(number)
    assert ending(first)[0] == (143 if number == signal.SIGTERM else -number)
    assert len(list(Path().glob(".tenon/launch-*"))) == (number == signal.SIGKILL)
    ranks = [rank(cluster, i, 2, *GATHER) for i in (1, 0)]
    assert [ending(it) for it in ranks] == [(0, "True\n", "")] * 2 and left_in_home() == ["key"]


def test_fewer_ranks_than_parts_are_refused(cluster):
    for index in range(3):
        np.save(f"part{index}.npy", TABLE + index)
    ranks = [rank(cluster, i, 2, "true", options=["--serve", "t=part%r.npy", "--partition"]) for i in range(2)]
    assert all(status == 1 and "part2.npy exists" in said for status, _, said in map(ending, ranks))
    variables = {"OMPI_COMM_WORLD_RANK": 0, "OMPI_COMM_WORLD_SIZE": 2}
    parts = "t=part%r.npy", "--partition"
    assert "part2.npy exists" in run("tenon", "serve", *parts, "auto", status=1, **variables).stderr
    assert "part1.npy exists" in run("tenon", "run", "--serve", *parts, "--", "true", status=1).stderr
    assert "with --partition" in run("tenon", "run", "--serve", parts[0], "--", "true", status=1).stderr
    cluster.serve("t=part%r.npy", "--partition", "0/2")  # A number that was typed is taken at its word.


def test_ranks_on_several_hosts(cluster, network):
    hosts = [network.host(f"10.0.0.{i}/24") for i in (1, 2)]
    variables = {"WORLD_SIZE": 4, "LOCAL_WORLD_SIZE": 2, "TORCHELASTIC_RUN_ID": "none", "MASTER_ADDR": "10.0.0.1"}
    command = "tenon", "run", "--serve", "t=t.npy", "--", *GATHER
    ranks = [cluster.start(*command, on=hosts[i // 2], RANK=i, **variables) for i in range(4)]
    assert [ending(it) for it in ranks] == [(0, "True\n", "")] * 4


@pytest.mark.parametrize("frozen", [0, 1])
def test_a_frozen_rank_is_noticed(cluster, frozen):
    ranks = [rank(cluster, index, 2, "sh", "-c", "echo up; read line", timeout=1) for index in range(2)]
    assert [it.stdout.readline() for it in ranks] == ["up\n"] * 2
    ranks[frozen].send_signal(signal.SIGSTOP)
    status, _, said = ending(ranks[1 - frozen], "\n")
    assert status == 1 and f"rank {frozen} " in said and "is frozen" in said
    ranks[frozen].send_signal(signal.SIGCONT)
    assert ending(ranks[frozen], "\n")[0] == 0


def test_a_job_that_is_suspended_as_a_whole_goes_on(cluster):
    ranks = [rank(cluster, index, 2, "sh", "-c", "echo up; read line; sleep 3", timeout=2) for index in range(2)]
    assert [it.stdout.readline() for it in ranks] == ["up\n"] * 2
    for number, pause in (signal.SIGSTOP, 4), (signal.SIGCONT, 0):
        for it in ranks:
            it.send_signal(number)
        time.sleep(pause)
    ranks[0].stdin.write("\n"), ranks[0].stdin.flush()
    assert [ending(ranks[1], "\n"), ending(ranks[0])] == [(0, "", "")] * 2
