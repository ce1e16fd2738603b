import base64
import contextlib
import http.client
import json
import os
import pwd
import re
import shutil
import subprocess
import time
from urllib.parse import parse_qs, urlsplit

import proxy as faults
import pytest
from children import in_child
from conftest import free_ports, running

import tenon
from tenon import storage

SUPERUSER = pwd.getpwuid(os.getuid()).pw_name


def configuration(properties, more=""):
    body = "".join(
        f"<property>\n<name> {name} </name>\n<value>{value}</value></property>" for name, value in properties.items()
    )
    return f'<?xml version="1.0"?>\n<!-- a site -->\n<configuration>{more}{body}</configuration>'


@pytest.fixture
def conf(hdfs, tmp_path, monkeypatch):
    """Sets Hadoop's configuration, and returns a function that reads the file x at an authority."""
    hdfs.put("x", b"data")
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))

    def write(core, site, more=""):
        (tmp_path / "core-site.xml").write_text(configuration(core))
        (tmp_path / "hdfs-site.xml").write_text("\ufeff" + configuration(site, more), newline="\r\n")
        return lambda start, **more: tenon.open(f"{start}{hdfs.path}/x", "rb", hdfs.context(**more)).read()

    return write


def test_an_rpc_address_leads_to_the_http_one(hdfs, conf):
    read = conf({"fs.defaultFS": f"hdfs://{hdfs.rpc}/", "port": urlsplit(hdfs.server).port},
                {"dfs.namenode.http-address": "${env.UNSET:-0.0.0.0}:${port}"})
    assert read(f"hdfs://{hdfs.rpc}") == read("hdfs://") == read("hdfs://127.0.0.1") == read("hdfs:") == b"data"
    with pytest.raises(tenon.InvalidArgumentError, match=r"(?s)does not name '127.0.0.1:1'.*webhdfs://HOST:9870"):
        read("hdfs://127.0.0.1:1")


def test_includes_final_values_and_https(hdfs, conf, tmp_path, intercept, certificate):
    address = intercept(hdfs, certificate.server).address
    (tmp_path / "more.xml").write_text(
        f"<configuration><property><name>dfs.namenode.https-address.ns</name><value>{address}</value>"
        "<final>true</final></property></configuration>")
    read = conf(
        {},
        {"dfs.nameservices": "ns", "dfs.http.policy": "HTTPS_ONLY", "dfs.namenode.https-address.ns": "127.0.0.1:1"},
        '<xi:include href="more.xml"/><xi:include href="none.xml"><xi:fallback/></xi:include>',
    )
    assert read("hdfs://ns", storage_base_ca_file=certificate.path) == b"data"


@pytest.mark.parametrize("text, cause", [
    ("<configuration>\n<property></configuration>", "hdfs-site.xml:2: it is not XML"),
    (configuration({}, '<xi:include href="hdfs-site.xml"/>'), "circle"),
    (configuration({}, '<xi:include href="none.xml"/>'), "none.xml: No such file"),
    (configuration({"fs.defaultFS": "${fs.defaultFS}"}), "never stops"),
    (configuration({"fs.defaultFS": "${host}"}), "not set"),
], ids=["broken", "circle", "missing", "recursive", "unset"])
def test_a_bad_configuration_is_named(conf, tmp_path, text, cause):
    read = conf({}, {})
    (tmp_path / "hdfs-site.xml").write_text(text)
    with pytest.raises(tenon.BadParameterError, match=cause):
        read("hdfs://")


def test_fail_over(hdfs, conf, new_proxy):
    first, second = new_proxy(hdfs.server), new_proxy(hdfs.server)
    nodes = {"dead": "127.0.0.1:1", "a": first.address, "b": second.address}
    read = conf(
        {"fs.defaultFS": "hdfs://prod"},
        {
            "dfs.nameservices": "prod",
            "dfs.ha.namenodes.prod": "dead, a,\nb",
            **{f"dfs.namenode.http-address.prod.{it}": nodes[it] for it in nodes},
        },
    )
    first.inject("", faults.hdfs_error("StandbyException"), times=-1)
    for start in ("hdfs://prod", "hdfs://", "webhdfs://prod", f"webhdfs://{','.join(nodes.values())}"):
        assert read(start, storage_base_retries=0) == b"data"
    assert len(first.requests()) == 2 * 4  # Whether it is active, and then the call.
    with tenon.open(f"hdfs://prod{hdfs.path}/y", "wb", hdfs.context()) as file:
        file.write(bytes(11 << 20))
        first.rules.clear()
        second.inject("^[^D]", faults.hdfs_error("StandbyException"), times=-1)
    assert hdfs.everything()["y"] == bytes(11 << 20)
    first.inject("", faults.hdfs_error("StandbyException"), times=-1)
    with pytest.raises(tenon.IoError, match="Standby") as caught:
        read("hdfs://prod")
    assert all(f"the NameNode at {address}" in str(caught.value) for address in nodes.values())
    with pytest.raises(tenon.InvalidArgumentError, match="did you mean prod"):
        read("hdfs://prd")


