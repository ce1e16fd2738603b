"""hf://, gs:// and az://. Azure's emulator is real, and the services' own clients vouch for the two imitations."""

import base64
import json
import re
import subprocess
import uuid

import numpy as np
import pytest
from built import require_component
from imitations import Google, Hub, saved, send_json
from proxy import answer

import tenon

ROWS = np.arange(60_000, dtype=np.int32).reshape(-1, 100)
PARTS = {f"data/p-{number}.npy": saved(part) for number, part in enumerate(np.split(ROWS, 5))}
FILES = {**PARTS, "data/deep/a b+ü%.txt": b"odd", "empty": b""}
ROOTS = {"hub": "hf://datasets/lab/cats", "google": "gs://lab"}


def load(uri, **parameters):
    with tenon.open(uri, "rb", tenon.Context({"storage_base_retry_delay": 0.001, **parameters})) as file:
        return file.read()


@pytest.fixture
def hub(new_proxy, monkeypatch, tmp_path):
    require_component("hf")
    hub = Hub(new_proxy(), new_proxy())
    hub.commit(FILES)
    monkeypatch.setenv("HF_ENDPOINT", hub.url + "/")
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    return hub


@pytest.fixture
def google(new_proxy, monkeypatch):
    require_component("gcs")
    google = Google(new_proxy())
    for name, data in {**FILES, "data/": b""}.items():
        google.put(name, data)
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", google.url)
    return google


def azure_client(azurite, container, code):
    return f"""if True:
        from azure.storage.blob import *
        container = BlobServiceClient.from_connection_string({azurite.connection!r}).get_container_client({container!r})
        {code}"""


@pytest.fixture(scope="module")
def container(azurite, official_client, tmp_path_factory):
    name, files = f"c{uuid.uuid4().hex}", tmp_path_factory.mktemp("azure") / "files"
    files.write_text(repr(FILES))
    upload = f"[container.upload_blob(*it) for it in eval(open('{files}').read()).items()]"
    official_client(azure_client(azurite, name, f"container.create_container(); {upload}"))
    return name


