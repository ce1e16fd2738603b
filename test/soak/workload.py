"""The process under test. Its threads repeat one activity each, and verify whatever succeeds."""

import collections
import contextlib
import ctypes
import errno
import faulthandler
import os
import random
import resource
import signal
import socket
import threading
import time
import traceback
from urllib.parse import urlsplit

import numpy as np

import tenon

TABLE = np.arange(30_000 * 100, dtype=np.int32).reshape(-1, 100)
VERSIONS = [np.random.default_rng(seed).bytes(5_500_000 + seed) for seed in range(2)]
PATIENCE = 60  # Many times any timeout below, so what takes longer hangs.
PARAMETERS = {"transport_base_timeout": 0.5, "storage_base_timeout": 5, "storage_base_retries": 2,
              "storage_base_retry_delay": 0.01, "storage_s3_part_size": "5m", "io_base_cache_share": 0,
              "io_posix_threads": 4}
# What the faults can explain. The last two are an unreadable parameter file, and an object replaced during a read.
EXCUSABLE = (tenon.IoError, tenon.TimedOutError, tenon.NoSpaceError, tenon.UnavailableError, tenon.OutcomeUnknownError,
             tenon.BadParameterError, tenon.ChangedError)
abandoned = collections.deque()  # The buffers of failed gathers, to which nothing may write any more.


def context(**parameters):
    return tenon.Context({**PARAMETERS, **parameters}, lambda message: None)


def gather(table, count=3000):
    ids = np.random.default_rng(random.getrandbits(32)).integers(0, len(TABLE), count)
    out = np.zeros((count, 100), np.int32)
    try:
        table.gather(ids, out) if random.random() < 0.5 else table.gather_async(ids, out).result()
    except EXCUSABLE:
        out[:] = 0
        abandoned.append(out)
        raise
    assert np.array_equal(out, TABLE[ids]), "wrong rows"


def cut(connection):
    # A peer that is held up by a full window can take a minute to notice a shutdown, and MinIO holds a lock meanwhile.
    if connection.getpeername()[1] == urlsplit(os.environ["AWS_ENDPOINT_URL"]).port or random.random() < 0.5:
        ctypes.CDLL(None).connect(connection.fileno(), bytes(16), 16)  # To AF_UNSPEC, which resets it.
    else:
        connection.shutdown(socket.SHUT_RDWR)


class Activities:
    def __init__(self):
        self._context = context()
        self._local = [tenon.Table("t.npy", context(io=name)) for name in ("", "^uring", "posix")]
        self._served = [tenon.Table("tenon:///t", context(transport=name)) for name in ("tcp", "shm")]
        self._remote = tenon.Table("s3://soak/t.npy", context())
        self._file = os.open("t.npy", os.O_RDONLY)

    def gather_from_disk(self):
        os.posix_fadvise(self._file, random.randrange(TABLE.nbytes), 0, os.POSIX_FADV_DONTNEED)
        gather(random.choice(self._local))

    def gather_over_tcp(self):
        gather(self._served[0], random.choice([3000] * 9 + [70_000]))  # The last takes several channels.

    def gather_over_shm(self):
        gather(self._served[1])

    def gather_from_s3(self):
        gather(self._remote, random.choice([10, 3000]))

    def start_afresh(self):
        gather(tenon.Table(random.choice(["t.npy", "tenon:///t", "s3://soak/t.npy"]), context()), 30)

    def copy_to_s3(self):
        tenon.storage.copy(f"version{random.randrange(2)}", "s3://soak/object", self._context)

    def copy_to_disk(self):
        tenon.storage.copy(random.choice(["version0", "version1", "s3://soak/object"]), "small/object", self._context)

    def fork(self):
        if (child := os.fork()) == 0:
            signal.alarm(PATIENCE // 2)
            faulthandler.register(signal.SIGALRM, chain=True)
            try:
                for table in (random.choice(self._local), random.choice(self._served), self._remote):
                    gather(table, 300)
                os._exit(0)
            except EXCUSABLE:
                os._exit(2)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, 2), f"a child ended with {status}"
        if status:
            raise tenon.IoError("the child failed")


class Workload:
    """Its public methods are the supervisor's commands."""

    def __init__(self):
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        activities = Activities()
        self._work = {name: getattr(activities, name) for name in dir(activities) if not name.startswith("_")}
        self._changed, self._running = threading.Condition(), threading.Event()
        self._good_since = dict.fromkeys(self._work, 0)
        self._last_error, self._counts, self._busy, self._hoard = {}, collections.Counter(), 0, []
        self._cached_failures = []
        for name in self._work:
            threading.Thread(target=self._repeat, args=[name], daemon=True).start()

    def _repeat(self, name):
        while self._running.wait():
            with self._changed:
                self._busy += 1
            start, failure = time.monotonic(), None
            try:
                self._work[name]()
            except EXCUSABLE as error:
                failure = str(error)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            with self._changed:
                self._busy -= 1
                self._counts["failed" if failure else "verified"] += 1
                if failure and name == "gather_from_s3":
                    self._cached_failures.append(failure)
                self._last_error[name] = failure
                self._good_since[name] = self._good_since[name] if failure else start
                self._changed.notify_all()
            time.sleep(random.uniform(0, 0.04))

    def _wait_for(self, holds):
        with self._changed:
            if not self._changed.wait_for(holds, PATIENCE):
                faulthandler.dump_traceback()
                raise TimeoutError(f"it hangs, or does not recover: {self._last_error}")

    def recover(self):
        """Returns the counts once each activity has succeeded anew."""
        self._running.set()
        now = time.monotonic()
        self._wait_for(lambda: min(self._good_since.values()) > now)
        while abandoned:
            assert not abandoned.pop().any(), "a failed gather went on writing"
        return dict(self._counts)

    def take_failures_of_cached_gathers(self):
        failures, self._cached_failures = self._cached_failures, []
        return failures

    def rest(self):
        self._running.clear()
        time.sleep(0.1)
        self._wait_for(lambda: self._busy == 0)

    def hoard_descriptors(self, spared):
        try:
            while True:
                self._hoard.append(os.dup(2))
        except OSError as error:
            assert error.errno == errno.EMFILE
        self.free_descriptors(spared)

    def free_descriptors(self, count=1000):
        for _ in range(min(count, len(self._hoard))):
            os.close(self._hoard.pop())

    def cut_connections(self):
        for name in os.listdir("/proc/self/fd"):
            with contextlib.suppress(OSError):
                if os.readlink(f"/proc/self/fd/{name}").startswith("socket:"):
                    with socket.fromfd(int(name), socket.AF_INET, socket.SOCK_STREAM) as it:
                        if it.getsockopt(socket.SOL_SOCKET, socket.SO_DOMAIN) == socket.AF_INET:
                            cut(it)


def obey(pipe, seed):
    faulthandler.enable()
    random.seed(seed)
    workload = Workload()
    for command, arguments in iter(pipe.recv, None):
        pipe.send(getattr(workload, command)(*arguments))
