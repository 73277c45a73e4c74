---
- name: Write the reports # noqa: run-once[task]
  debuglab.cuda.run_close:
    run: "{{ __debuglab_run }}"
  run_once: true
  register: __debuglab_outcome

- name: Fail the hosts that have problems, and show the result
  block:
    - name: Fail the hosts that need attention # noqa: run-once[task]
      ansible.builtin.fail:
        msg: This host needs attention; see the table below.
      when: inventory_hostname in __debuglab_outcome.failing
      # If no host fails, run the task only once: Ansible starts a process for each host even to skip a task.
      run_once: "{{ not __debuglab_outcome.failing }}"
  always:
    - name: Pass the summary to AWX # noqa: run-once[task]
      ansible.builtin.set_stats:
        data:
          debuglab: "{{ __debuglab_outcome.summary }}"
        aggregate: false
      run_once: true

    - name: Show the result # noqa: run-once[task]
      debuglab.cuda.run_show:
        run: "{{ __debuglab_run }}"
      run_once: true
