import ctypes
import os
import random
import re
import signal
import sys
import threading

import proxy as faults
import pytest
from children import in_child
from stores import MIB

import tenon
from tenon import storage

DATA = random.Random(1).randbytes(11 * MIB)
GOOD = "aws_access_key_id = testkey\naws_secret_access_key = testsecret\n"
BAD = "aws_access_key_id = testkey\naws_secret_access_key = wrongsecret\n"


@pytest.mark.parametrize(
    "text",
    [
        "[default]\n" + GOOD,
        "\ufeff[default]\r\n" + GOOD.replace("\n", "\r\n").strip(),
        "# mine\n[ default ] ; main\n  AWS_ACCESS_KEY_ID=\"testkey\"  \n\n"
        "\taws_secret_access_key\u00a0= 'testsecret' # old: x\n",
        "[other]\n" + BAD + "[default]\n" + BAD + "[default]\n" + GOOD + "[profile default]\n" + BAD,
    ],
)
def test_the_credentials_file_as_people_save_it(s3, home, text):
    (home / "credentials").write_bytes(text.encode())
    assert s3.load("x") == b"data"


@pytest.mark.parametrize("text, cause", [
    (GOOD, r"credentials:1: expected a heading"),
    ("[default]\naws_secret_access_key testsecret", "credentials:2: expected name = value"),
    ("[default]\naws_secret_access_key = testsecret", "secret but no id"),
    ("[default]\nrole_arn = x\n" + GOOD, "role_arn"),
    (("[default]\n" + GOOD).encode("utf-16"), "UTF-16"),
])
def test_a_doubtful_credentials_file_is_refused_without_quoting_it(s3, home, text, cause):
    (home / "credentials").write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(tenon.BadParameterError, match=cause) as caught:
        s3.load("x")
    assert "testsecret" not in str(caught.value)


def test_profiles_and_their_precedence(s3, home, monkeypatch):
    (home / "credentials").write_text(f"[default]\n{BAD}[work]\n{GOOD}")
    (home / "config").write_text(f"[profile work]\nservices = own\n[services own]\ns3 =\n  endpoint_url = {s3.server}\n"
                                 f"[profile inline]\n{GOOD}")
    assert s3.load("x", storage_s3_profile="inline") == b"data"
    with pytest.raises(tenon.BadParameterError, match="no profile 'wrok'.*did you mean work"):
        s3.load("x", storage_s3_profile="wrok")
    monkeypatch.setenv("AWS_PROFILE", "work")
    assert s3.load("x") == b"data"
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "testkey")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrongsecret")
    with pytest.raises(PermissionError, match="SignatureDoesNotMatch.*keys from the environment"):
        s3.load("x")
    assert s3.load("x", storage_s3_profile="work") == b"data"
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.server + "/")
    assert s3.load("x", storage_s3_profile="work", storage_s3_endpoint="") == b"data"


def test_anonymous_access(s3, home, monkeypatch):
    with pytest.raises(PermissionError, match="AccessDenied.*anonymous, since there are no keys"):
        s3.load("x")
    s3.make_public()
    assert s3.load("x") == b"data"
    (home / "credentials").write_text("[default]\n" + BAD)
    assert s3.load("x", storage_s3_anonymous=True) == b"data"


def test_session_keys_are_read_again_when_they_expire(s3, home, intercept):
    def renew():
        keys = s3.sts().assume_role(RoleArn="arn:minio:iam:::role/any", RoleSessionName="test")["Credentials"]
        (home / "credentials").write_text("[default]\naws_access_key_id={AccessKeyId}\naws_secret_access_key="
                                          "{SecretAccessKey}\naws_session_token={SessionToken}".format(**keys))
        return keys["SessionToken"]

    expired = set()
    intercept(s3).inject("", lambda it: faults.s3_error(400, "ExpiredToken", token)(it)
                         if (token := it.headers["x-amz-security-token"]) in expired else it.relay(), times=-1)
    first, context = renew(), s3.context()
    with tenon.open(s3.uri("y"), "wb", context) as file:
        file.write(DATA)
        second = renew()
        expired.add(first)
    assert s3.everything()["y"] == DATA
    expired.add(second)
    with pytest.raises(PermissionError, match=r"ExpiredToken: \*\*\*"):
        tenon.open(s3.uri("x"), "rb", context)


