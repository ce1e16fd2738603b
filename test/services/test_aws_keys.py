"""Where S3's keys come from. Every service that gives keys is a mock on loopback, or MinIO."""

import json
import sys
import threading
import time
from datetime import datetime, timedelta, timezone
from urllib.parse import parse_qsl

import proxy as faults
import pytest
from children import in_child
from stores import KEYS, MIB

import tenon

GOOD = "aws_access_key_id = testkey\naws_secret_access_key = testsecret\n"
ROLE = "arn:minio:iam:::role/any"


def session_keys(s3, seconds=3600):
    """Real ones, in the form of the container and instance services."""
    keys = s3.sts().assume_role(RoleArn=ROLE, RoleSessionName="test")["Credentials"]
    expiry = datetime.now(timezone(timedelta(hours=-7))) + timedelta(seconds=seconds)
    return {"AccessKeyId": keys["AccessKeyId"], "SecretAccessKey": keys["SecretAccessKey"],
            "Token": keys["SessionToken"], "Expiration": expiry.isoformat()}


def printed_by_a_process(s3):
    keys = session_keys(s3)
    return json.dumps({"Version": 1, "SessionToken": keys.pop("Token"), **keys})


@pytest.mark.parametrize("name, text", [
    (".aws/credentials", "[default]\naws_access_key_id: testkey\naws_secret_access_key:testsecret"),
    (".aws/credentials", "[DEFAULT]\naws_access_key_id = testkey\n[default]\naws_secret_access_key = testsecret"),
    (".aws/config", "[default]\ns3 =\n  addressing_style = path\nnote = two\n  lines\n" + GOOD),
    (".boto", "[Credentials]\n" + GOOD),
    ("ec2-keys", "AWSAccessKeyId=testkey\nAWSSecretKey=testsecret\n"),
])
def test_the_spellings_that_botocore_reads(s3, home, monkeypatch, name, text):
    if name == "ec2-keys":
        monkeypatch.setenv("AWS_CREDENTIAL_FILE", "~/ec2-keys")
    (home.parent / name).write_text(text)
    assert pytest.importorskip("botocore.session").Session().get_credentials().access_key == "testkey"
    assert s3.load("x") == b"data"


def test_a_token_by_its_older_name_and_not_from_the_other_file(s3, home):
    (home / "config").write_text("[default]\naws_access_key_id={AccessKeyId}\naws_secret_access_key={SecretAccessKey}\n"
                                 "aws_security_token={Token}".format(**session_keys(s3)))
    assert s3.load("x") == b"data"
    (home / "credentials").write_text("[default]\n" + GOOD)
    assert s3.load("x") == b"data"


@pytest.mark.parametrize("spoil", [lambda it: it.mkdir(), lambda it: it.symlink_to("not-mounted")])
def test_a_file_that_cannot_be_read_is_no_reason_to_be_anonymous(s3, home, spoil):
    s3.make_public()
    spoil(home / "credentials")
    with pytest.raises(tenon.BadParameterError, match="credentials"):
        s3.load("x")


def test_a_credential_process_gets_its_words_and_no_input(s3, home, tool):
    script = home / "get keys.py"
    script.write_text("import sys\nassert sys.argv[1:] == ['a \"b', '$HOME;', '#c'] and not sys.stdin.read()\n"
                      f"print({printed_by_a_process(s3)!r})")
    (home / "config").write_text(
        f'[default]\ncredential_process = "{sys.executable}" \'{script}\'\n  "a \\"b" $HOME; #c'
    )
    tool("cp", "-", s3.uri("y"), data=b"piped", on=[s3])
    assert s3.everything()["y"] == b"piped"


@pytest.mark.parametrize("command, cause", [
    ("sh -c 'echo hunter2; echo log in first >&2; exit 3'", "'sh' exited with 3: log in first"),
    ("echo hunter2", "not JSON"), ("echo {}", "no AccessKeyId"), ("TOKEN=hunter2 true", "without a shell"),
    ("no-such-program hunter2", "cannot run 'no-such-program'"),
    ("sleep 60", "has not ended in 1 s"), ("yes hunter2", "its output"), ("echo 'hunter2", "a quote is not closed"),
])
def test_a_credential_process_that_fails(s3, home, command, cause):
    s3.make_public()
    (home / "config").write_text(f"[default]\ncredential_process = {command}")
    with pytest.raises(tenon.Error, match=cause) as caught:
        s3.load("x", storage_base_timeout=0.1 if "sleep" in command else 30)
    assert "hunter2" not in str(caught.value) and not isinstance(caught.value, FileNotFoundError)


