---
# The plan comes from plugins/plugin_utils/subjects/toolkit/linux_plan.py.
- name: Install or remove the toolkit in the conda folder
  debuglab.cuda.conda_folder:
    prefix: "{{ __cuda_toolkit_plan.conda.prefix }}"
    packages: "{{ __cuda_toolkit_plan.conda.packages }}"
    releases: "{{ __cuda_toolkit_plan.conda.releases }}"
    force: "{{ __cuda_toolkit_plan.conda.force }}"
  when: __cuda_toolkit_plan.conda is not none

- name: Install or remove the toolkit with the system's packages
  ansible.builtin.include_tasks: linux_packages.yml
  when: __cuda_toolkit_plan.packages is not none

# Use the first plan on purpose. A release that became unwanted during this role is removed later, after a new plan has
# checked the host for running jobs.
- name: Remove the CUDA releases that the inventory does not list
  debuglab.cuda.toolkit_removal:
    releases: "{{ __cuda_toolkit_plan.surplus }}"
  when: __cuda_toolkit_plan.surplus | length > 0

- name: Update the modulefiles
  ansible.builtin.include_tasks: linux_modules.yml
  when: __cuda_toolkit_plan.has_modules or __cuda_toolkit_plan.modules is not none
