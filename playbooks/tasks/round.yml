---
# Run one rollout step, and then choose the next one. A host that is finished then has no tasks left to skip.
- name: Run a rollout step that needs Ansible tasks
  block:
    - name: Run debuglab's tasks for this step
      # Otherwise Ansible would drop an unreachable host in the middle of its change. The next survey waits for it.
      ignore_unreachable: true
      vars:
        # Retry a task whose connection breaks. Each of debuglab's tasks is safe to repeat.
        ansible_ssh_retries: 3
      block:
        - name: Run the roles
          ansible.builtin.import_tasks: roles.yml

        - name: Drain or resume the node, test the debugger, or check the other hosts
          ansible.builtin.include_tasks: "{{ __debuglab_step.tasks }}"
          when: __debuglab_step.tasks is not none

    - name: Run a task file from debuglab_hooks
      ansible.builtin.include_tasks: "{{ __debuglab_step.hook }}"
      when: __debuglab_step.hook is not none
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: record_failure.yml

- name: Continue with the next rollout step
  ansible.builtin.import_tasks: next_round.yml
