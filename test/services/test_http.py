import base64
import functools
import http.server as stock
import io
import subprocess
import sys
import threading

import numpy as np
import proxy as faults
import pytest
from built import require_component
from imitations import Web

import tenon
from tenon import storage

QUICK = {"storage_base_retry_delay": 0}


def read(url, **parameters):
    return tenon.open(url, "rb", tenon.Context({**QUICK, **parameters})).read()


def test_pythons_own_server_which_has_no_ranges(file, new_proxy):
    np.save(buffer := io.BytesIO(), np.arange(500_000))
    file.put("a b/ж.npy", buffer.getvalue())
    handler = functools.partial(stock.SimpleHTTPRequestHandler, directory=file.root)
    with stock.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        proxy = new_proxy(f"http://127.0.0.1:{server.server_port}")
        proxy.inject("", faults.cut_the_answer, skip=1)
        for name in ("a b/ж.npy", "a%20b/%D0%B6.npy"):
            assert tenon.Table(f"{proxy.url}/{name}", tenon.Context(QUICK))[[499_999, 3]].tolist() == [499_999, 3]
        server.shutdown()


def test_an_answer_of_unknown_length(new_proxy):
    server = new_proxy()
    chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n"
    server.inject("", lambda it: it.wfile.write(chunked), times=-1)
    assert read(server.url) == b"abc" and storage.stat(server.url).size == 3


def test_a_wrong_range_is_not_taken(http, intercept):
    http.put("x", bytes(range(100)))
    intercept(http).inject("", lambda it: (it.headers.replace_header("range", "bytes=1-10"), it.relay()), skip=1)
    with pytest.raises(tenon.IoError, match="another range"):
        tenon.open(http.uri("x"), "rb", http.context()).read_ranges([(0, 10)])


def test_a_login_follows_a_redirect_only_to_its_own_origin(http, intercept, new_proxy):
    http.put("x", b"data")
    stranger, home = intercept(http), new_proxy()
    home.inject("/first", faults.answer(302, location=f"{home.url}/a/second"), times=-1)
    home.inject("/second", faults.answer(301, location="../third"), times=-1)
    home.inject("/third", faults.answer(307, location=http.uri("x")), times=-1)
    assert read(f"http://me:p%40ss@{home.address}/first") == b"data"
    assert {it.headers["authorization"] for it in home.requests()} == {"Basic " + base64.b64encode(b"me:p@ss").decode()}
    assert {it.headers["authorization"] for it in stranger.requests()} == {None}


def test_redirects_that_are_refused(new_proxy, certificate, tmp_path):
    plain, secure = new_proxy(), new_proxy("", certificate.server)
    for path, location, cause in [("/down", plain.url, "leave TLS"), ("/loop", "/loop", "still redirecting"),
                                  ("/file", certificate.path.as_uri(), "not an HTTP URL")]:
        secure.inject(path, faults.answer(302, location=location), times=-1)
        with pytest.raises(tenon.IoError, match=cause):
            read(secure.url + path, storage_base_ca_file=certificate.path)
    assert plain.requests() == []


def test_a_signed_url_works_and_its_signature_is_never_shown(s3, tool):
    np.save(buffer := io.BytesIO(), np.arange(5))
    s3.put("t.npy", buffer.getvalue())
    url = s3.client.generate_presigned_url("get_object", {"Bucket": s3.bucket, "Key": "top/t.npy"})
    table = tenon.Table(url)
    shown = [repr(table), str(pytest.raises(IndexError, table.gather, [9]).value), tool("stat", url).decode(),
             tool("cat", url.replace("t.npy", "u.npy"), status=1), tool("ls", url).decode(), tool("rm", url, status=1)]
    assert table[4] == 4 and "signature we calculated does not match" in shown[3]
    assert all("npy?***" in text and "Signature=" not in text for text in shown)


@pytest.mark.parametrize("url, cause", [("http://127.0.0.1:1/a#b", "%23"), ("http:///x", "HOST"), ("http:/x", "HOST")])
def test_unusable_urls(new_proxy, url, cause):
    with pytest.raises(tenon.InvalidArgumentError, match=cause):
        read(url)


@pytest.mark.parametrize("status", [201, 202, 204])
def test_a_success_that_is_not_the_object(new_proxy, status):
    proxy = new_proxy()
    proxy.inject("", faults.answer(status, "" if status == 204 else "<html>wait</html>"), times=-1)
    with pytest.raises(tenon.IoError, match=f"answered {status}"):
        read(f"{proxy.url}/x")


def test_a_server_that_refuses_every_range(new_proxy):
    proxy = new_proxy()
    proxy.inject("", lambda it: it.answer(416) if "range" in it.headers else it.answer(200, "whole"), times=-1)
    assert read(f"{proxy.url}/x") == b"whole"


@pytest.mark.parametrize("start", ["http:/", "http:///", " http://"])
def test_a_mistyped_url_shows_no_password(start):
    require_component("http")
    with pytest.raises(tenon.InvalidArgumentError) as caught:
        read(f"{start}me:SECRET@127.0.0.1:1/x")
    assert "SECRET" not in str(caught.value)


def test_a_worker_that_is_forked_during_a_tls_handshake_works(http, intercept, certificate):
    http.put("t", bytes(range(256)) * 4096)
    intercept(http, certificate.server)
    script = f"""
import os, random, signal, time, tenon
for _ in range(30):
    context = tenon.Context({{"storage_base_ca_file": {str(certificate.path)!r}}})
    table = tenon.Table({http.uri("t")!r}, context, dtype="u1")
    request, workers = table.gather_async(range(0, len(table), 200_000)), []
    for _ in range(4):
        time.sleep(random.random() * 0.002)
        if (worker := os.fork()) == 0:
            signal.alarm(60)
            os._exit(int(table[7] != 7))
        workers.append(worker)
    assert request.result().tolist() == [0, 64, 128, 192, 0, 64] and not any(os.waitpid(it, 0)[1] for it in workers)
"""
    subprocess.run([sys.executable, "-Bc", script], check=True)


def test_idle_connections_that_were_dropped_cost_one_retry_in_all(new_proxy):
    web = Web(new_proxy())
    uri, web.delay = web.put("t", bytes(40 << 20)), 0.2
    table = tenon.Table(uri, tenon.Context({**QUICK, "storage_base_retries": 1}), dtype="u1")
    table[np.arange(8) << 22]
    idle = {it.client_address for it in web.server.seen}
    web.server.rules[0]["action"] = lambda it: faults.reset(it) if it.client_address in idle else web.serve(it)
    assert len(idle) > 3 and table[1 << 21] == 0