def test_sso_goes_through_the_aws_command(s3, home, monkeypatch):
    (home / "config").write_text("[profile 'a b']\nsso_session = lab\nsso_account_id = 1\nsso_role_name = r\n")
    (home / "aws").write_text('#!/bin/sh\n[ "$*|$4" = "configure export-credentials --profile a b '
                              '--format process|a b" ]'
                              f" && echo '{printed_by_a_process(s3)}'")
    (home / "aws").chmod(0o755)
    monkeypatch.setenv("PATH", str(home))
    assert s3.load("x", storage_s3_profile="a b") == b"data"


def test_roles_are_assumed_in_a_chain(s3, home, new_proxy, monkeypatch):
    sts = new_proxy(s3.server)
    monkeypatch.setenv("AWS_ENDPOINT_URL_STS", sts.url)
    (home / "config").write_text(
        f"[profile own]\n{GOOD}role_arn = {ROLE}\nsource_profile = own\nexternal_id = a&b\nduration_seconds = 900\n"
        f"[profile first]\nrole_arn = {ROLE}\nsource_profile = own\nrole_session_name = one\n"
        f"[profile second]\nrole_arn = {ROLE}2\nsource_profile = first\n"
        f"[profile loop]\nrole_arn = {ROLE}\nsource_profile = loop\n"
        f"[profile exported]\nrole_arn = {ROLE}\ncredential_source = Environment\n")
    assert s3.load("x", storage_s3_profile="own") == b"data"
    assert dict(parse_qsl(sts.seen[0].body.decode())).items() >= {"ExternalId": "a&b", "DurationSeconds": "900"}.items()
    sts.inject("", sts_answer(session_keys(s3)), skip=1)  # MinIO lets no role assume another.
    assert s3.load("x", storage_s3_profile="second") == b"data"
    assert b"RoleSessionName=one" in sts.seen[1].body and "x-amz-security-token" in sts.seen[2].headers
    for name, cause in ("loop", "its own source_profile"), ("exported", "gives no keys"):
        with pytest.raises(tenon.BadParameterError, match=cause):
            s3.load("x", storage_s3_profile=name)
    for name, value in KEYS.items():
        monkeypatch.setenv(name, value)
    assert s3.load("x", storage_s3_profile="exported") == b"data"


def sts_answer(keys):
    fields = "".join(f"<{name}>{value}</{name}>" for name, value in keys.items()).replace("Token>", "SessionToken>")
    return faults.answer(200, f"<Response><Result><Credentials>{fields}</Credentials></Result></Response>")


def test_a_web_identity(s3, home, new_proxy, monkeypatch):
    sts = new_proxy()
    (home / "token").write_text("header.claims+/.signature\n")
    for name, value in {
        "ENDPOINT_URL_STS": sts.url,
        "WEB_IDENTITY_TOKEN_FILE": home / "token",
        "ROLE_ARN": ROLE,
    }.items():
        monkeypatch.setenv(f"AWS_{name}", str(value))
    sts.inject("", faults.s3_error(400, "IDPCommunicationError"))
    sts.inject("", sts_answer(session_keys(s3)))
    assert s3.load("x") == b"data"
    form = dict(parse_qsl(sts.seen[-1].body.decode()))
    assert (form["Action"], form["WebIdentityToken"]) == ("AssumeRoleWithWebIdentity", "header.claims+/.signature")
    sts.inject("", faults.s3_error(400, "InvalidIdentityToken", "header.claims+/.signature is wrong"))
    with pytest.raises(PermissionError, match=r"STS at .*InvalidIdentityToken: \*\*\* is wrong"):
        s3.load("x")


@pytest.fixture
def agent(s3, home, new_proxy, monkeypatch):
    """A container's. It gives new keys each time, which last for its `seconds`."""
    made = new_proxy()
    made.seconds, made.given = 3600, []

    def give(it):
        made.given.append(session_keys(s3, made.seconds))
        it.answer(200 if it.headers["authorization"] == "proof" else 401, json.dumps(made.given[-1]))

    made.inject("^GET /keys$", give, times=-1)
    (home / "proof").write_text("proof\n")
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"{made.url}/keys")
    monkeypatch.setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", str(home / "proof"))
    return made


def test_one_fetch_serves_all_threads_and_a_forked_child(s3, agent):
    context = s3.context()

    def read():
        assert tenon.open(s3.uri("x"), "rb", context).read() == b"data"

    threads = [threading.Thread(target=read) for _ in range(8)]
    for step in threading.Thread.start, threading.Thread.join:
        list(map(step, threads))
    with in_child(read):
        pass
    assert len(agent.given) == 1


