"""The S3 and plain HTTP stores: real SeaweedFS and nginx, and scripted servers for the faults."""

import hashlib
import socket

import pytest
from baselines import Project, check_round_trip, instances_in, put_at_once
from harness import free_port
from servers import nginx_dav, scripted, seaweedfs
from servers.scripted import Reply, page

KEYS = {"AWS_ACCESS_KEY_ID": "test-key", "AWS_SECRET_ACCESS_KEY": "test-secret"}


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "shop")
    project.commit("Start")
    return project


@pytest.fixture(scope="module")
def s3():
    with seaweedfs.serve("perf") as server:
        yield server


@pytest.fixture(scope="module")
def nginx():
    with nginx_dav.serve() as server:
        yield server


class Blobs:
    """PUT, GET and DELETE with conditions, and no listing."""

    def __init__(self):
        self.files = {}

    def __call__(self, request):
        content = self.files.get(request.path)
        version = f'"{hashlib.sha256(content or b"").hexdigest()}"'
        if request.headers.get("If-Match", version) != version or (
            request.headers["If-None-Match"] and content is not None
        ):
            return Reply(412)
        if request.method == "PUT":
            self.files[request.path] = request.body
            return Reply(201)
        if request.method == "DELETE":
            self.files.pop(request.path, None)
        return Reply(404) if content is None else Reply(200, content, {"ETag": version})


class WebDav(Blobs):
    """It lists only by PROPFIND, and makes no folder on its own."""

    def __init__(self):
        super().__init__()
        self.folders = {"/"}

    def __call__(self, request):
        path = request.path
        if request.method in ("PUT", "MKCOL"):
            if path.rstrip("/").rpartition("/")[0] + "/" not in self.folders:
                return Reply(409)
            if request.method == "MKCOL":
                self.folders.add(path)
                return Reply(201)
        if request.method == "PROPFIND" and path in self.folders:
            inside = [name for name in [*self.folders, *self.files] if name.startswith(path)]
            return Reply(207, "".join(f"<D:href>{name}</D:href>" for name in inside).encode())
        return super().__call__(request)


def test_s3_takes_a_prefix_that_needs_encoding(project, s3):
    project.env = s3.env
    project.configure("s3://perf/team a/x:y=z+1/")
    check_round_trip(project)


def test_s3_loses_no_put_and_lists_past_its_first_page(project, s3):
    project.env = s3.env
    project.configure("s3://perf/paged")
    assert s3.put(f"perf/paged/shop/{project.git('rev-parse', 'HEAD')}/other[001-990]")
    names = put_at_once([project])
    assert instances_in(project.get()) == names


def test_s3_refusals_are_not_taken_for_no_baseline(project, s3):
    project.env = s3.env
    project.configure("s3://perf")
    refusal = project.fail_to_get(env={"AWS_SECRET_ACCESS_KEY": "wrong-secret"})
    assert "SignatureDoesNotMatch" in refusal and "AWS_ACCESS_KEY_ID" in refusal
    assert "NoSuchBucket" in project.fail_to_get("--store", "s3://absent")


def test_s3_uploads_as_aws_insists(project):
    def strict(request):
        assert request.headers["x-amz-content-sha256"] == hashlib.sha256(request.body).hexdigest()
        assert request.headers["Content-Length"] and not request.headers["Transfer-Encoding"]
        assert len(request.headers.get_all("X-Amz-Date")) == 1
        assert "/eu-west-1/s3/aws4_request" in request.headers["Authorization"]
        assert "x-amz-security-token" in request.headers["Authorization"]
        return Reply()

    with scripted.serve(strict) as server:
        project.configure_access("s3://perf", endpoint=server.url, region="eu-west-1")
        project.put(env=KEYS | {"AWS_SESSION_TOKEN": "test-session"})
    assert [request.method for request in server.requests] == ["PUT"]


def test_s3_follows_opaque_tokens_through_short_pages(project):
    def listing(request):
        is_first = "continuation-token" not in request.query
        assert is_first or "?continuation-token=a%26b%2F%3D&delimiter=" in request.target
        more = "<NextContinuationToken>a&amp;b/=</NextContinuationToken>"
        inside = f"<IsTruncated>true</IsTruncated>{more}" if is_first else ""
        return Reply(200, f"<ListBucketResult>{inside}</ListBucketResult>".encode())

    with scripted.serve(listing) as server:
        project.configure_access("s3://perf", endpoint=server.url)
        assert project.listed() == {} and len(server.requests) == 2
        server.faults.append(page("Console"))
        assert "not a bucket's listing" in project.fail_to_get()