def test_a_name_node_that_is_not_ready_is_asked_again(hdfs, intercept, new_proxy):
    other = new_proxy()
    intercept(hdfs).inject("", faults.hdfs_error("RetriableException"), times=2)
    storage.stat(f"webhdfs://{hdfs.proxy.address},{other.address}/", hdfs.context())
    assert hdfs.proxy.spent() and other.requests() == []


def test_a_name_node_that_stays_unready_is_passed_over(hdfs, intercept, new_proxy):
    starting = new_proxy()
    intercept(hdfs).inject("/isActive", faults.reset, times=-1)
    starting.inject("", faults.hdfs_error("RetriableException"), times=-1)
    uri = hdfs.uri("x").replace("://", f"://{starting.address},")
    with tenon.open(uri, "wb", hdfs.context()) as file:
        file.write(b"data")
    assert hdfs.everything() == {"x": b"data"} and len(starting.requests("/webhdfs")) == 3


@pytest.mark.parametrize(
    "umask, file, directory",
    [
        (None, "-rw-r--r--", "drwxr-xr-x"),
        ("077", "-rw-------", "drwx------"),
        ("u=rwx,g=rwx,o=", "-rw-rw----", "drwxrwx---"),
    ],
)
def test_the_sites_umask(hdfs, conf, umask, file, directory):
    conf({"fs.permissions.umask-mode": umask} if umask else {}, {})
    storage.make_directory(hdfs.uri("a"), hdfs.context())
    hdfs.save("b", b"data")
    assert [line.split()[0] for line in hdfs.native("ls", "-l", hdfs.path).decode().splitlines()[:2]] == [
        directory,
        file,
    ]


@pytest.mark.parametrize("include", [
    '<xi:include href="{top}/more/a b.xml"/>', '<xi:include href="file://{top}/more/a%20b.xml"/>',
    '<include xmlns="http://www.w3.org/2001/XInclude" href="file:{top}/more/a b.xml"/>',
    '<xi:include href="more/next.xml"/>', '<configuration><x:include href="more/a b.xml"/></configuration>',
    '<xi:include href="none.xml">\n<!-- else -->\n'
    '<xi:fallback><xi:include href="more/a b.xml"/></xi:fallback></xi:include>',
    '<property><name>dfs.namenode.http-address.ns</name><value><xi:include href="more/address" parse="text"/></value>'
    "</property>",
])
def test_every_form_of_include(hdfs, conf, tmp_path, include):
    address = urlsplit(hdfs.server).netloc
    (tmp_path / "more").mkdir()
    (tmp_path / "more/a b.xml").write_text(configuration({"dfs.namenode.http-address.ns": address}))
    (tmp_path / "more/next.xml").write_text('<xi:include href="more/a b.xml"/>')
    (tmp_path / "more/address").write_text(address + "\n")
    assert conf({}, {}, include.format(top=tmp_path))("hdfs://ns") == b"data"


def test_a_missing_parent_is_private_too_and_so_is_all_under_an_unknown_umask(hdfs, conf, tmp_path):
    (tmp_path / "core-site.xml").write_text("<broken")
    messages = []
    hdfs.save("a/b", b"data", sink=messages.append)
    assert hdfs.native("ls", "-l", hdfs.path).startswith(b"drwx------") and "umask is unknown" in messages[0].text