def test_virtual_host_addressing(s3, intercept):
    proxy = intercept(s3)
    proxy.url = proxy.url.replace("127.0.0.1", "localhost")
    s3.save("a b", DATA, storage_s3_addressing="virtual")
    assert [it.name for it in storage.list(s3.uri(), s3.context(storage_s3_addressing="virtual"))] == ["a b"]
    assert {it.headers["host"] for it in proxy.requests()} == {f"{s3.bucket}.localhost:{proxy.server_port}"}


def test_the_buckets_region_is_learned(s3):
    s3.save("x", DATA, storage_s3_region="eu-west-3")
    assert s3.load("x", storage_s3_region="eu-west-3") == DATA


def test_a_redirect_is_not_followed(s3, intercept, new_proxy):
    stranger = new_proxy()
    intercept(s3).inject("", faults.s3_error(307, "TemporaryRedirect", location=stranger.url), times=-1)
    with pytest.raises(tenon.IoError, match="307"):
        s3.save("x", b"x")
    assert stranger.requests() == []


@pytest.mark.parametrize(
    "body", ["<Error><Code>InternalError</Code></Error>", "  \n ", "<CompleteMultipartUploadResult>"]
)
def test_a_failure_inside_a_200_is_retried(s3, intercept, body):
    intercept(s3).inject("^POST .*uploadId", faults.answer(200, body))
    s3.save("x", DATA)
    assert s3.proxy.spent() and s3.everything() == {"x": DATA}


def test_a_lasting_failure_inside_a_200_is_an_error(s3, intercept):
    intercept(s3).inject("^POST .*uploadId", faults.s3_error(200, "InvalidPart"))
    with pytest.raises(tenon.IoError, match="InvalidPart"):
        s3.save("x", DATA)
    assert s3.everything() == {} and not s3.leftovers()


def test_parts_go_side_by_side(s3, intercept):
    together = threading.Barrier(3, timeout=30)
    intercept(s3).inject("partNumber", lambda it: (together.wait(), it.relay()), times=3)
    s3.save("x", DATA, storage_base_retries=0)
    assert s3.everything() == {"x": DATA}


def test_a_rename_in_parts_keeps_the_metadata(s3):
    data = DATA * 8
    s3.put("a", data, ContentType="text/csv", Metadata={"owner": "a  b"})
    storage.rename(s3.uri("a"), s3.uri("b"), s3.context())
    head = s3.client.head_object(Bucket=s3.bucket, Key="top/b")
    assert s3.everything() == {"b": data} and head["ETag"].endswith('-2"')
    assert head["ContentType"] == "text/csv" and {k.lower(): v for k, v in head["Metadata"].items()}["owner"] == "a  b"


def test_a_rename_does_not_remove_a_newer_source(s3, intercept):
    s3.put("a", b"old")
    intercept(s3).inject("^POST .*uploadId", lambda it: (s3.put("a", b"newer"), it.relay()))
    with pytest.raises(tenon.ChangedError):
        storage.rename(s3.uri("a"), s3.uri("b"), s3.context())
    assert s3.everything() == {"a": b"newer", "b": b"old"}


