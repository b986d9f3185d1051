"""What the deployment files ask of toolmend, tried without a container."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML

from proxy.config.settings import Settings
from tests.support.server import ROOT, free_port


def read(path):
    return YAML(typ="safe").load(ROOT / path)


def mount_config_maps(pod, root):
    """As the kubelet does: each file is a link into a hidden folder."""
    files = {one["name"]: one["files"] for one in read("deploy/kubernetes/kustomization.yaml")["configMapGenerator"]}
    maps = {volume["name"]: volume["configMap"]["name"] for volume in pod["volumes"] if "configMap" in volume}
    for mount in pod["containers"][0]["volumeMounts"]:
        folder = root / mount["mountPath"].lstrip("/")
        (folder / "..data").mkdir(parents=True)
        for file in files[maps[mount["name"]]] if mount["name"] in maps else ():
            copy = Path(shutil.copy(ROOT / "deploy" / "kubernetes" / file, folder / "..data"))
            (folder / copy.name).symlink_to(copy.relative_to(folder))


def test_the_pod_starts_as_declared_and_answers_its_probes(start, tmp_path):
    pod = read("deploy/kubernetes/deployment.yaml")["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    mount_config_maps(pod, tmp_path)
    flags = [f"{tmp_path}{flag}" if flag.startswith("/") else flag for flag in container["args"][1:]]
    server = start(*flags, TOOLMEND_PORT="tcp://10.0.0.1:8787")
    assert server.http.get("/admin/tools/find_order").status_code == 200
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
