"""Report problems of a playbook run itself, such as an unreachable host or a failed step."""
