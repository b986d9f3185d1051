"""What the deployment files ask of toolmend, tried without a container."""

import json
import re
import subprocess
import sys

from ruamel.yaml import YAML

from proxy.config.settings import Settings
from tests.support.server import ROOT, free_port


def read(path):
    return YAML(typ="safe").load(ROOT / path)


def test_the_pod_starts_as_declared_and_answers_its_probes(start):
    pod = read("deploy/kubernetes/deployment.yaml")["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    flags = container["args"][1:]
    server = start(*flags, TOOLMEND_PORT="tcp://10.0.0.1:8787")
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert server.http.get(container[probe]["httpGet"]["path"]).status_code == 200
    pause = int(container["lifecycle"]["preStop"]["exec"]["command"][1])
    assert pod["terminationGracePeriodSeconds"] > pause + int(flags[flags.index("--drain-seconds") + 1])


def test_the_images_health_check_tells_a_running_server_from_none(server):
    _, *check = json.loads(re.search(r"^\s+CMD (.*)", (ROOT / "Dockerfile").read_text(), re.M)[1])
    statuses = [
        subprocess.run([sys.executable, *check], env={"TOOLMEND_PORT": str(port)}, capture_output=True).returncode
        for port in (server.port, free_port())
    ]
    assert statuses == [0, 1]


def test_compose_passes_only_real_settings_and_brings_no_token():
    variables = read("docker-compose.yml")["services"]["toolmend"]["environment"]
    names = {name.removeprefix("TOOLMEND_").lower() for name in variables if name.startswith("TOOLMEND_")}
    assert names <= Settings.model_fields.keys()
    assert variables["TOOLMEND_ADMIN_TOKEN"] == "${TOOLMEND_ADMIN_TOKEN:-}"
