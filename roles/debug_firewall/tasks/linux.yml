---
# The plan comes from plugins/plugin_utils/subjects/firewall/linux_plan.py.
- name: Install nft
  debuglab.cuda.role_packages:
    role: debug_firewall
  when: __debug_firewall_plan.add_packages

- name: Write the firewall rules to /etc/debuglab, and install files/debuglab-firewall.service
  debuglab.cuda.write_files:
    changes: "{{ __debug_firewall_plan.files }}"
  when: __debug_firewall_plan.files is not none

- name: Delete debuglab's old rules from nftables
  ansible.builtin.command:
    argv: [nft, --file, "-"]
    stdin: "{{ __debug_firewall_plan.deletions }}"
  changed_when: true
  when: __debug_firewall_plan.deletions != ""

- name: Restart the firewall service of debuglab to load the rules
  ansible.builtin.systemd_service:
    name: "{{ __debug_firewall_plan.service }}"
    state: restarted
  when: __debug_firewall_plan.service is not none and not ansible_check_mode

- name: Load the rules on a host without systemd
  ansible.builtin.command:
    argv: [nft, --file, "{{ item }}"]
  changed_when: true
  loop: "{{ __debug_firewall_plan.load }}"

- name: Add or remove the ufw rules that allow the clients
  community.general.ufw:
    rule: allow
    proto: tcp
    from_ip: "{{ item.source }}"
    to_port: "{{ item.port }}"
    comment: debuglab
    delete: "{{ item.delete }}"
  loop: "{{ __debug_firewall_plan.ufw }}"
  loop_control:
    label: "{{ item.source }} to {{ item.port }}"

- name: Add or remove the firewalld rules that allow the clients
  ansible.posix.firewalld:
    zone: "{{ item.zone }}"
    rich_rule: "{{ item.rule }}"
    state: "{{ 'disabled' if item.delete else 'enabled' }}"
    permanent: true
    immediate: true
  loop: "{{ __debug_firewall_plan.firewalld }}"
  loop_control:
    label: "{{ item.source }} to {{ item.port }} in {{ item.zone }}"

- name: Remove nft, if this role installed it
  debuglab.cuda.role_packages:
    role: debug_firewall
  when: __debug_firewall_plan.remove_packages
