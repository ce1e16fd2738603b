"""Services on loopback that answer from a dict: a web server, the Hugging Face Hub and Google Cloud Storage."""

import base64
import hashlib
import io
import json
import re
import time
from urllib.parse import parse_qsl, quote, unquote, urlsplit

import numpy as np

PAGE = 2


def saved(rows):
    np.save(buffer := io.BytesIO(), rows)
    return buffer.getvalue()


def send(it, data, **headers):
    """Returns how many of its bytes were asked for."""
    if not (found := re.fullmatch(r"bytes=(\d+)-(\d*)", it.headers.get("range", ""))):
        it.answer(200, data, {**headers, "content-length": len(data)})
        return len(data)
    first, end = int(found[1]), min(int(found[2] or len(data)) + 1, len(data))
    if first >= len(data):
        it.answer(416)
        return 0
    it.answer(206, data[first:end], {**headers, "content-range": f"bytes {first}-{end - 1}/{len(data)}"})
    return end - first


def send_json(it, value, status=200, **headers):
    it.answer(status, json.dumps(value), {**headers, "content-type": "application/json"})


def children(names, prefix):
    """The names in a directory. Those of directories end in a slash."""
    return sorted({prefix + re.match("[^/]*/?", name[len(prefix):])[0] for name in names if name.startswith(prefix)})


class Imitation:
    def __init__(self, server):
        self.server, self.url = server, server.url
        server.inject("", self.serve, times=-1)

    def serve(self, it):
        url = urlsplit(it.path)
        self.answer(it, url.path, dict(parse_qsl(url.query)))


class Web(Imitation):
    """`sent` has the size of each answer."""

    def __init__(self, server):
        super().__init__(server)
        self.files, self.sent, self.delay = {}, [], 0

    def put(self, name, data):
        data = saved(data) if isinstance(data, np.ndarray) else data
        self.files[f"/{name}"] = data, f'"{hashlib.md5(data).hexdigest()}"'
        return f"{self.url}/{name}"

    def answer(self, it, path, _):
        time.sleep(self.delay)
        data, etag = self.files[path]
        first, last = map(int, it.headers["range"][6:].split("-"))
        self.sent.append(last - first + 1)
        send(it, data, etag=etag)

    def taken(self):
        sent, self.sent = self.sent, []
        return sent


class Hub(Imitation):
    """One repository. Its large files lie on `storage`, which must not get the token."""

    def __init__(self, server, storage, repository="datasets/lab/cats"):
        super().__init__(server)
        self.storage, self.repository, self.commits, self.refs, self.token = storage, repository, {}, {}, None
        self.api = f"/api/{repository if repository.count('/') == 2 else 'models/' + repository}"
        self.after_listing = lambda: None
        storage.inject("", self.serve_large_file, times=-1)

    def commit(self, files, ref="main"):
        self.refs[ref] = name = hashlib.sha1(str(len(self.commits)).encode()).hexdigest()
        self.commits[name] = files
        return name

    def serve_large_file(self, it):
        assert "authorization" not in it.headers
        data = next(data for files in self.commits.values() for data in files.values()
                    if hashlib.sha256(data).hexdigest() == it.path[1:65])
        send(it, data, etag=f'"{it.path[1:65]}"')

    def answer(self, it, path, query):
        def refuse(status, code, message):
            send_json(it, {"error": message}, status, **{"x-error-code": code, "x-error-message": message})

        found = re.fullmatch(f"(?:{self.api}|/{self.repository})(?:/(revision|tree|resolve)/([^/]+)/?(.*))?", path)
        if not found or (self.token and it.headers["authorization"] != f"Bearer {self.token}"):
            return refuse(401, "RepoNotFound", "Invalid username or password.")
        kind, revision, name = found[1], unquote(found[2] or "main"), unquote(found[3] or "")
        if (commit := self.refs.get(revision, revision)) not in self.commits:
            return refuse(404, "RevisionNotFound", "Revision Not Found")
        files = self.commits[commit]
        if kind == "tree" and (names := children(files, name and f"{name}/")):
            return self.list(it, path, files, names, int(query.get("cursor", 0)))
        if kind == "resolve" and name in files:
            return self.resolve(it, files[name], commit)
        if kind in ("tree", "resolve"):
            return refuse(404, "EntryNotFound", "Entry not found")
        return send_json(it, {"id": "/".join(self.repository.split("/")[-2:]), "sha": commit})

    def list(self, it, path, files, names, first):
        link = {"link": f'<{self.url}{path}?cursor={first + PAGE}>; rel="next"'} if first + PAGE < len(names) else {}
        page = [{"type": "file" if name in files else "directory", "path": name.rstrip("/"), "oid": "0" * 40,
                 "size": len(files.get(name, ""))} for name in names[first : first + PAGE]]
        self.after_listing()
        send_json(it, page, **link)

    def resolve(self, it, data, commit):
        if len(data) < 100:
            send(it, data, etag=f'"{hashlib.sha1(data).hexdigest()}"', **{"x-repo-commit": commit})
            return
        digest = hashlib.sha256(data).hexdigest()
        it.answer(302, "", {"location": f"{self.storage.url}/{digest}?Signature=s", "x-repo-commit": commit,
                            "x-linked-etag": f'"{digest}"', "x-linked-size": len(data)})


class Google(Imitation):
    """The bucket "lab", with a login service. `logins` has the forms that it was sent."""

    def __init__(self, server):
        super().__init__(server)
        self.objects, self.generation, self.logins, self.token = {}, 1_700_000_000_000_000, [], None

    def put(self, name, data, **facts):
        self.generation += 1
        self.objects[name] = data, {
            "name": name, "bucket": "lab", "size": str(len(data)), "generation": str(self.generation), "etag": "CAE=",
            "updated": "2024-01-01T00:00:00.123Z", **facts}

    def answer(self, it, path, query):
        def refuse(status, message):
            send_json(it, {"error": {"code": status, "message": message}}, status)

        if path.endswith("/token"):
            self.logins.append(dict(parse_qsl(it.body.decode())) or it.headers["metadata-flavor"])
            return send_json(it, {"access_token": self.token, "expires_in": 3599, "token_type": "Bearer"})
        if self.token and it.headers["authorization"] != f"Bearer {self.token}":
            return refuse(401, "Invalid Credentials")
        if not (found := re.fullmatch("(?:/download)?/storage/v1/b/lab/o(?:/([^/]+))?", path)):
            return refuse(404, "The specified bucket does not exist.")
        if not found[1]:
            return self.list(it, query.get("prefix", ""), int(query.get("pageToken", 0)))
        data, facts = self.objects.get(unquote(found[1]), (None, None))
        if not facts or query.get("generation", facts["generation"]) != facts["generation"]:
            return refuse(404, f"No such object: lab/{unquote(found[1])}")
        if query.get("alt") != "media":
            return send_json(it, facts)
        md5 = base64.b64encode(hashlib.md5(data).digest()).decode()
        headers = {"x-goog-generation": facts["generation"], "x-goog-hash": f"md5={md5}"}
        return send(it, data, etag=quote(md5), **headers)

    def list(self, it, prefix, first):
        names = children(self.objects, prefix)
        page = names[first : first + PAGE]
        answer = {"items": [self.objects[name][1] for name in page if name == prefix or not name.endswith("/")],
                  "prefixes": [name for name in page if name != prefix and name.endswith("/")],
                  "nextPageToken": str(first + PAGE) if first + PAGE < len(names) else None}
        send_json(it, {"kind": "storage#objects", **{name: value for name, value in answer.items() if value}})