def as_a_gateway(redirects):
    """HttpFS sends an upload back to itself, and others take it at once. Neither knows `renameoptions`."""

    def serve(it):
        if redirects and "data=true" not in it.path and re.search("op=(CREATE|APPEND)", it.path):
            return it.answer(307, "", {"location": f"{it.server.url}{it.path}&data=true"})
        assert not it.body or it.headers["content-type"] == "application/octet-stream"
        url = f"http://{it.server.upstream}{re.sub('renameoptions=[A-Z]*', '', it.path)}"
        while True:
            with contextlib.closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)) as upstream:
                upstream.request(it.command, url[url.index("/webhdfs") :], it.body)
                response = upstream.getresponse()
                if not (url := response.status == 307 and response.getheader("location")):
                    return it.answer(500 if response.status == 403 else response.status, response.read())

    return serve


@pytest.mark.parametrize("redirects", [True, False], ids=["HttpFS", "direct"])
def test_a_gateway(hdfs, intercept, redirects):
    intercept(hdfs).inject("", as_a_gateway(redirects), times=-1)
    for data in b"", b"old", bytes(range(256)) * 500:
        hdfs.save("d/donn\u00e9es", data, storage_hdfs_part_size="64k")
        assert hdfs.load("d/donn\u00e9es") == data
    hdfs.put("x", b"other")
    with pytest.raises(FileExistsError):
        storage.rename(hdfs.uri("x"), hdfs.uri("d/donn\u00e9es"), hdfs.context(), replace=False)
    with pytest.raises(OSError, match="it is a directory"):
        storage.rename(hdfs.uri("x"), hdfs.uri("d"), hdfs.context())
    with pytest.raises(PermissionError) as caught:
        hdfs.save("y", b"1", storage_hdfs_user="guest")
    assert "tried" not in str(caught.value) and hdfs.everything() == {"d/donn\u00e9es": data, "x": b"other"}


def test_a_gateway_with_a_path_and_a_password(hdfs, intercept, tmp_path, monkeypatch):
    def guard(it):
        if it.headers["authorization"] != "Basic " + base64.b64encode(b"ann:long word").decode():
            return it.answer(401, "", {"www-authenticate": 'BASIC realm="application"'})
        assert it.path.startswith("/gateway/lab/webhdfs/v1/") and "user.name" not in it.path
        it.path = f"{it.path.removeprefix('/gateway/lab')}&user.name={SUPERUSER}"
        return as_a_gateway(False)(it)

    intercept(hdfs).inject("", guard, times=-1)
    top, context = f"webhdfs://{hdfs.proxy.address}/gateway/lab/webhdfs/v1{hdfs.path}", hdfs.context()
    monkeypatch.setenv("NETRC", str(netrc := tmp_path / "netrc"))
    for text, cause in ("", "has none for it"), ("machine 127.0.0.1 login ann password other", "refuses the password"):
        netrc.write_text(text)
        with pytest.raises(PermissionError, match=cause):
            storage.stat(top, context)
    netrc.write_text('machine 127.0.0.1 login ann password "long word"')
    for number in range(2):
        with tenon.open(f"{top}/d/p{number}", "wb", context) as file:
            file.write(bytes([number]) * 5)
    assert tenon.Table(f"{top}/d/p*", context, dtype="u1")[[9, 0]].tolist() == [1, 0]
    assert hdfs.everything() == {"d/p0": bytes(5), "d/p1": b"\1" * 5}


def test_a_file_that_a_gateway_could_not_replace_comes_back(hdfs, intercept):
    hdfs.put("x", b"old")
    intercept(hdfs).inject("op=RENAME", as_a_gateway(False), times=2)
    hdfs.proxy.inject("op=RENAME", faults.hdfs_error("AccessControlException"))
    with pytest.raises(PermissionError):
        hdfs.save("x", b"new")
    assert hdfs.everything() == {"x": b"old"}


def test_the_user_name_and_the_replaced_files_mode(hdfs, monkeypatch):
    with pytest.raises(PermissionError, match="the DataNode at .*AccessControlException.*user=guest"):
        hdfs.save("x", b"x", storage_hdfs_user="guest")
    hdfs.native("chmod", "777", hdfs.path)
    hdfs.put("x", b"old")
    hdfs.native("chmod", "640", f"{hdfs.path}/x")
    monkeypatch.setenv("HADOOP_USER_NAME", "visitor")
    hdfs.save("x", b"new")
    assert hdfs.native("ls", "-l", hdfs.path).split()[:2] == [b"-rw-r-----", b"visitor"]


