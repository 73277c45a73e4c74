---
# The plan comes from plugins/plugin_utils/subjects/toolkit/linux_plan.py.
- name: Fill the folder from conda-forge
  debuglab.cuda.conda_folder:
    prefix: "{{ __cuda_toolkit_plan.conda.prefix }}"
    packages: "{{ __cuda_toolkit_plan.conda.packages }}"
    releases: "{{ __cuda_toolkit_plan.conda.releases }}"
    force: "{{ __cuda_toolkit_plan.conda.force }}"
  when: __cuda_toolkit_plan.conda is not none

- name: Install it from packages
  ansible.builtin.include_tasks: linux_packages.yml
  when: __cuda_toolkit_plan.packages is not none

# As first planned: a release that has only now become surplus waits for a plan that has seen to the host's jobs.
- name: Remove the releases that are not listed
  debuglab.cuda.toolkit_removal:
    releases: "{{ __cuda_toolkit_plan.surplus }}"
  when: __cuda_toolkit_plan.surplus | length > 0

- name: Keep the modulefiles
  ansible.builtin.include_tasks: linux_modules.yml
  when: __cuda_toolkit_plan.has_modules or __cuda_toolkit_plan.modules is not none
