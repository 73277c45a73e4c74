---
# A round ends with the choice of the next one, so a host that is done has no tasks left to skip.
- name: Take the step that needs other tasks
  block:
    - name: Take a step of our own
      # Ansible would drop the host halfway through its change. The next survey waits for it instead.
      ignore_unreachable: true
      vars:
        # A task whose connection breaks is run again. Each of ours can be.
        ansible_ssh_retries: 3
      block:
        - name: Run the roles
          ansible.builtin.import_tasks: roles.yml

        - name: Drain, resume, prove, or ask the other hosts
          ansible.builtin.include_tasks: "{{ __debuglab_step.tasks }}"
          when: __debuglab_step.tasks is not none

    - name: Run a hook
      ansible.builtin.include_tasks: "{{ __debuglab_step.hook }}"
      when: __debuglab_step.hook is not none
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: record_failure.yml

- name: Go on
  ansible.builtin.import_tasks: next_round.yml
