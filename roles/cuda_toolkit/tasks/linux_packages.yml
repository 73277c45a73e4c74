---
- name: Remove /etc/profile.d/debuglab-cuda.sh and the compiler links
  debuglab.cuda.write_files:
    changes: "{{ __cuda_toolkit_plan.packages.removals }}"
  when: __cuda_toolkit_plan.packages.removals is not none

- name: Install or remove the toolkit's packages
  debuglab.cuda.role_packages:
    role: cuda_toolkit
  when: __cuda_toolkit_plan.packages.due

- name: Plan again, with the new packages
  debuglab.cuda.plan:
    role: cuda_toolkit
    again: true
  register: __cuda_toolkit_installed

- name: Set up the installed toolkit
  when: __cuda_toolkit_installed.system is not none
  block:
    - name: Write files/debuglab-cuda.sh to /etc/profile.d, and link a supported g++ for nvcc
      debuglab.cuda.write_files:
        changes: "{{ __cuda_toolkit_installed.packages.files }}"
      when: __cuda_toolkit_installed.packages.files is not none

    - name: Point /usr/local/cuda to the requested CUDA release
      community.general.alternatives:
        name: cuda
        link: /usr/local/cuda
        path: "{{ __cuda_toolkit_installed.packages.default }}"
        state: selected
      when: __cuda_toolkit_installed.packages.default is not none
