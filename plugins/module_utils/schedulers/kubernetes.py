"""Drains and resumes a Kubernetes node.

`kubectl drain` would kill running Jobs, so this code decides which pods can move, and evicts them one by one.
"""

from __future__ import annotations

import json
from fnmatch import fnmatchcase
from typing import Any

from .scheduler import Conflict, Node, Scheduler, SchedulerError, attempt, output

# Kubernetes stores no owner or reason for a cordon. This annotation marks debuglab's cordon and holds the reason.
_ANNOTATION = "debuglab/drained"
_RESCHEDULING_OWNERS = ("ReplicaSet", "ReplicationController", "StatefulSet")
# These eviction errors are ignored: a disruption budget forbids it, the pod is gone, or its namespace is being
# deleted.
_HARMLESS = ("TooManyRequests", "NotFound", "because it is being terminated")


def _owner(pod: dict[str, Any]) -> str | None:
    return next(
        (row["kind"] for row in pod["metadata"].get("ownerReferences", ()) if row.get("controller")), None
    )


def _full_name(pod: dict[str, Any]) -> str:
    return "{namespace}/{name}".format(**pod["metadata"])


def _never_ends(pod: dict[str, Any]) -> bool:
    return (
        pod["spec"].get("restartPolicy") == "Always"
        and "activeDeadlineSeconds" not in pod["spec"]
        and "deletionTimestamp" not in pod["metadata"]
    )


class Kubernetes(Scheduler):
    def __init__(self, names: list[str], evict_local_data: bool, not_work: list[str]) -> None:
        super().__init__(names)
        self._evict_local_data, self._not_work = evict_local_data, not_work

    def find(self, names: list[str]) -> str:
        for name in names:
            if output("kubectl", "get", "node", "--ignore-not-found", "--output=name", "--", name).strip():
                return name
        raise SchedulerError(f"Kubernetes has no node {' or '.join(names)}. Set debuglab_scheduler_node.")

    def _why_not_evictable(self, pod: dict[str, Any]) -> str | None:
        """Return the reason why evicting this pod would lose work, or None if the pod can be evicted safely."""
        if _owner(pod) not in _RESCHEDULING_OWNERS:
            return f"of a {_owner(pod)}" if _owner(pod) else "with no controller"
        has_local_data = any("emptyDir" in row for row in pod["spec"].get("volumes", ()))
        return "with an emptyDir" if has_local_data and not self._evict_local_data else None

    def _refusal(self, pods: list[dict[str, Any]]) -> str | None:
        blocking = [pod for pod in pods if self._why_not_evictable(pod) and _never_ends(pod)]
        if not blocking:
            return None
        named = ", ".join(f"pod {_full_name(pod)} ({self._why_not_evictable(pod)})" for pod in blocking)
        remedies = "Move each such pod, or name it in debuglab_not_work"
        if any(_owner(pod) in _RESCHEDULING_OWNERS for pod in blocking):
            remedies += ", or set debuglab_evict_local_data: true, which deletes the data in an emptyDir"
        return f"A drain can't empty {self.name}: {named} will not end and will not be evicted. {remedies}."

    def _is_work(self, pod: dict[str, Any]) -> bool:
        names = (pod["metadata"]["name"], _full_name(pod))
        return (
            pod["status"].get("phase") not in ("Succeeded", "Failed")
            and _owner(pod) != "DaemonSet"
            and "kubernetes.io/config.mirror" not in pod["metadata"].get("annotations", {})
            and not any(fnmatchcase(name, pattern) for name in names for pattern in self._not_work)
        )

    def _pods(self) -> list[dict[str, Any]]:
        here = f"--field-selector=spec.nodeName={self.name}"
        listing = json.loads(output("kubectl", "get", "pods", "--all-namespaces", here, "-o", "json"))
        return [pod for pod in listing["items"] if self._is_work(pod)]

    def node(self) -> Node:
        node = json.loads(output("kubectl", "get", "node", self.name, "-o", "json"))
        self._version = node["metadata"]["resourceVersion"]
        reason = node["metadata"].get("annotations", {}).get(_ANNOTATION)
        conditions = {row["type"]: row["status"] for row in node["status"].get("conditions", ())}
        pods = self._pods()
        return Node(
            self.name,
            ("others" if reason is None else "us") if node["spec"].get("unschedulable") else None,
            reason or "",
            [
                f"pod {_full_name(pod)} "
                f"({self._why_not_evictable(pod) or 'to be evicted when its disruption budget allows'})"
                for pod in pods
            ],
            "the node is not Ready" if conditions.get("Ready", "True") != "True" else None,
            refusal=self._refusal(pods),
        )

    def _patch(self, unschedulable: bool | None, reason: str | None) -> None:
        """Set the cordon and its annotation in one patch.

        Raise Conflict if someone else changed the node after the method `node` read it.
        """
        metadata = {"resourceVersion": self._version, "annotations": {_ANNOTATION: reason}}
        patch = json.dumps({"metadata": metadata, "spec": {"unschedulable": unschedulable}})
        done = attempt("kubectl", "patch", "node", self.name, "--type=merge", "--patch", patch)
        if done.returncode:
            kind = Conflict if "(Conflict)" in done.stderr else SchedulerError
            raise kind(f"kubectl patch failed: {done.stderr.strip()[-500:]}")

    def drain(self, node: Node, reason: str) -> None:
        self._patch(True, reason)

    def resume(self) -> None:
        self._patch(None, None)

    def evict(self) -> None:
        pods = self._pods()
        # Evict nothing while any pod must stay. The node can't be emptied yet, so the services may keep running.
        if any(map(self._why_not_evictable, pods)):
            return
        for metadata in (pod["metadata"] for pod in pods if "deletionTimestamp" not in pod["metadata"]):
            names = {"name": metadata["name"], "namespace": metadata["namespace"]}
            path = "/api/v1/namespaces/{namespace}/pods/{name}/eviction".format(**names)
            eviction = json.dumps({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": names})
            done = attempt("kubectl", "create", "--raw", path, "--filename", "-", stdin=eviction)
            if done.returncode and not any(word in done.stderr for word in _HARMLESS):
                raise SchedulerError(f"Pod {names['name']} can't be evicted: {done.stderr.strip()[-500:]}")
