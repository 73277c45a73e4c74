---
- name: Check that no other run is testing a new driver on another host
  debuglab.cuda.run_peer:
    run: "{{ __debuglab_run }}"
    peer: "{{ __debuglab_peer }}"
  delegate_to: "{{ __debuglab_peer }}"
  loop: "{{ __debuglab_step.peers }}"
  loop_control:
    loop_var: __debuglab_peer
  vars:
    ansible_ssh_retries: 0
