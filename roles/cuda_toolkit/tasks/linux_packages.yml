---
- name: Take the toolkit off the PATH
  debuglab.cuda.write_files:
    changes: "{{ __cuda_toolkit_plan.packages.removals }}"
  when: __cuda_toolkit_plan.packages.removals is not none

- name: Change the toolkit's packages
  debuglab.cuda.role_packages:
    role: cuda_toolkit
  when: __cuda_toolkit_plan.packages.due

- name: Look at the installed toolkits
  debuglab.cuda.plan:
    role: cuda_toolkit
    again: true
  register: __cuda_toolkit_installed

- name: Set them up
  when: __cuda_toolkit_installed.tasks is not none
  block:
    - name: Put the toolkit on the PATH, and give it a compiler
      debuglab.cuda.write_files:
        changes: "{{ __cuda_toolkit_installed.packages.files }}"
      when: __cuda_toolkit_installed.packages.files is not none

    - name: Make the wanted release the default
      community.general.alternatives:
        name: cuda
        link: /usr/local/cuda
        path: "{{ __cuda_toolkit_installed.packages.default }}"
        state: selected
      when: __cuda_toolkit_installed.packages.default is not none