def test_errors_give_the_services_cause_and_no_secret(s3):
    with pytest.raises(FileNotFoundError, match="NoSuchBucket"):
        tenon.open("s3://no-such-bucket/x", "rb", s3.context())
    with pytest.raises(tenon.InvalidArgumentError, match=re.escape("s3://***@bucket/x")):
        tenon.open("s3://key:sec/ret@bucket/x", "rb", s3.context())
    with pytest.raises(tenon.BadParameterError, match="must have the form https://"):
        s3.load("x", storage_s3_endpoint="127.0.0.1:9")
    messages = []
    s3.save("x", DATA, sink=messages.append, storage_base_verbose="max")
    assert messages and not any(os.environ["AWS_SECRET_ACCESS_KEY"] in it.text for it in messages)


def test_a_listing_that_leads_elsewhere_harms_nothing(s3, intercept, tool, tmp_path):
    s3.put("good", b"good")
    hostile = "".join(f"<Contents><Key>top/{name}</Key><Size>1</Size></Contents>" for name in ("../evil", "..", "/abs"))
    hostile += "<CommonPrefixes><Prefix>top/../</Prefix></CommonPrefixes>"

    def add_names(it):
        status, body, headers = it.forward()
        it.answer(status, body.replace(b"<Contents>", hostile.encode() + b"<Contents>", 1), headers)

    intercept(s3).inject("list-type", add_names, times=-1)
    assert tool("cp", "-r", s3.uri(), "in/side", on=[s3], status=1).count("would lead elsewhere") == 4
    assert [str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if path.is_file()] == ["in/side/good"]


def test_a_bucket_that_wants_checksums_gets_them(s3, intercept):
    demand = faults.s3_error(400, "InvalidRequest", "Content-MD5 OR x-amz-checksum- HTTP header is required")
    intercept(s3).inject("^PUT", lambda it: it.relay() if "content-md5" in it.headers else demand(it), times=-1)
    for data in b"small", b"parts" * 1_200_000:
        s3.save("x", data)
        assert s3.everything() == {"x": data}


def test_a_directory_does_not_go_under_an_object_nor_rows_over_a_directory(s3, file, tool):
    file.put("d/x", b"1")
    file.put("raw", bytes(8))
    s3.put("taken", b"object")
    s3.put("directory/y", b"2")
    assert "is not" in tool("cp", "-r", file.uri("d"), s3.uri("taken"), on=[s3], status=1)
    gather = "gather", file.uri("raw"), "--dtype", "i8", "--ids", "-", "-o", s3.uri("directory")
    assert "it is a directory" in tool(*gather, data=b"0", on=[s3], status=1)
    assert s3.everything() == {"taken": b"object", "directory/y": b"2"}


def test_a_child_works_though_another_thread_was_converting_a_time(s3, tmp_path):
    s3.put("x", b"data")
    context = s3.context()
    (entry,) = storage.list(s3.uri(), context)
    assert entry.modified == int(s3.client.head_object(Bucket=s3.bucket, Key="top/x")["LastModified"].timestamp())
    os.mkfifo(zone := tmp_path / "zone")

    def child():
        assert list(storage.list(s3.uri(), context)) == [entry]

    def parent():
        os.environ["TZ"] = str(zone)
        threading.Thread(target=ctypes.CDLL(None).tzset, daemon=True).start()
        # Once this has opened, that thread is reading the zone, and holds the lock that gmtime and timegm take.
        with zone.open("wb"), in_child(child, seconds=20):
            pass

    with in_child(parent):
        pass


def test_a_signal_during_an_abort_is_raised_by_it(s3, intercept):
    def signal_and_hang(exchange):
        os.kill(os.getpid(), signal.SIGUSR1)
        faults.hang(exchange)

    proxy = intercept(s3)
    proxy.inject("^DELETE", signal_and_hang)
    file = tenon.open(s3.uri("x"), "wb", s3.context(storage_s3_part_size="5m"))
    file.write(DATA)
    proxy.wait_for("^PUT")  # Before its first part, an upload may have nothing to delete.
    before = signal.signal(signal.SIGUSR1, lambda *_: sys.exit(143))
    try:
        with pytest.raises(SystemExit):
            file.abort()
    finally:
        signal.signal(signal.SIGUSR1, before)
