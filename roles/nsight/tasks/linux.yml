---
# The plan comes from plugins/plugin_utils/subjects/nsight/linux_plan.py.
- name: Install or remove the tools in the conda folder
  debuglab.cuda.conda_folder:
    prefix: "{{ __nsight_plan.conda.prefix }}"
    packages: "{{ __nsight_plan.conda.packages }}"
    releases: "{{ __nsight_plan.conda.releases }}"
    force: "{{ __nsight_plan.conda.force }}"
  when: __nsight_plan.conda is not none

- name: Install or remove the packages of the debugger and the profilers
  debuglab.cuda.role_packages:
    role: nsight
  when: __nsight_plan.packages