def test_a_name_with_an_escape_in_it_is_not_taken_for_another(hdfs, tool):
    name = "ts=00%3A00/a%20b"
    hdfs.put(name.replace("%", "%25"), b"wanted")  # That client decodes its arguments.
    hdfs.put("ts=00%253A00/a b", b"another")
    assert hdfs.load(name) == b"wanted" and name.encode() in tool("ls", "-r", hdfs.uri())
    hdfs.save(name, bytes(6 << 20))
    assert hdfs.everything() == {name: bytes(6 << 20), "ts=00%3A00/a b": b"another"}


def test_such_a_name_is_refused_where_a_gateway_hides_how_it_is_decoded(hdfs, intercept):
    hdfs.put("a%2520b", b"wanted")
    hdfs.put("a b", b"another")
    intercept(hdfs).inject("^DN .*absent", faults.answer(404))
    with pytest.raises(tenon.InvalidArgumentError, match="another file"):
        hdfs.load("a%20b")


def test_a_decomposed_name_is_not_taken_for_its_composed_twin(hdfs):
    hdfs.put("e\u0301", b"wanted")
    hdfs.put("\u00e9", b"another")
    assert hdfs.load("e\u0301") == b"wanted"


def test_batches_of_a_newer_name_node(hdfs, intercept):
    def in_batches(it):
        after = parse_qs(urlsplit(it.path).query).get("startAfter", [""])[0]
        it.path = it.path.replace("LISTSTATUS_BATCH", "LISTSTATUS")
        rest = [
            file for file in json.loads(it.forward()[1])["FileStatuses"]["FileStatus"] if file["pathSuffix"] > after
        ]
        it.answer(200, json.dumps({"DirectoryListing": {"partialListing": {"FileStatuses": {"FileStatus": rest[:2]}},
                                                        "remainingEntries": len(rest[2:])}}))

    names = ["a", "b&c", "d", "e f", "g"]
    hdfs.native("mkdir", *(f"{hdfs.path}/{name}" for name in names))
    intercept(hdfs).inject("BATCH", in_batches, times=3)
    assert [it.name for it in storage.list(hdfs.uri(), hdfs.context())] == names and hdfs.proxy.spent()


def test_a_committed_file_is_not_looked_for_under_its_old_name(hdfs, intercept):
    intercept(hdfs)
    hdfs.save("x", b"data")
    assert "op=RENAME" in hdfs.proxy.seen[-1].path


def test_bytes_that_the_data_node_dropped_are_noticed(hdfs, intercept):
    intercept(hdfs).inject("^DN POST", faults.answer(200))
    with pytest.raises(tenon.IoError, match="HDFS has 5242880 bytes"):
        hdfs.save("x", bytes(6 << 20))
    assert hdfs.everything() == {}


def test_a_move_onto_itself_by_another_address_loses_nothing(hdfs, tool):
    hdfs.put("x", b"data")
    assert "the same object" in tool("mv", hdfs.uri("x"), hdfs.uri("x").replace("127.0.0.1", "localhost"), status=1)
    assert hdfs.everything() == {"x": b"data"}


def relay_as_superuser(it):
    it.path = it.path.replace("delegation=", "spent=") + f"&user.name={SUPERUSER}"
    it.relay()


def test_a_delegation_token_is_sent_renewed_and_never_shown(hdfs, intercept, tmp_path):
    valid = ["first-token_1"]

    def check(it):
        query = parse_qs(urlsplit(it.path).query)
        assert "user.name" not in query
        relay_as_superuser(it) if query["delegation"] == valid else faults.hdfs_error("InvalidToken", it.path)(it)

    intercept(hdfs).inject("^(?!DN)", check, times=-1)
    hdfs.save("x", b"data", storage_hdfs_token=valid[0])
    assert "first" not in repr(hdfs.context(storage_hdfs_token=valid[0]).setting("storage_hdfs_token"))
    (tmp_path / "token").write_text(valid[0] + "\r\n")
    file = tenon.open(hdfs.uri("x"), "rb", hdfs.context(storage_hdfs_token_file=tmp_path / "token"))
    valid[0] = "second"
    with pytest.raises(PermissionError, match=r"InvalidToken.*delegation=\*\*\*"):
        file.read()
    (tmp_path / "token").write_text("second")
    assert file.read() == b"data"