def test_a_containers_proof_is_not_sent_in_the_clear_to_just_anyone(s3, agent, monkeypatch):
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"http://agent.localhost:{agent.server_port}/keys")
    with pytest.raises(tenon.BadParameterError, match="must use https://"):
        s3.load("x")
    assert agent.seen == []


def test_keys_are_renewed_before_they_expire_in_a_transfer_and_in_a_child(s3, agent, intercept):
    agent.seconds = 2
    proxy, context = intercept(s3), s3.context()
    with tenon.open(s3.uri("y"), "wb", context) as file:
        file.write(bytes(6 * MIB))
        proxy.wait_for("partNumber")
        time.sleep(2)
    assert proxy.seen[0].headers["x-amz-security-token"] != proxy.seen[-1].headers["x-amz-security-token"]
    fetched = len(agent.given)
    with in_child(lambda: (time.sleep(2), tenon.open(s3.uri("x"), "rb", context).read())):
        pass
    assert proxy.seen[-1].headers["x-amz-security-token"] in [it["Token"] for it in agent.given[fetched:]]


def test_keys_that_the_service_ends_early_are_replaced(s3, agent, intercept):
    intercept(s3).inject("^PUT", faults.s3_error(400, "ExpiredToken"))
    s3.save("y", b"new", storage_base_retries=0)
    assert len(agent.given) == 2 and s3.everything()["y"] == b"new"


def test_an_instances_role(s3, home, new_proxy, monkeypatch):
    service, keys = new_proxy(), json.dumps(session_keys(s3))

    def with_token(body):
        return lambda it: it.answer(200 if it.headers["x-aws-ec2-metadata-token"] == "session" else 401, body)

    service.inject("^PUT /latest/api/token$", faults.answer(200, "session"), times=-1)
    service.inject("security-credentials/$", with_token("reader\n"))
    service.inject("^GET /latest/meta-data/iam/security-credentials/reader$", with_token(keys))
    service.inject("", faults.answer(404), times=-1)
    monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", service.url)
    monkeypatch.setenv("AWS_METADATA_SERVICE_TIMEOUT", "30")
    with pytest.raises(PermissionError, match="anonymous"):
        s3.load("x")
    assert service.seen == []
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "false")
    assert s3.load("x") == b"data" and "x-aws-ec2-metadata-token-ttl-seconds" in service.seen[0].headers
    with pytest.raises(PermissionError, match="anonymous.*the instance service at .* answered 404"):
        s3.load("x")
    service.rules.clear()
    service.inject("", faults.hang, times=-1)
    monkeypatch.setenv("AWS_METADATA_SERVICE_TIMEOUT", "0.1")
    s3.make_public()
    assert s3.load("x") == b"data"


@pytest.mark.parametrize("no_token", [faults.hang, faults.answer(405)])
def test_an_instance_service_that_gives_no_token_is_asked_without_one(s3, home, new_proxy, monkeypatch, no_token):
    service = new_proxy()
    service.inject("^PUT", no_token, times=-1)
    service.inject("security-credentials/$", faults.answer(200, "reader"), times=-1)
    service.inject("/reader$", faults.answer(200, json.dumps(session_keys(s3))), times=-1)
    monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", service.url)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "false")
    assert s3.load("x") == b"data"
    monkeypatch.setenv("AWS_EC2_METADATA_V1_DISABLED", "true")
    with pytest.raises(PermissionError, match="anonymous"):
        s3.load("x")


def test_profiles_are_chosen_and_read_as_by_botocore(s3, home, monkeypatch):
    stale = GOOD.replace("testkey", "stale")
    (home / "config").write_text(f"[profile a]\n{GOOD}[a]\n{stale}[profile b]\n{stale}[c]\n{GOOD}")
    monkeypatch.setenv("AWS_PROFILE", "b")
    monkeypatch.setenv("AWS_DEFAULT_PROFILE", "a")
    assert pytest.importorskip("botocore.session").Session().get_credentials().access_key == "testkey"
    assert s3.load("x") == b"data"
    with pytest.raises(tenon.BadParameterError, match=r"must be \[profile c\] in the config file"):
        s3.load("x", storage_s3_profile="c")


def test_fips_and_s3_express_are_refused_by_name(s3, intercept, monkeypatch):
    proxy = intercept(s3)
    with pytest.raises(tenon.UnsupportedError, match="S3 Express"):
        tenon.open("s3://fast--usw2-az1--x-s3/x", context=s3.context())
    monkeypatch.setenv("AWS_USE_FIPS_ENDPOINT", "true")
    with pytest.raises(tenon.BadParameterError, match="AWS_USE_FIPS_ENDPOINT.*s3-fips"):
        s3.load("x")
    assert proxy.seen == []