@pytest.fixture
def azure(azurite, container, monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", azurite.connection)
    return f"az://{container}"


@pytest.fixture(params=["hub", "google", "azure"])
def root(request):
    service = request.getfixturevalue(request.param)
    return ROOTS.get(request.param, service)


def test_objects_are_read_listed_and_matched(root):
    context = tenon.Context()
    assert np.array_equal(tenon.Table(f"{root}/data/p-*.npy", context)[[599, 0, 300]], ROWS[[599, 0, 300]])
    assert {name: load(f"{root}/{name}") for name in FILES} == FILES
    assert [(it.name, it.kind) for it in tenon.storage.list(root, context)] == [
        ("data", "directory"), ("empty", "object")]
    assert sorted((it.name, it.size) for it in tenon.storage.list(f"{root}/data/", context)) == [
        ("deep", 0), *((name[5:], len(data)) for name, data in PARTS.items())]
    assert tenon.storage.stat(f"{root}/data/deep", context).kind == "directory"
    assert tenon.storage.stat(f"{root}/data/p-0.npy", context).size == len(PARTS["data/p-0.npy"])


def test_mistakes_are_named(root):
    context = tenon.Context()
    with pytest.raises(tenon.NotFoundError, match="absent.npy"):
        tenon.Table(f"{root}/data/absent.npy", context)
    with pytest.raises(tenon.NotFoundError):
        list(tenon.storage.list(f"{root}/absent", context))
    with pytest.raises(tenon.InvalidArgumentError, match="is a directory"):
        load(f"{root}/data")
    with pytest.raises(tenon.UnsupportedError, match="only reads"):
        tenon.open(f"{root}/new", "wb", context)


def test_a_later_job_finds_the_rows_on_the_node(root):
    for fetches in True, False:
        table = tenon.Table(f"{root}/data/p-*.npy", context := tenon.Context())
        assert np.array_equal(table[:], ROWS) and (context.counters()["cache.bytes_written"] > 0) == fetches


def test_the_conformance_suite_passes(root, tool):
    component = {"h": "hf", "g": "gcs", "a": "azure"}[root[0]]
    command = [tool.path.with_name("tenon_check"), f"storage/{component}", "--uri", f"{root}/data/p-0.npy"]
    assert " 0 failed" in subprocess.check_output(command, text=True)


def test_the_hubs_own_client_reads_the_imitation(hub, official_client, monkeypatch):
    hub.token, commit = "hf_secret", hub.commit({"note": b"converted"}, "refs/convert/parquet")
    monkeypatch.setenv("HF_TOKEN", hub.token)
    said = official_client("""if True:
        import huggingface_hub as hf
        files = hf.HfFileSystem()
        print(hf.dataset_info("lab/cats", revision="refs/convert/parquet").sha)
        print(len(files.glob("datasets/lab/cats/data/p-*")))
        print(files.cat_file("datasets/lab/cats/data/p-1.npy", 1, 6))
        print(files.cat("datasets/lab/cats@refs/convert/parquet/note"))
        print(open(hf.hf_hub_download("lab/cats", "data/deep/a b+ü%.txt", repo_type="dataset")).read())""")
    assert said.split() == [commit, "5", "b'NUMPY'", "b'converted'", "odd"]


def test_a_table_from_the_hub_is_one_commit(hub):
    def push():
        hub.commit({name: saved(np.full((120, 100), len(hub.commits), np.int32)) for name in PARTS})

    hub.after_listing = push
    table = tenon.Table("hf://datasets/lab/cats/data/p-*.npy", tenon.Context())
    assert len(hub.commits) > 2 and np.array_equal(table[:], ROWS)
    hub.server.seen.clear()
    listed = tenon.Table([f"hf://datasets/lab/cats/{name}" for name in PARTS], tenon.Context())
    assert np.all(listed[:] == len(hub.commits) - 1) and len(hub.server.requests("/api/")) == 1
    assert not hub.server.requests("/resolve/main")


def test_a_file_stays_on_the_node_through_a_commit_that_leaves_it_alone(hub):
    tenon.Table("hf://datasets/lab/cats/data/p-0.npy", tenon.Context())[:]
    hub.commit({**FILES, "README.md": b"new"})
    tenon.Table("hf://datasets/lab/cats/data/p-0.npy", context := tenon.Context())[:]
    assert context.counters()["cache.bytes_written"] == 0


def test_revisions_and_models(hub, new_proxy):
    first = hub.refs["main"]
    for ref in "main", "v1", "refs/pr/3", "team/draft":
        hub.commit({"note": ref.encode()}, ref)
    revisions = {"": "main", "@v1": "v1", "@refs/pr/3": "refs/pr/3", "@team%2Fdraft": "team/draft"}
    assert {it: load(f"hf://datasets/lab/cats{it}/note").decode() for it in revisions} == revisions
    assert len(tenon.Table(f"hf://datasets/lab/cats@{first}/data/*.npy", tenon.Context())) == len(ROWS)
    with pytest.raises(tenon.NotFoundError, match="Revision Not Found"):
        tenon.Table("hf://datasets/lab/cats@v2/note", tenon.Context())
    with pytest.raises(tenon.InvalidArgumentError, match="ORG/NAME"):
        load("hf://datasets/cats")
    models = Hub(new_proxy(), new_proxy(), "lab/net")
    models.commit(FILES)
    assert len(tenon.Table("hf://lab/net/data/*.npy", tenon.Context({"storage_hf_endpoint": models.url}))) == len(ROWS)


def test_the_hubs_token_comes_from_the_usual_places(hub, monkeypatch, tmp_path):
    hub.token, uri = "hf_secret", "hf://datasets/lab/cats/data/p-0.npy"
    with pytest.raises(tenon.PermissionDeniedError, match="Invalid username or password.*HF_TOKEN"):
        load(uri)
    (tmp_path / "token").write_text("hf_secret\r\n")
    assert load(uri) == PARTS["data/p-0.npy"]
    monkeypatch.setenv("HF_TOKEN", "hf_mistaken")
    with pytest.raises(tenon.PermissionDeniedError):
        load(uri)
    assert load(uri, storage_hf_token="hf_secret") == PARTS["data/p-0.npy"]
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(tenon.UnavailableError, match="HF_HUB_OFFLINE"):
        load(uri)


@pytest.fixture
def service_account(google, tmp_path, monkeypatch):
    key = subprocess.check_output("openssl genpkey -algorithm RSA".split(), text=True, stderr=subprocess.DEVNULL)
    (tmp_path / "key.pem").write_text(key)
    (tmp_path / "key.json").write_text(json.dumps({
        "type": "service_account", "project_id": "lab", "private_key": key, "private_key_id": "1",
        "client_email": "job@lab.example", "token_uri": f"{google.url}/token"}))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "key.json"))
    google.token = "ya29.first"
    return tmp_path / "key.json"


