"""A real nginx on loopback that takes uploads, in several set-ups."""

import contextlib
import os
import tempfile
from pathlib import Path
from types import SimpleNamespace

from harness import free_port, require, run, started

USER, PASSWORD = "ci", "test-password"
SETTINGS = """
daemon off; pid nginx.pid; error_log stderr crit; {user}
events {{}}
http {{
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    server {{
        listen 127.0.0.1:{port};
        listen 127.0.0.1:{tls_port} ssl;
        ssl_certificate cert.pem; ssl_certificate_key key.pem;
        root files; dav_methods PUT DELETE; create_full_put_path on;
        location /html/ {{ autoindex on; }}
        location /json/ {{ autoindex on; autoindex_format json; }}
        location /unlisted/ {{ }}
        location /read-only/ {{ dav_methods off; }}
        location /private/ {{ autoindex on; auth_basic store; auth_basic_user_file users; }}
    }}
}}
"""


@contextlib.contextmanager
def serve():
    require("nginx", "openssl")
    port, tls_port = free_port(), free_port()
    with tempfile.TemporaryDirectory(prefix="nginx-") as name:
        folder = Path(name)
        user = "user root;" if os.geteuid() == 0 else ""
        (folder / "nginx.conf").write_text(SETTINGS.format(port=port, tls_port=tls_port, user=user))
        (folder / "users").write_text(f"{USER}:{{PLAIN}}{PASSWORD}\n")
        certify = """openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2
            -keyout key.pem -out cert.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1"""
        run(*certify.split(), cwd=folder)
        with started("nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr", port=port):
            yield SimpleNamespace(
                url=f"http://127.0.0.1:{port}",
                tls_url=f"https://127.0.0.1:{tls_port}",
                certificate=folder / "cert.pem",
            )
