"""The gate on a server that is not ours, and has no symbols: a change to nginx's configuration."""

from harness import SOURCE, Repository, profduel_json, require
from shop import regressions

NGINX_CONF = """daemon off; master_process off; pid STATE_DIR/pid; error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path STATE_DIR; proxy_temp_path STATE_DIR; fastcgi_temp_path STATE_DIR;
    uwsgi_temp_path STATE_DIR; scgi_temp_path STATE_DIR;
    gzip on; gzip_types *; gzip_comp_level 1;
    server { listen 127.0.0.1:PORT; root site; }
}
"""
CONFIG = """run: >
  sed "s,STATE_DIR,$STATE_DIR,g; s,PORT,$PORT," nginx.conf > "$STATE_DIR/nginx.conf" &&
  exec nginx -e stderr -p . -c "$STATE_DIR/nginx.conf"
traffic: access.log
headers: {Accept-Encoding: gzip}
budget: 5s
"""


def test_a_higher_compression_level_is_traced_to_zlib(tmp_path):
    require("nginx")
    site = Repository(tmp_path)
    site.write("nginx.conf", NGINX_CONF)
    site.write(".profduel.yml", CONFIG)
    site.write("site/page.txt", (SOURCE / "docs/reference.md").read_text())
    site.write(
        "access.log", '::1 - - [02/Mar/2026:09:00:00 +0000] "GET /page.txt HTTP/1.1" 200 9\n'
    )
    base = site.commit()
    site.replace("nginx.conf", "gzip_comp_level 1", "gzip_comp_level 9")
    result = profduel_json("check", "--base", base, cwd=tmp_path, code=1)
    assert regressions(result)[0]["function"] == "deflate"
    assert result["total"]["low"] > 0.1
