import hashlib
import json

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.downloads import Downloader
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rebuild.bundle import gather
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rebuild.lock import (
    build_for,
    differences,
    follow,
    merged,
    read_lock,
    write_lock,
)
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rebuild.preflight import require_files
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import judge

from tests.hosts import desired, host

EMPTY = {"builds": []}


def package(name, version="1", folder="/nowhere"):
    sha256 = hashlib.sha256(f"{name} {version}".encode()).hexdigest()
    return {
        "name": name,
        "version": version,
        "url": f"file://{folder}/{name}.deb",
        "size": 5,
        "nvidia": False,
        "sha256": sha256,
    }


def build(*packages, **changes):
    described = {"platform": "ubuntu 24.04 x86_64", "driver": "580.82.07", "toolkit": "12.9"}
    return {**described, "packages": {"nsight": list(packages)}, **changes}


def lock_of(**builds):
    return merged(EMPTY, builds, {name: [name.rstrip("0123456789")] for name in builds})


def test_hosts_with_the_same_files_share_a_build_and_a_limited_run_keeps_the_others():
    lock = lock_of(lab1=build(package("a")), lab2=build(package("a")), srv1=build(package("b")))
    assert [each["hosts"] for each in lock["builds"]] == [["lab1", "lab2"], ["srv1"]]
    updated = merged(lock, {"lab2": build(package("a", "2"), package("c"))}, {"lab2": ["lab"]})
    assert [each["hosts"] for each in updated["builds"]] == [["lab1"], ["lab2"], ["srv1"]]
    assert differences(lock, updated) == ["lab2:", "  ~ a 1 -> 2", "  + c 1"]


def test_a_new_host_takes_its_groups_build_or_is_refused():
    lock = lock_of(lab1=build(package("a")), srv1=build(package("b")))
    assert build_for(lock, "srv9", ["srv"])["hosts"] == ["srv1"]
    with pytest.raises(UserError, match="no build for stranger"):
        build_for(lock, "stranger", ["other"])


def test_a_lock_makes_versions_exact_and_never_overrules_the_inventory():
    followed = follow(desired(debuglab_profile="server", nvidia_driver_version=580), build())
    assert (followed["nvidia_driver_version"], followed["cuda_toolkit_version"]) == ("580.82.07", "12.9")
    with pytest.raises(UserError, match=r"cuda_toolkit_version is 13\.0, but the lock has 12\.9"):
        follow(desired(cuda_toolkit_version="13.0"), build())


def test_a_lock_for_another_system_is_refused():
    assert not judge(follow(desired(), build(toolkit=None)), host()).refused
    assert judge(follow(desired(), build(toolkit=None, platform="debian 12 x86_64")), host()).refused


@pytest.mark.parametrize(("glibc", "refused"), [("2.36", False), ("2.40", True)])
def test_a_lock_of_conda_packages_alone_serves_any_linux_that_is_new_enough(glibc, refused):
    portable = build(toolkit=None, platform="linux x86_64", glibc=glibc)
    assert judge(follow(desired(), portable), host()).refused == refused


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_lock_that_passed_through_windows(tmp_path, encoding):
    text = json.dumps({"format": 1, **lock_of(a=build(package("a")))}, indent=1)
    (tmp_path / "lock").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_lock(tmp_path / "lock")["builds"][0]["hosts"] == ["a"]


@pytest.mark.parametrize(
    "damaged",
    [
        {"builds": [{}]},
        {},
        {**EMPTY, "hosts": {"a": {"family": "linux"}}},
        lock_of(a=build({**package("a"), "sha256": "../../x"})),
        lock_of(a=build(driver=580)),
    ],
)
def test_a_damaged_lock_is_named(tmp_path, damaged):
    (tmp_path / "lock").write_text(json.dumps({"format": 1, **damaged}))
    with pytest.raises(UserError, match="is not a whole lock"):
        read_lock(tmp_path / "lock")


CONDA_PACKAGE = {
    "name": "a",
    "version": "1",
    "subdir": "noarch",
    "file": "a.conda",
    "sha256": "0" * 64,
    "size": 5,
}


@pytest.mark.parametrize("fault", ["missing", "null", "of another type"])
def test_every_field_of_a_locked_package_is_checked(tmp_path, fault):
    conda = {
        "cuda": "12.9",
        "requested": ["a"],
        "installer": {**CONDA_PACKAGE},
        "packages": [{**CONDA_PACKAGE}],
    }
    locked = package("a")
    lock, path = lock_of(a=build(locked, conda=conda)), tmp_path / "lock"
    write_lock(path, lock)
    assert read_lock(path)["builds"] == lock["builds"]
    for row in locked, conda, conda["installer"], conda["packages"][0]:
        for key, value in list(row.items()):
            del row[key]
            row |= {} if fault == "missing" else {key: None if fault == "null" else 1.5}
            write_lock(path, lock)
            with pytest.raises(UserError, match="is not a whole lock"):
                read_lock(path)
            row[key] = value


def test_a_bundle_has_each_file_once_drops_old_ones_and_is_refused_when_damaged(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.deb").write_text(f"{name} 1")
    a, b, c = (package(name, folder=tmp_path) for name in "abc")
    bundle, downloader = tmp_path / "bundle", Downloader(tmp_path / "cache")
    gather(lock_of(x=build(c)), bundle, "", downloader, print)
    gather(lock_of(x=build(a, b), y=build(a)), bundle, "", downloader, print)
    files = {path.name: path for path in bundle.rglob("*") if path.is_file()}
    assert sorted(files) == ["a.deb", "b.deb", "manifest.json"]
    require_files(desired(debuglab_bundle=str(bundle)), [], tmp_path / "first", print)
    files["a.deb"].write_text("a 2")
    files["b.deb"].unlink()
    with pytest.raises(UserError, match=r"a\.deb was altered.*lacks .*b\.deb"):
        require_files(desired(debuglab_bundle=str(bundle)), [], tmp_path / "second", print)


def test_a_bundle_is_not_written_over_other_things(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(UserError, match="not part of a bundle"):
        gather(EMPTY, tmp_path, "", Downloader(tmp_path), print)