@pytest.fixture
def kerberos(tmp_path, monkeypatch):
    """A real KDC on loopback, and a function that logs in."""
    monkeypatch.setenv("PATH", os.environ["PATH"] + ":/usr/sbin")
    if not all(map(shutil.which, ("krb5kdc", "kinit", "kadmin.local"))):
        pytest.skip("krb5-kdc, krb5-admin-server or krb5-user is not installed")
    address = f"127.0.0.1:{free_ports(1)[0]}"
    (tmp_path / "krb5.conf").write_text(
        "[libdefaults]\ndefault_realm = TEST\ndns_lookup_kdc = false\ndns_lookup_realm = false\nrdns = false\n"
        f"dns_canonicalize_hostname = false\nqualify_shortname = \"\"\n[realms]\nTEST = {{\nkdc = {address}\n"
        f"kdc_listen = {address}\nkdc_tcp_listen = {address}\ndatabase_name = {tmp_path}/db\n"
        f"key_stash_file = {tmp_path}/stash\n}}\n[logging]\ndefault = FILE:{tmp_path}/log\n")
    for name, file in {"KRB5_CONFIG": "krb5.conf", "KRB5_KDC_PROFILE": "krb5.conf", "KRB5CCNAME": "tickets",
                       "KRB5_KTNAME": "keytab", "KRB5RCACHEDIR": "."}.items():
        monkeypatch.setenv(name, str(tmp_path / file))
    subprocess.run(["kdb5_util", "create", "-s", "-P", "master"], check=True, capture_output=True)
    commands = "addprinc -pw word user\n" + "".join(
        f"addprinc -randkey {it}\nktadd -k {tmp_path}/keytab {it}\n"
        for it in ("HTTP/127.0.0.1", f"{SUPERUSER}/localhost")
    )
    subprocess.run(["kadmin.local"], input=commands.encode(), check=True, capture_output=True)

    def log_in():
        for _ in range(100):
            if subprocess.run(["kinit", "user"], input=b"word\n", capture_output=True).returncode == 0:
                return
            time.sleep(0.1)
        pytest.fail("the KDC did not start")

    with subprocess.Popen(["krb5kdc", "-n"], stderr=subprocess.DEVNULL) as kdc:
        yield log_in
        kdc.terminate()


def test_a_kerberised_cluster_gives_one_token_for_all_reads(hadoop, kerberos, new_proxy):
    kerberos()
    ports = dict(zip(("HDFS_HTTP_PORT", "HDFS_RPC_PORT"), free_ports(2)))
    tickets = {name: value for name, value in os.environ.items() if name.startswith("KRB5")}
    with running("hdfs-server", HDFS_KEYTAB=tickets["KRB5_KTNAME"], HDFS_PROPS="dfs.permissions.enabled=false", **ports,
                 **tickets) as url:
        proxy, context = new_proxy(url), tenon.Context({"storage_base_merge_gap": 0})
        uri = f"webhdfs://{proxy.address}/x"
        with tenon.open(uri, "wb", context) as file:
            file.write(bytes(range(256)) * 400)

        def read():
            assert tenon.open(uri, "rb", context).read_ranges([(it * 10240, 2) for it in range(10)]) == [b"\0\1"] * 10

        read()
        with in_child(read):
            pass
        assert [it.path for it in proxy.seen if "authorization" in it.headers] == ["/webhdfs/v1/?op=GETDELEGATIONTOKEN"]
        token = parse_qs(urlsplit(proxy.requests("^GET")[-1].path).query)["delegation"][0]
        subprocess.run(["curl", "-qsSf", "--noproxy", "*", "--negotiate", "-u:", "-XPUT",
                        f"{url}/?op=CANCELDELEGATIONTOKEN&token={token}"], check=True)
        read()
        assert sum("authorization" in it.headers for it in proxy.seen) == 2


def test_spnego_for_each_request_where_there_are_no_tokens(hdfs, intercept, kerberos):
    gssapi = pytest.importorskip("gssapi")
    users = set()

    def check(it):
        if "authorization" not in it.headers:
            return it.answer(401, headers={"www-authenticate": "Negotiate"})
        acceptor = gssapi.SecurityContext(usage="accept")
        acceptor.step(base64.b64decode(it.headers["authorization"].removeprefix("Negotiate ")))
        users.add((str(acceptor.initiator_name), "user.name" in it.path))
        it.answer(200, '{"Token": null}') if "GETDELEGATIONTOKEN" in it.path else relay_as_superuser(it)

    intercept(hdfs).inject("^(?!DN)", check, times=-1)
    with pytest.raises(PermissionError, match="Kerberos.*kinit"):
        hdfs.save("x", b"data")
    kerberos()
    hdfs.save("x", b"data")
    assert hdfs.load("x") == b"data" and users == {("user@TEST", False)}
    assert ["authorization" in it.headers for it in hdfs.proxy.requests("^DN")] == [False, False]


