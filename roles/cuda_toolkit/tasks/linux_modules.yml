---
- name: Look at the releases that there are now
  debuglab.cuda.plan:
    role: cuda_toolkit
    again: true
  register: __cuda_toolkit_now

- name: Write a modulefile for each
  debuglab.cuda.write_files:
    changes: "{{ __cuda_toolkit_now.modules }}"
  when: __cuda_toolkit_now.modules is not none
