---
minor_changes:
  - You can install the commands that do not need Ansible with one line, ``pipx install ./small`` or ``uv tool install
    ./small``.
  - The command ``python -m debuglab`` does the same as ``debuglab``.
  - The command ``debuglab init`` writes a ``.gitignore`` if the folder has none, and says which hosts are in the
    default inventory.
breaking_changes:
  - The file ``requirements-doctor.txt`` is removed. Replace ``pip install --no-deps . -r requirements-doctor.txt`` with
    ``pip install ./small``.
bugfixes:
  - The command ``debuglab explain`` shows non-ASCII letters correctly when it quotes a line of a UTF-16 log.