def test_one_file_under_two_addresses_is_not_harmed(hdfs, tool, intercept):
    hdfs.put("d/raw", bytes(16))
    hdfs.native("mkdir", f"{hdfs.path}/d/empty")
    direct = hdfs.uri("d")
    intercept(hdfs)
    other = hdfs.uri("d")
    gather = "gather", f"{direct}/raw", "--dtype", "i8", "--ids", "-", "-o", f"{other}/raw"
    assert "is the input" in tool(*gather, data=b"0", status=1)
    assert "into itself" in tool("cp", "-r", direct, f"{other}/in", status=1)
    assert "into itself" in tool("mv", f"{direct}/empty", f"{other}/", status=1)
    assert tool("ls", direct) == b"empty/\nraw\n" and hdfs.everything() == {"d/raw": bytes(16)}


def test_a_dead_data_node_is_left_out(hdfs, intercept):
    hdfs.put("x", b"data")
    proxy = intercept(hdfs)

    def name_node(it):
        if "excludedatanodes=127.0.0.1&" in it.path:
            it.path = it.path.replace("excludedatanodes=127.0.0.1&", "")
            return it.relay()
        return it.answer(307, "", {"location": "http://localhost:1" + it.path})

    proxy.inject("^GET .*op=OPEN", name_node, times=-1)
    assert hdfs.load("x", storage_base_retries=0) == b"data"


def test_the_name_node_understands_the_exclusion_and_the_only_copy_is_tried_again(hdfs, intercept):
    hdfs.put("x", b"data")
    statuses = []
    intercept(hdfs).inject("^DN", faults.reset)
    hdfs.proxy.inject("excludedatanodes", lambda it: (statuses.append(it.forward()[0]), it.relay()))
    assert hdfs.load("x") == b"data" and statuses == [403]


def test_a_fail_over_gets_more_retries(hdfs, intercept):
    hdfs.put("x", b"data")
    intercept(hdfs).inject("", faults.hdfs_error("StandbyException"), times=7)
    assert hdfs.load("x", storage_base_retries=2) == b"data"


def test_an_erasure_coded_directory_names_the_remedy(hdfs, intercept):
    def with_erasure_coding(it):
        status, body, headers = it.forward()
        it.answer(status, body.replace(b'"length"', b'"ecBit":true,"length"'), headers)

    intercept(hdfs).inject("op=GETFILESTATUS", with_erasure_coding, times=-1)
    with pytest.raises(tenon.UnsupportedError, match="storage_hdfs_part_size"):
        hdfs.save("x", bytes(6_000_000))
    hdfs.save("x", bytes(6_000_000), storage_hdfs_part_size="1g")
    assert hdfs.everything() == {"x": bytes(6_000_000)}


def test_an_observer_is_passed_over(hdfs, new_proxy):
    hdfs.put("x", b"data")
    observer, active = new_proxy(hdfs.server), new_proxy(hdfs.server)
    observer.inject("/isActive", faults.answer(405, "I am not Active!"), times=-1)
    observer.inject("", faults.hdfs_error("FileNotFoundException"), times=-1)
    active.inject("/isActive", faults.answer(200, "I am Active!"), times=-1)
    with tenon.open(f"webhdfs://{observer.address},{active.address}{hdfs.path}/x", "rb", hdfs.context()) as file:
        assert file.read() == b"data"
    assert observer.requests("/webhdfs") == []


def test_a_private_file_stays_private_there(hdfs, intercept, tool, tmp_path):
    (tmp_path / "key").write_bytes(b"secret")
    (tmp_path / "key").chmod(0o600)
    intercept(hdfs).inject("^PUT .*op=CREATE.*permission=600", faults.Exchange.relay)
    tool("cp", "key", hdfs.uri("key"), on=[hdfs])
    assert hdfs.proxy.spent() and hdfs.native("ls", "-l", hdfs.path).startswith(b"-rw------- ")