def from_base64url(text):
    return base64.urlsafe_b64decode(text + "==")


def test_googles_own_client_reads_the_imitation_and_logs_in_alike(google, service_account, official_client, tmp_path):
    said = official_client(f"""if True:
        from google.cloud import storage
        bucket = storage.Client.from_service_account_json("{service_account}").bucket("lab")
        pages = bucket.list_blobs(prefix="data/", delimiter="/")
        print(len(list(pages)), *pages.prefixes, bucket.get_blob("data/deep/a b+ü%.txt").download_as_text())
        print(bucket.get_blob("data/p-1.npy").download_as_bytes(start=1, end=5))""")
    assert said.split() == ["6", "data/deep/", "odd", "b'NUMPY'"]
    assert load("gs://lab/data/deep/a b+ü%.txt") == b"odd"
    theirs, ours = google.logins[0], google.logins[-1]
    header, claims, signature = ours["assertion"].split(".")
    their_header, their_claims, _ = theirs["assertion"].split(".")
    assert ours["grant_type"] == theirs["grant_type"]
    assert json.loads(from_base64url(header)) == json.loads(from_base64url(their_header))
    assert json.loads(from_base64url(claims)).keys() == json.loads(from_base64url(their_claims)).keys()
    signing = ["openssl", "dgst", "-sha256", "-sign", tmp_path / "key.pem"]
    assert subprocess.check_output(signing, input=f"{header}.{claims}".encode()) == from_base64url(signature)


def test_a_token_that_google_refuses_is_renewed_once_for_all_threads(google, service_account):
    table = tenon.Table("gs://lab/data/p-*.npy", tenon.Context())
    google.token = "ya29.second"
    assert np.array_equal(table[:], ROWS) and len(google.logins) == 2


def test_googles_other_logins(google, tmp_path, monkeypatch):
    google.token, uri = "ya29.token", "gs://lab/empty"
    with pytest.raises(tenon.PermissionDeniedError, match="Invalid Credentials.*gcloud auth application-default login"):
        load(uri)
    monkeypatch.setenv("GCE_METADATA_HOST", google.server.address)
    monkeypatch.delenv("NO_GCE_CHECK")
    assert load(uri) == b"" and google.logins == ["Google"]
    user = {"client_id": "i", "client_secret": "s", "refresh_token": "r"}
    stored = tmp_path / ".config/gcloud/application_default_credentials.json"
    stored.parent.mkdir(parents=True)
    stored.write_text(json.dumps({"type": "authorized_user", "token_uri": f"{google.url}/token", **user}))
    monkeypatch.setenv("HOME", str(tmp_path))
    assert load(uri) == b"" and google.logins[1:] == [{"grant_type": "refresh_token", **user}]
    stored.write_text('{"type": "external_account"}')
    (tmp_path / "gcloud").write_text("#!/bin/sh\necho ya29.token")
    (tmp_path / "gcloud").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert load(uri) == b""
    stored.write_text('{"type": "service_account", "private_key": "very secret"')
    with pytest.raises(tenon.BadParameterError, match="not the JSON") as caught:
        load(uri)
    assert "very secret" not in str(caught.value) and load(uri, storage_gcs_token="ya29.token") == b""


