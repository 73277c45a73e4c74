---
- name: Survey the host and run the checks
  debuglab.cuda.verify:
    fail_on_findings: false
  register: __verify_before

- name: Prove that the debugger works on the GPUs
  debuglab.cuda.prove:
  when: __verify_before.proof_due

- name: Check the final state of the host
  debuglab.cuda.verify:
    fail_on_findings: "{{ not ansible_check_mode }}"
