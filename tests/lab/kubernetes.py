"""A real kube-apiserver and etcd on loopback. With no kubelet or controllers, a test sets each status itself."""

import contextlib
import json
import secrets
import socket
import subprocess

from . import cache, processes
from .slurm import wait_for

_PACKAGES = ["kubernetes-server=1.34", "kubernetes-client=1.34", "etcd"]


def _install(folder):
    processes.output(
        ["micromamba", "create", "-q", "-y", "-p", folder / "env", "-c", "conda-forge", *_PACKAGES]
    )


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Cluster:
    def __init__(self, programs, config):
        self.programs, self.config = programs, config

    def kubectl(self, *arguments, data=None):
        command = [self.programs / "kubectl", "--kubeconfig", self.config, *arguments]
        return processes.output(command, input=json.dumps(data) if data else "")

    def get(self, kind, name):
        return json.loads(self.kubectl("get", kind, name, "--ignore-not-found", "-o", "json") or "null")

    def create(self, api, kind, metadata, spec, status=None):
        self.kubectl(
            "create", "-f", "-", data={"apiVersion": api, "kind": kind, "metadata": metadata, "spec": spec}
        )
        if status:
            self.set_status(kind, metadata["name"], status, metadata.get("namespace", "default"))

    def set_status(self, kind, name, status, namespace="default"):
        patch = json.dumps({"status": status})
        self.kubectl(
            "patch", kind, name, "-n", namespace, "--subresource=status", "--type=merge", "-p", patch
        )

    def add_node(self, name):
        self.create("v1", "Node", {"name": name}, {}, {"conditions": [{"type": "Ready", "status": "True"}]})

    def add_pod(self, name, node, owner, labels=None, namespace="default", **spec):
        """Add a pod. With no grace period, it disappears as soon as it is evicted."""
        owners = [{"apiVersion": "apps/v1", "kind": owner, "name": name, "uid": name, "controller": True}]
        spec.setdefault("restartPolicy", "Never" if owner == "Job" else "Always")
        spec |= {
            "nodeName": node,
            "containers": [{"name": "a", "image": "a"}],
            "terminationGracePeriodSeconds": 0,
        }
        metadata = {
            "name": name,
            "namespace": namespace,
            "labels": labels or {},
            "ownerReferences": owners if owner else [],
        }
        self.create(
            "v1",
            "Pod",
            metadata,
            spec,
            {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
        )

    def is_up(self):
        with contextlib.suppress(RuntimeError):
            return bool(self.get("namespace", "default"))
        return False


@contextlib.contextmanager
def started(folder):
    programs = cache.cached("kubernetes", str(_PACKAGES), _install) / "env/bin"
    etcd, peer, port, token = (
        f"http://127.0.0.1:{_free_port()}",
        f"http://127.0.0.1:{_free_port()}",
        _free_port(),
        secrets.token_hex(),
    )
    (folder / "tokens").write_text(f"{token},admin,1,system:masters\n")
    processes.output(["openssl", "genrsa", "-out", folder / "key.pem", "2048"])
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [
            {
                "name": "lab",
                "cluster": {"server": f"https://127.0.0.1:{port}", "insecure-skip-tls-verify": True},
            }
        ],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "admin"}}],
        "current-context": "lab",
    }
    (folder / "kubeconfig").write_text(json.dumps(config))
    commands = [
        f"etcd --data-dir {folder}/etcd --listen-client-urls {etcd} "
        f"--advertise-client-urls {etcd} --listen-peer-urls {peer}",
        f"kube-apiserver --etcd-servers {etcd} --cert-dir {folder}/certs --token-auth-file {folder}/tokens "
        f"--bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port {port} --endpoint-reconciler-type none "
        f"--service-account-key-file {folder}/key.pem --service-account-signing-key-file {folder}/key.pem "
        "--service-account-issuer https://example.org --disable-admission-plugins ServiceAccount",
    ]
    with contextlib.ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("w"))
        for program, *arguments in map(str.split, commands):
            server = stack.enter_context(
                subprocess.Popen([programs / program, *arguments], stdout=log, stderr=log)
            )
            stack.callback(server.kill)
        cluster = Cluster(programs, folder / "kubeconfig")
        wait_for(cluster.is_up)
        yield cluster
