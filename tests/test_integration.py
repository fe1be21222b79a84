"""The server behind a real HTTPS proxy on this machine, and its downloads in LibreOffice."""

import shutil
import socket
import subprocess
import time
from pathlib import Path

import pandas as pd
import pytest
from browsing import answers, downloaded, shows
from support import edit, loans

import worthwhile as ww

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
  access_log access.log;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
  uwsgi_temp_path .; scgi_temp_path .;
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate cert.pem; ssl_certificate_key key.pem;
    location /loans/ {{ proxy_pass {server}; proxy_set_header Host $http_host; }}
  }}
}}
"""
TEXTS = ["=1+1", "+SUM(1;2)", "@home", "007", 'a "b", c;\nd', "Zürich ܐ 東京", "<b>&amp;"]


def program(name):
    return shutil.which(name) or shutil.which(f"/usr/sbin/{name}") or pytest.skip(f"install {name}")


@pytest.fixture
def proxy(tmp_path):
    nginx, openssl, started = program("nginx"), program("openssl"), []

    def start(server):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
        files = "-keyout key.pem -out cert.pem"
        subprocess.run([openssl, *f"{request} {files}".split()], check=True, capture_output=True)
        Path("nginx.conf").write_text(NGINX.format(port=port, server=server.base))
        started.append(
            subprocess.Popen([nginx, "-e", "stderr", "-p", tmp_path, "-c", "nginx.conf"])
        )
        while not Path("nginx.pid").exists():  # it is written once the port is open
            assert started[-1].poll() is None
            time.sleep(0.02)
        return f"https://localhost:{port}/loans/"

    yield start
    for process in started:
        process.terminate()
        process.wait()


def test_behind_an_https_proxy_under_a_path(proxy, serve, visit, study_file):
    edit(study_file, 'kind = "label"', 'kind = "label"\nbudget = 24')
    base = proxy(server := serve(study_file))
    owner = visit(server.links[None].replace(server.base, base), ignore_https_errors=True)
    owner.get_by_role("button", name="Links").click()
    owner.get_by_role("button", name="Create a link for analyst").click()
    link = owner.get_by_label("The link for analyst").input_value()
    assert link.startswith(f"{base}#")
    work = visit(link, ignore_https_errors=True)
    shows(work, "q1")
    work.keyboard.press("1")
    shows(work, "q2")
    assert len(answers(study_file)) == len(pd.read_csv(downloaded(owner, "Answers as CSV"))) == 1
    log = Path("access.log").read_text()
    assert "POST /loans/api/tell" in log
    assert link.split("#")[1] not in log


def test_downloads_open_in_libreoffice_with_text_as_text(serve, study_file, tmp_path):
    office = program("soffice")
    loans(len(TEXTS)).assign(loan=TEXTS).to_csv("loans.csv", index=False)
    with ww.Study.open(study_file) as study:
        study.add(pd.DataFrame({"loan": TEXTS, "answer": "good"}), cost=12.25)
    owner = serve(study_file).client()
    names = [f"{what}.{ending}" for what in ("answers", "decisions") for ending in ("csv", "xlsx")]
    for name in names:
        Path(name.replace(".", "-") + Path(name).suffix).write_bytes(
            owner.get(f"download/{name}").content
        )
    files = [*Path().glob("*-csv.csv"), *Path().glob("*-xlsx.xlsx")]
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    converting = [
        "--headless",
        "--convert-to",
        "csv:Text - txt - csv (StarCalc):44,34,76",
        "--outdir",
        "seen",
    ]
    for ending, options in ((".csv", ["--infilter=CSV:44,34,76"]), (".xlsx", [])):
        some = [own for own in files if own.suffix == ending]
        subprocess.run(
            [office, profile, *options, *converting, *some], check=True, capture_output=True
        )
    for file in files:
        seen = pd.read_csv(f"seen/{file.stem}.csv", dtype=str)
        if file.suffix == ".xlsx":
            assert seen["item"].tolist() == TEXTS
        else:  # a CSV file cannot say what is text, so formulas are escaped and 007 becomes 7
            assert seen["item"].str.removeprefix("'").tolist() == [*TEXTS[:3], "7", *TEXTS[4:]]
        column = seen["cost" if "answers" in file.name else "expected_payoff"].astype(float)
        assert column.tolist() == [12.25 if "answers" in file.name else 0] * len(TEXTS)
