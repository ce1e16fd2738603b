"""No wrong byte, partial object, hang, crash or leak, whatever fails. SOAK_FAULTS and SOAK_SEED vary the run."""

import collections
import contextlib
import os
import time
from pathlib import Path

from rig import Rig

FAULTS, SEED = int(os.environ.get("SOAK_FAULTS", 1100)), int(os.environ.get("SOAK_SEED", 1))
HARMLESS = [Rig.clean_the_cache, Rig.kill_a_writer_of_the_cache, Rig.fill_the_cache]  # They must fail no gather.
DECK = [Rig.kill_s3, *[Rig.stop_a_server] * 4, *HARMLESS * 4] + 8 * [
    Rig.kill_a_server, Rig.kill_a_writer, Rig.fill_the_disk, Rig.cut_connections,
    Rig.exhaust_the_clients_descriptors, Rig.exhaust_a_servers_descriptors]
# What pools and the allocator may still add after the first quarter of the run.
SLACK = {"descriptors": 16, "threads": 8, "mappings": 100, "MiB": 48}

# Memory that is kept on purpose would hide a leak, or pass for one. A row cache fills at no fixed time, so these are
# smaller than the table. And glibc keeps freed buffers of up to 32 MiB in each arena, unless it is given a threshold.
KEEP_LITTLE = {"TENON_MCA_table_base_cache": "2m", "MALLOC_MMAP_THRESHOLD_": 128 << 10}


def usage(pid):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return {"descriptors": len(os.listdir(f"/proc/{pid}/fd")),
            "threads": int(status["Threads"]),
            "mappings": Path(f"/proc/{pid}/maps").read_text().count("\n"),
            "MiB": sum(int(status[it].split()[0]) for it in ("RssAnon", "RssShmem")) >> 10}


def usage_at_rest(rig):
    rig.tell("rest")
    time.sleep(3)  # A pool's thread ends after two idle seconds.
    return {"client": usage(rig.worker.pid), "server": usage(rig.servers[0].pid)}


def isolate(monkeypatch, home):
    tools = os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache") / Path("tenon-testbed/minio")
    for name in [it for it in os.environ if it.startswith(("TENON_MCA_", "AWS_")) or it.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    settings = {"S3_TOOLS": os.environ.get("S3_TOOLS", tools), "HOME": home, "PATH": os.environ["PATH"] + ":/usr/sbin",
                "AWS_ACCESS_KEY_ID": "testkey", "AWS_SECRET_ACCESS_KEY": "testsecret",
                "AWS_EC2_METADATA_DISABLED": "true", "TENON_MCA_transport_base_rendezvous_dir": home / "rendezvous",
                "TENON_MCA_transport_base_job": "soak", "TENON_MCA_cache": "memory",
                "TENON_MCA_cache_memory_dir": home / "cache", "TENON_MCA_cache_base_size": "30m", **KEEP_LITTLE}
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(home)


def test_the_promises_hold_under_faults(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    injected, felt = collections.Counter(), collections.Counter()
    with contextlib.ExitStack() as stack:
        rig = Rig(stack, SEED)
        counts = rig.tell("recover")
        for number in range(FAULTS):
            if number % len(DECK) == 0:
                deck = rig.random.sample(DECK, len(DECK))
            if number == FAULTS // 4:
                early = usage_at_rest(rig)
                rig.tell("recover")
            fault = deck.pop()
            has_hit = fault(rig)
            before, counts = counts, rig.tell("recover")
            rig.require_health()
            failures = rig.tell("take_failures_of_cached_gathers")
            assert fault not in HARMLESS or not failures, (fault.__name__, *failures)
            injected[fault.__name__] += 1
            felt[fault.__name__] += has_hit or counts.get("failed") != before.get("failed")
        late = usage_at_rest(rig)
        assert sorted(os.listdir("small")) == ["killed", "object"]

    print(f"\n{FAULTS} faults, seed {SEED}; calls: {counts}", f"early: {early}", f"late:  {late}", sep="\n")
    print(*(f"{name}: {count}, of which {felt[name]} were felt" for name, count in injected.items()), sep="\n")
    for who in late:
        assert [what for what, more in SLACK.items() if late[who][what] > early[who][what] + more] == [], who
    assert all(felt[name] for name, count in injected.items() if count >= 20)
