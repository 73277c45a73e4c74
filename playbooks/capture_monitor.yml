---
# ansible-playbook debuglab.cuda.capture_monitor -i INVENTORY --limit PC [-e capture_to=FILE -e capture_seconds=N]
- name: Capture the Nsight Monitor's options
  hosts: "{{ debuglab_hosts | default('all') }}"
  gather_facts: false
  tasks:
    - name: Record what changes while a person sets the Nsight Monitor's options
      debuglab.cuda.capture_monitor:
        dest: "{{ capture_to | default('nsight_monitor_profiles.yml') }}"
        timeout: "{{ capture_seconds | default(900) }}"
