"""Find out why the debugger would skip a breakpoint. This package does not import Ansible."""
