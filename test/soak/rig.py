"""The servers, the small disk and the workload, and the faults that befall them."""

import contextlib
import multiprocessing
import os
import random
import resource
import select
import signal
import subprocess
import time
from pathlib import Path

import boto3
import numpy as np
import workload

TENON = Path(os.environ["TENON_TEST_BUILD"], "out/stage", os.environ["TENON_TEST_BINDIR"].lstrip("/"), "tenon")
S3_SERVER = Path(os.environ["TENON_TEST_SOURCE"], "testbed/s3-server")
SHARDS = 3


class Rig:
    """In the working directory. Shard 0 is never killed, so that its leaks add up."""

    def __init__(self, stack, seed):
        self.random = random.Random(seed)
        Path("small").mkdir()
        # Room for two objects, their next versions, and earlier ones that a forked child still has open.
        subprocess.run("ip link set lo up && mount -t tmpfs -o size=48m none small", shell=True, check=True)
        stack.callback(subprocess.run, ["umount", "-l", "small"])
        Path("cache").mkdir()
        subprocess.run("mount -t tmpfs -o size=64m none cache", shell=True, check=True)
        stack.callback(subprocess.run, ["umount", "-l", "cache"])
        np.save("t.npy", workload.TABLE)
        for name, data in zip(["version0", "version1", "small/object", "small/killed"], workload.VERSIONS * 2):
            Path(name).write_bytes(data)
        os.sync()

        stack.callback(subprocess.run, [S3_SERVER, "stop", "minio"])
        os.environ["AWS_ENDPOINT_URL"] = self.start_minio()
        self.s3 = boto3.client("s3", endpoint_url=os.environ["AWS_ENDPOINT_URL"], region_name="us-east-1")
        self.s3.create_bucket(Bucket="soak")
        for key, name in {"t.npy": "t.npy", "object": "version0"}.items():
            self.s3.put_object(Bucket="soak", Key=key, Body=Path(name).read_bytes())

        self.servers = [self.serve(index) for index in range(SHARDS)]
        stack.callback(lambda: [server.kill() for server in self.servers])
        stack.push(self.explain_failure)
        self.pipe, far_end = multiprocessing.Pipe()
        self.worker = multiprocessing.get_context("spawn").Process(target=workload.obey, args=[far_end, seed])
        self.worker.start()
        far_end.close()
        stack.callback(self.worker.kill)

    def start_minio(self):
        return subprocess.check_output([S3_SERVER, "start", "minio"], text=True).strip()

    def serve(self, index):
        words = [TENON, "serve", "t=t.npy", f"--shard={index}/{SHARDS}", "--address-file=-"]
        words += ["--preload"] if index % 2 else []
        with open(f"shard{index}.log", "wb") as log:
            server = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=log)
        with server.stdout:
            assert server.stdout.readline()
        return server

    def explain_failure(self, failure, *_):
        if failure:
            for index, server in enumerate(self.servers):
                said = Path(f"shard{index}.log").read_text(errors="replace")
                print(f"\nshard {index}, exit status {server.poll()}:\n{said[-20_000:]}")

    def tell(self, command, *arguments):
        self.pipe.send((command, arguments))
        assert self.pipe.poll(2 * workload.PATIENCE), "the workload hangs"
        return self.pipe.recv()

    def linger(self):
        time.sleep(self.random.uniform(0.02, 0.15))
        self.require_whole_files()

    def require_whole_files(self):
        for name in ("small/object", "small/killed"):
            assert Path(name).read_bytes() in workload.VERSIONS, f"{name} is partial"

    def require_health(self):
        self.require_whole_files()
        whole = self.s3.get_object(Bucket="soak", Key="object")["Body"].read() in workload.VERSIONS
        assert whole, "the S3 object is partial"
        assert [server.poll() for server in self.servers] == [None] * SHARDS

    def kill_a_server(self):
        index = self.random.randrange(1, SHARDS)
        self.servers[index].kill()
        assert self.servers[index].wait() == -signal.SIGKILL
        self.linger()
        self.servers[index] = self.serve(index)

    def stop_a_server(self):
        server = self.random.choice(self.servers)
        server.send_signal(signal.SIGSTOP)
        time.sleep(self.random.uniform(0.3, 0.8))
        server.send_signal(signal.SIGCONT)

    def kill_s3(self):
        with open(os.pidfd_open(int(Path("minio/minio.pid").read_text()))) as minio:
            signal.pidfd_send_signal(minio.fileno(), signal.SIGKILL)
            select.select([minio], [], [])  # Its port is free only once its last thread has gone.
        time.sleep(0.3)
        self.start_minio()

    def kill_at_work(self, *words):
        """Returns whether it was still at work."""
        with subprocess.Popen([TENON, *words]) as writer:
            time.sleep(self.random.uniform(0.005, 0.06))
            writer.kill()
        assert writer.returncode in (0, -signal.SIGKILL)
        return writer.returncode != 0

    def kill_a_writer(self):
        return self.kill_at_work("cp", f"version{self.random.randrange(2)}", "small/killed")

    def fill_the_disk(self, disk="small"):
        with open(f"{disk}/ballast", "wb", buffering=0) as ballast:
            for _ in range(2):  # Again, for what a replaced object has freed meanwhile.
                with contextlib.suppress(OSError):
                    while ballast.write(bytes(1 << 20)):
                        pass
                self.linger()
        os.remove(f"{disk}/ballast")

    def clean_the_cache(self):
        """Returns whether it had any file."""
        for path in (paths := list(Path("cache").glob("*/*"))):
            with contextlib.suppress(FileNotFoundError):
                size = path.stat().st_size
                if self.random.random() < 0.4:
                    path.unlink()
                else:
                    os.truncate(path, cut := self.random.randrange(size or 1))
                    os.truncate(path, self.random.choice([cut, size]))
        return paths != []

    def kill_a_writer_of_the_cache(self):
        subprocess.run([TENON, "cache", "clear"], check=True)
        return self.kill_at_work("cache", "load", "s3://soak/t.npy")

    def fill_the_cache(self):
        had_files = self.clean_the_cache()
        self.fill_the_disk("cache")
        return had_files

    def exhaust_the_clients_descriptors(self):
        self.tell("hoard_descriptors", self.random.randrange(8))
        self.linger()
        self.tell("free_descriptors")

    def exhaust_a_servers_descriptors(self):
        pid = self.random.choice(self.servers).pid
        usual = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (self.random.randrange(8, 24), usual[1]))
        self.linger()
        resource.prlimit(pid, resource.RLIMIT_NOFILE, usual)

    def cut_connections(self):
        self.tell("cut_connections")
