---
- name: Build a kernel, and stop at a breakpoint in it with the debugger
  debuglab.cuda.prove:
  register: __debuglab_proof
  # A debugger test that ran and failed is recorded on the host, and the next survey reports it. So the task fails only
  # if the test could not run.
  failed_when: __debuglab_proof is failed and 'proven' not in __debuglab_proof
