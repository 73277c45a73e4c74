"""A real shell, with the start-up files that people have."""

import os
import pwd
import time
from pathlib import Path

import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils.survey.login import run_at_login

ASK = 'echo; echo "debuglab: $SITE"'


def logged_in(home, profile, timeout=10):
    (home / ".profile").write_text(profile)
    account = pwd.struct_passwd(("me", "x", os.geteuid(), os.getegid(), "", str(home), "/bin/bash"))
    return run_at_login(ASK, timeout, None, account=account, is_interactive=True)


@pytest.mark.parametrize(
    "profile",
    [
        "printf Welcome; SITE=set",
        "case $- in *i*) ;; *) return;; esac; SITE=set",
        "export SITE=set; exec /bin/sh",
    ],
)
def test_what_the_start_up_files_set_is_seen_and_what_they_print_is_not(tmp_path, profile):
    assert logged_in(tmp_path, profile) == (0, ["set"])
    assert [file.name for file in tmp_path.iterdir()] == [".profile"]


def test_a_daemon_that_a_login_starts_neither_holds_it_up_nor_stays(tmp_path):
    profile = "setsid sh -c 'echo $$ >~/pid; exec sleep 600' & until [ -s ~/pid ]; do :; done"
    assert logged_in(tmp_path, profile).rc == 0
    command_line, deadline = Path("/proc", (tmp_path / "pid").read_text().strip(), "cmdline"), time.time() + 5
    while command_line.exists() and command_line.read_bytes():
        assert time.time() < deadline


def test_a_login_that_hangs_is_ended(tmp_path):
    assert logged_in(tmp_path, "sleep 600", timeout=0.3) == (None, [])
