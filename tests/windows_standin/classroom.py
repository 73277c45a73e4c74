"""A stand-in PC with all around it: a server of installers, an inventory, and the real playbooks."""

import base64
import hashlib
import json
import shutil
import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import ROLES

from tests.playbooks import play

from .endpoint import Endpoint
from .machine import MONITOR_KEY, MONITOR_OPTIONS, Machine

HOST = "pc"
NVIDIA = {"signer": "NVIDIA Corporation", "signature": "Valid"}
MICROSOFT = {"signer": "Microsoft Corporation", "signature": "Valid"}
INSTALLERS = {
    "vs_community.exe": {
        "program": "visual_studio_installer",
        "year": "2022",
        "edition": "Community",
        **MICROSOFT,
    },
    "vs_buildtools.exe": {
        "program": "visual_studio_installer",
        "year": "2022",
        "edition": "BuildTools",
        **MICROSOFT,
    },
    "576.57.exe": {"program": "driver_installer", "version": "576.57", **NVIDIA},
    "581.57.exe": {"program": "driver_installer", "version": "581.57", **NVIDIA},
    "cuda_12.1.exe": {"program": "toolkit_installer", "version": "12.1", **NVIDIA},
    "cuda_12.9.exe": {"program": "toolkit_installer", "version": "12.9", **NVIDIA},
    "cuda_13.0.exe": {"program": "toolkit_installer", "version": "13.0", **NVIDIA},
    "nsight.msi": {"version": "2025.2.1.25125", **NVIDIA},
    "forged.exe": {"program": "driver_installer", "version": "576.57", **NVIDIA, "signer": "NVlDIA Corp"},
}
# UTF-16, so that only a copy that keeps every byte passes.
OPTIONS_FILE = json.dumps({"port": 8010, "note": "Größe {{ 1 }}"}, ensure_ascii=False).encode("utf-16")
PROFILE = {
    "format": 1,
    "nsight_version": "2025.2",
    "options": {"port": 8010, "cuda_attach": True},
    "machine": [],
    "user": [
        {
            "path": MONITOR_OPTIONS,
            "name": None,
            "kind": "File",
            "data": json.dumps(base64.b64encode(OPTIONS_FILE).decode()),
        },
        {"path": MONITOR_KEY, "name": "Attach", "kind": "DWord", "data": "1"},
    ],
}
# A workstation that a second machine debugs on too.
DESIRED = {
    "nvidia_driver_version": "576.57",
    "cuda_toolkit_version": "12.9",
    "cuda_toolkit_components": ["cublas"],
    "gpu_mode_gpus": [
        {"gpus": ["A4000"], "driver_model": "tcc", "ecc": True, "compute_mode": "exclusive_process"}
    ],
    "nsight_monitor_users": ["dev", "student"],
    "nsight_monitor_port": 8010,
    "nsight_monitor_cuda_attach": True,
    "nsight_monitor_profiles": [PROFILE],
    "debug_firewall_clients": ["192.0.2.10", "198.51.100.0/24"],
}


def sha256(name):
    return hashlib.sha256(json.dumps(INSTALLERS[name]).encode()).hexdigest()


def only(*roles):
    """Variables that leave every other role out."""
    managed = {f"{role}_managed": role in roles for role in ROLES}
    return {"debuglab_profile": "local", "cuda_toolkit_source": "packages", **managed}


class _Files(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        self.server.requests.append(self.path)


class Classroom:
    def __init__(self, scratch, machine=None):
        self.scratch = scratch
        self.machine = machine or Machine.create(scratch / "pc")
        self.depot = scratch / "depot"
        self.depot.mkdir(exist_ok=True)
        for name, image in INSTALLERS.items():
            (self.depot / name).write_text(json.dumps(image))

    @classmethod
    def copy_of(cls, machine, scratch):
        """Another PC in the same state. Nobody may be logged on, because a mount names its file."""
        scratch.mkdir(exist_ok=True)
        return cls(scratch, Machine(shutil.copytree(machine.root, scratch / "pc")))

    def __enter__(self):
        self._running = ExitStack()
        self.endpoint = self._running.enter_context(Endpoint(self.machine))
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Files, directory=self.depot))
        self.server.requests = []
        self._running.enter_context(self.server)
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()
        self._running.callback(self.server.shutdown)
        return self

    def __exit__(self, *_):
        self._running.close()

    def url(self, name):
        return f"http://127.0.0.1:{self.server.server_port}/{name}"

    @property
    def variables(self):
        """With each way of bringing an installer but a share."""
        return DESIRED | {
            "visual_studio_installer": self.url("vs_community.exe"),
            "nvidia_driver_installer": self.url("576.57.exe"),
            "nvidia_driver_checksum": sha256("576.57.exe"),
            "cuda_toolkit_installer": str(self.depot / "cuda_12.9.exe"),
            "debuglab_cache_dir": str(self.scratch / "cache"),
        }

    def write_inventory(self, path, **variables):
        host = {**self.endpoint.variables, **self.variables, **variables}
        path.write_text(json.dumps({"all": {"hosts": {HOST: host}}}))
        return path

    def play(self, playbook, *arguments, **variables):
        inventory = self.write_inventory(self.scratch / "inventory.json", **variables)
        self.endpoint.modules.clear()
        return play(playbook, self.scratch, "-i", inventory, *arguments)

    def provision(self, *arguments, **variables):
        return self.play("provision.yml", *arguments, **variables)

    def audit(self, **variables):
        return self.play("audit.yml", **variables)
