---
- name: Plan again, with the CUDA releases that are now installed
  debuglab.cuda.plan:
    role: cuda_toolkit
    again: true
  register: __cuda_toolkit_now

- name: Write or remove the modulefile of each CUDA release
  debuglab.cuda.write_files:
    changes: "{{ __cuda_toolkit_now.modules }}"
  when: __cuda_toolkit_now.modules is not none
