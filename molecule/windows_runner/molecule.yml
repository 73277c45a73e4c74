---
# The inventory of GitHub's hosted runner, with the assertions of windows_own, against the stand-in.
# The windows scenario covers --check.
ansible:
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections
    ANSIBLE_DISPLAY_SKIPPED_HOSTS: "false"
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory/install.yml
  playbooks:
    destroy: ../windows/destroy.yml
    prepare: ../windows/prepare.yml
    converge: ../../provision.yml
    side_effect: ../windows/undo.yml
    verify: ../windows/verify.yml
prerun: false
scenario:
  test_sequence:
    - create
    - prepare
    - converge
    - idempotence
    - verify
    - side_effect
    - verify ../windows/as_found.yml no_reboot.yml
    - destroy
