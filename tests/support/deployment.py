"""Tokens in headers, and files as an operator or Kubernetes writes them."""

import json
import os
from uuid import uuid4


def bearer(token):
    return {"authorization": f"Bearer {token}"}


def save(path, document):
    """In one step, as a careful script does it."""
    path.parent.mkdir(exist_ok=True)
    draft = path.with_name(".draft")
    draft.write_text(document if isinstance(document, str) else json.dumps(document), encoding="utf-8")
    draft.replace(path)
    return path


def mount(folder, files):
    """As the kubelet updates a ConfigMap: each file is a link through `..data`, which it swaps."""
    version = folder / f"..{uuid4().hex}"
    version.mkdir(parents=True)
    for name, document in files.items():
        save(version / name, document)
    (folder / "..data_tmp").symlink_to(version.name)
    (folder / "..data_tmp").replace(folder / "..data")
    for name in files:
        if not os.path.lexists(folder / name):
            (folder / name).symlink_to(f"..data/{name}")
    for link in folder.glob("[!.]*"):
        if link.name not in files:
            link.unlink()
