import contextlib
import os
import shutil
import socket
import ssl
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import stores
from built import require_component
from proxy import Proxy

TESTBED = Path(__file__).parent.parent / "testbed"
OWN_ENVIRONMENT = dict(os.environ)
SETTINGS = ("TENON_MCA_", "AWS_", "BOTO_", "NETRC", "HADOOP_", "KRB5", "HF_", "HUGGING_FACE_", "GOOGLE_", "CLOUDSDK_",
            "GCE_", "AZURE_", "IDENTITY_")

for variable in OWN_ENVIRONMENT:
    if variable.startswith(SETTINGS) or variable.lower().endswith("_proxy"):
        del os.environ[variable]
# The endpoints are for tests that give none, which must still stay on loopback.
ENDPOINTS = ["AWS_ENDPOINT_URL", "HF_ENDPOINT", "STORAGE_EMULATOR_HOST", "AZURE_STORAGE_SERVICE_ENDPOINT"]
os.environ.update(stores.KEYS, **dict.fromkeys(ENDPOINTS, "http://127.0.0.1:1"), HOME="/nonexistent",
                  AWS_EC2_METADATA_DISABLED="true", NO_GCE_CHECK="true")


@pytest.fixture(autouse=True)
def cache_dir(monkeypatch):
    """Each test starts with an empty cache on the node."""
    with tempfile.TemporaryDirectory(prefix="tenon-test-", dir="/var/tmp") as directory:
        monkeypatch.setenv("TENON_MCA_cache_disk_dir", directory)
        yield Path(directory)


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextlib.contextmanager
def running(script, **settings):
    env = {**OWN_ENVIRONMENT, **{name: str(value) for name, value in settings.items()}}
    if subprocess.run([TESTBED / script, "installed"], env=env).returncode != 0:
        pytest.skip(f"the server is missing; run: test/testbed/{script} install")
    with tempfile.TemporaryDirectory(prefix="tenon-test-", dir="/var/tmp") as directory:
        try:
            yield subprocess.check_output([TESTBED / script, "start", directory], env=env, text=True).strip()
        finally:
            subprocess.run([TESTBED / script, "stop", directory], env=env, check=True)


@pytest.fixture(scope="session")
def minio():
    require_component("s3")
    boto3 = pytest.importorskip("boto3")
    with running("s3-server", S3_PORT=free_ports(1)[0]) as url:
        yield SimpleNamespace(url=url, client=boto3.client("s3", endpoint_url=url, region_name="us-east-1"))


@pytest.fixture(scope="session")
def hadoop():
    require_component("hdfs")
    if not shutil.which("hdfs"):
        pytest.skip("hdfs-cli is not installed")
    http, rpc = free_ports(2)
    with running("hdfs-server", HDFS_HTTP_PORT=http, HDFS_RPC_PORT=rpc):
        yield SimpleNamespace(url=f"http://127.0.0.1:{http}", rpc=f"127.0.0.1:{rpc}")


@pytest.fixture(scope="session")
def official_client():
    """Runs a script with the services' own clients, and returns what it prints."""
    script = [TESTBED / "cloud-tools"]
    if subprocess.run([*script, "installed"], env=OWN_ENVIRONMENT).returncode != 0:
        pytest.skip("the clients are missing; run: test/testbed/cloud-tools install")
    python = subprocess.check_output([*script, "path"], env=OWN_ENVIRONMENT, text=True).strip()

    def run(code):
        env = {name: value for name, value in os.environ.items() if not name.startswith(("LD_PRELOAD", "PYTHON"))}
        return subprocess.check_output([python, "-Bc", code], env=env, text=True).strip()

    return run


@pytest.fixture(scope="session")
def azurite():
    require_component("azure")
    key = "dGVzdCBrZXkgZm9yIHRoZSBlbXVsYXRvcg=="
    with running("cloud-tools", AZURE_PORT=free_ports(1)[0], AZURE_KEY=key) as url:
        yield SimpleNamespace(url=url, key=key, connection=f"AccountName=lab;AccountKey={key};BlobEndpoint={url}")


@pytest.fixture
def file(tmp_path):
    return stores.Local(tmp_path / "store")


@pytest.fixture
def s3(minio):
    return stores.S3(minio)


@pytest.fixture
def home(s3, tmp_path, monkeypatch):
    """~/.aws, with no keys in the environment."""
    s3.put("x", b"data")
    for name in stores.KEYS:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".aws").mkdir()
    return tmp_path / ".aws"


@pytest.fixture
def http(minio):
    return stores.Http(minio)


@pytest.fixture
def hdfs(hadoop):
    return stores.Hdfs(hadoop)


@pytest.fixture(params=["file", "s3", "hdfs", "http"])
def any_store(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["file", "s3", "hdfs"])
def store(request):
    """One that can be written to."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def new_proxy():
    require_component("http")
    with contextlib.ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(contextlib.closing(Proxy(*arguments)))


@pytest.fixture
def intercept(new_proxy):
    def before(store, tls=None):
        store.proxy = new_proxy(store.server, tls)
        return store.proxy

    return before


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    path, key = (tmp_path_factory.mktemp("tls") / name for name in ("certificate.pem", "key.pem"))
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test".split()
    request += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", path]
    subprocess.run(["openssl", *request], check=True, capture_output=True)
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.load_cert_chain(path, key)
    return SimpleNamespace(path=path, server=server)


class Tool:
    path = Path(os.environ["TENON_TEST_BUILD"], "out/stage", os.environ["TENON_TEST_BINDIR"].lstrip("/"), "tenon")

    def __init__(self, directory):
        self.directory = directory

    def start(self, *words, on=(), under=(), **options):
        env = {**os.environ, **{name: value for store in on for name, value in store.environment().items()
                                if name != "TENON_MCA_storage_s3_endpoint" or store.kind == "s3"}}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([*under, self.path, *words], env=env, cwd=self.directory, **{**pipes, **options})

    def __call__(self, *words, data=b"", status=0, **options):
        """Its stdout, or its stderr as text if it is to fail."""
        with self.start(*words, **options) as process:
            output, errors = process.communicate(data, timeout=600)
        assert process.returncode == status and (status != 0 or errors == b""), errors
        return errors.decode() if status else output


@pytest.fixture
def tool(tmp_path):
    return Tool(tmp_path)
