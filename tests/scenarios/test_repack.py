"""Debian's own packages, packed again from their installed files, are as good as the originals."""

from tests.playbooks import ROOT

# Between them they have diversions, alternatives, edited conffiles, setuid programs, hard links and triggers.
NAMES = "dash bash openssh-server sudo perl-base gzip libc6 ca-certificates"
_RESTORE = f"""
from module_utils.packages.session import local_manager
from pathlib import Path
with local_manager() as manager:
    wanted = {{name: manager.builds()[name] for name in {NAMES!r}.split()}}
    files = {{builds[0]: Path(f"/root/{{name}}.deb") for name, builds in wanted.items()}}
    marks = manager.marks(wanted)
    manager.save_builds(files)
    manager.run("apt-get", "remove", "--yes", "openssh-server")
    manager.run("sh", "-c", "rm /usr/bin/sudo /bin/gunzip; apt-mark unhold sudo")
    manager.restore(list(files.values()), wanted, marks)
"""
_STATE = f"""dpkg --verify {NAMES}; dpkg-divert --list; apt-mark showhold; apt-mark showauto
for name in {NAMES}; do
    dpkg-query --status $name | grep -v '^ /etc'
    dpkg-query --listfiles $name | grep ^/ | sort | xargs -d '\\n' stat --format '%N %F %a %U:%G' 2>&1
done"""


def test_they_install_and_leave_the_same_state(lab):
    host = lab.add("debian")
    for file in (ROOT / "plugins/module_utils").rglob("*.py"):
        host.write(f"/root/{file.relative_to(ROOT / 'plugins')}", file.read_text())
    host.write("/root/restore.py", _RESTORE)
    host.run("echo '# edited' >>/etc/sudoers; apt-mark hold sudo; apt-mark auto gzip")
    before = host.run(_STATE)
    host.run("cd /root; python3 restore.py")
    assert set(host.run(_STATE).splitlines()) ^ set(before.splitlines()) == set()
    assert "c /etc/sudoers" in before and host.run("tail -n 1 /etc/sudoers") == "# edited\n"