def test_an_object_at_google_that_is_replaced_or_compressed_is_an_error(google):
    table = tenon.Table("gs://lab/data/p-0.npy", tenon.Context())
    google.put("data/p-0.npy", PARTS["data/p-1.npy"])
    with pytest.raises(tenon.ChangedError):
        table[0]
    google.put("packed", b"x", contentEncoding="gzip")
    with pytest.raises(tenon.UnsupportedError, match="gzip"):
        load("gs://lab/packed")


def test_azures_keys_and_forms_of_uri(azurite, container, official_client, monkeypatch):
    name = "data/deep/a b+ü%.txt"
    monkeypatch.setenv("AZURE_STORAGE_SERVICE_ENDPOINT", azurite.url)
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT", "lab")
    with pytest.raises(tenon.PermissionDeniedError, match="storage_azure_anonymous"):
        load(f"az://{container}/{name}", storage_azure_anonymous=True)
    sas = official_client(azure_client(azurite, container, f"print(generate_container_sas('lab', {container!r}, "
                                       f"{azurite.key!r}, permission='rl', expiry='2999-01-01T00:00:00Z'))"))
    monkeypatch.setenv("AZURE_STORAGE_SAS_TOKEN", f"?{sas}")
    assert len(tenon.Table(f"az://{container}/data/*.npy", tenon.Context())) == len(ROWS)
    monkeypatch.setenv("AZURE_STORAGE_KEY", azurite.key)
    for start in f"abfss://{container}@lab.dfs.core.windows.net", f"az://lab.blob.core.windows.net/{container}":
        assert load(f"{start}/{name}") == b"odd"
    monkeypatch.setenv("AZURE_STORAGE_KEY", "d3Jvbmcga2V5")
    with pytest.raises(tenon.PermissionDeniedError, match="the account's key") as caught:
        load(f"az://{container}/{name}")
    assert "d3Jvbmcga2V5" not in str(caught.value)


def test_a_blob_that_is_replaced_is_an_error(azure, azurite, container, official_client):
    upload = "container.upload_blob('replaced', b'{}' * 10, overwrite=True)"
    official_client(azure_client(azurite, container, upload.format("a")))
    table = tenon.Table(f"{azure}/replaced", tenon.Context(), dtype="u1")
    official_client(azure_client(azurite, container, upload.format("b")))
    with pytest.raises(tenon.ChangedError):
        table[0]
    official_client(azure_client(azurite, container, "container.delete_blob('replaced')"))


@pytest.mark.parametrize("variables, asked", [
    ({"AZURE_CLIENT_SECRET": "word"}, "POST /tenant/oauth2/v2.0/token .*client_secret=word"),
    ({"AZURE_FEDERATED_TOKEN_FILE": "jwt"}, "POST /tenant/oauth2/v2.0/token client_assertion=signed&"),
    ({}, r"GET /metadata/identity/oauth2/token\?.*client_id=app"),
])
def test_azures_tokens(new_proxy, monkeypatch, tmp_path, variables, asked):
    require_component("azure")
    login, service = new_proxy(), new_proxy()
    login.inject("", lambda it: send_json(it, {"access_token": "entra", "expires_in": "3599"}))
    service.inject("HEAD", answer(200, content_length=7, etag='"1"'))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "jwt").write_text("signed\n")
    usual = {"AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "app", "AZURE_STORAGE_SERVICE_ENDPOINT": service.url,
             "AZURE_AUTHORITY_HOST": login.url, "AZURE_POD_IDENTITY_AUTHORITY_HOST": login.url}
    for name, value in {**usual, **variables}.items():
        monkeypatch.setenv(name, value)
    assert tenon.storage.stat("az://box/x", tenon.Context()).size == 7
    assert service.seen[0].headers["authorization"] == "Bearer entra"
    assert re.match(asked, f"{login.seen[0].label} {login.seen[0].body.decode()}")