@pytest.mark.parametrize("set_up", ["html", "json", "unlisted"])
def test_nginx_serves_as_a_store(project, nginx, set_up):
    project.configure(f"{nginx.url}/{set_up}/")
    check_round_trip(project)


def test_nginx_loses_no_put(project, nginx):
    project.configure(f"{nginx.url}/json/busy")
    names = put_at_once([project])
    assert instances_in(project.get()) == names


def test_nginx_without_uploads_gets_the_settings_that_it_lacks(project, nginx):
    project.configure(f"{nginx.url}/read-only")
    assert "dav_methods PUT" in project.put(code=2).stderr


def test_tls_is_verified_and_a_password_comes_from_its_variable(project, nginx):
    store = f"{nginx.tls_url}/private"
    project.configure_access(store)
    assert "SSL_CERT_FILE" in project.fail_to_get()
    access = {"ca_file": str(nginx.certificate), "user": nginx_dav.USER, "password_env": "PASS"}
    project.configure_access(store, **access)
    assert "401" in (refusal := project.fail_to_get()) and "$PASS" in refusal
    project.env["PASS"] = nginx_dav.PASSWORD + "\n"
    project.put()
    assert instances_in(project.get()) == ["web"]


def test_a_server_without_listings_loses_no_put(project):
    with scripted.serve(Blobs()) as server:
        project.configure(server.url)
        names = put_at_once([project])
        assert instances_in(project.get()) == names


def test_webdav_serves_as_a_store(project):
    with scripted.serve(application := WebDav()) as server:
        project.configure(server.url)
        check_round_trip(project)
    assert "/shop/index.v1" not in application.files


def test_an_upload_that_breaks_off_is_no_baseline(project):
    with scripted.serve(application := WebDav()) as server:
        project.configure(server.url)
        server.application = lambda r: Reply(507) if "-2of2_" in r.path else application(r)
        project.baseline("put", project.profile("a"), project.profile("b"), code=2)
        assert len(application.files) == 1 and project.listed() == {}


def test_waits_as_long_as_retry_after_says(project):
    with scripted.serve(Blobs()) as server:
        project.configure(server.url)
        server.faults += [Reply(429, headers={"Retry-After": 1}), Reply(503)]
        project.put()
    first, second, third = server.requests[:3]
    assert first.target == second.target == third.target and second.time - first.time >= 1


def test_retries_are_bounded(project):
    with scripted.serve(lambda request: page("Bad Gateway", 502)) as server:
        project.configure(server.url)
        assert "502: Bad Gateway" in project.fail_to_get()
        assert len(server.requests) == 4
        server.application = lambda request: Reply(503, headers={"Retry-After": 3600})
        project.fail_to_get()
        assert len(server.requests) == 5


def test_a_silent_server_times_out(project):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        project.configure_access(f"http://127.0.0.1:{silent.getsockname()[1]}", timeout="50ms")
        assert "no answer from" in project.fail_to_get()


def test_a_login_page_is_not_an_empty_store(project):
    with scripted.serve(lambda request: page("Sign in")) as server:
        project.configure(server.url)
        assert "login page" in project.fail_to_get()
        assert "login page" in project.put(code=2).stderr


def test_credentials_do_not_follow_a_redirect_to_another_host(project):
    with scripted.serve(Blobs()) as elsewhere:
        project.configure(elsewhere.url)
        project.put()
        elsewhere.requests.clear()

        def redirect(request):
            assert request.headers["Authorization"] == "Bearer store-token"
            assert request.headers["X-Api-Key"] == "api-secret"
            return Reply(307, headers={"Location": elsewhere.url + request.target})

        with scripted.serve(redirect) as named:
            project.configure_access(named.url, header_envs={"X-Api-Key": "API"})
            project.env = {"PROFDUEL_STORE_TOKEN": "store-token", "API": "api-secret"}
            assert instances_in(project.get()) == ["web"]
            assert "final URL" in project.put(code=2).stderr
    for request in elsewhere.requests:
        assert request.method == "GET"
        assert not request.headers["Authorization"] and not request.headers["X-Api-Key"]


def test_secrets_stay_out_of_messages(project):
    with scripted.serve(lambda r: Reply(403, r.headers["Authorization"].encode())) as server:
        project.configure(server.url)
        refusal = project.fail_to_get(env={"PROFDUEL_STORE_TOKEN": "store-token"})
    assert "Bearer ***" in refusal
    with_password = f"https://ci:url-password@127.0.0.1:{free_port()}/?"
    assert "url-password" not in project.fail_to_get("--store", with_password)
    project.configure(with_password)
    refusal = project.fail_to_get()
    assert "PROFDUEL_STORE_PASSWORD" in refusal and "url-password" not in refusal
