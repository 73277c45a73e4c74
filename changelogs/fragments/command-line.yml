---
minor_changes:
  - The commands that need no Ansible install in one line, with ``pipx install ./small`` or ``uv tool install ./small``.
  - The command ``python -m debuglab`` does the same as ``debuglab``.
  - The command ``debuglab init`` writes a ``.gitignore`` if the folder has none, and says which hosts the default
    inventory holds.
breaking_changes:
  - The file ``requirements-doctor.txt`` is removed. Replace ``pip install --no-deps . -r requirements-doctor.txt``
    with ``pip install ./small``.
bugfixes:
  - The command ``debuglab explain`` shows letters outside ASCII correctly when it quotes a line of a UTF-16 log.
