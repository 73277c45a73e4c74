---
# The plan comes from plugins/plugin_utils/subjects/firewall/windows_plan.py.
- name: Remove our rules that differ or are no longer wanted
  community.windows.win_firewall_rule:
    name: "{{ item }}"
    state: absent
  loop: "{{ __debug_firewall_plan.remove }}"

- name: Admit the named clients
  community.windows.win_firewall_rule:
    name: "{{ item.name }}"
    group: "{{ item.group }}"
    description: Managed by debuglab
    direction: in
    action: allow
    enabled: true
    protocol: tcp
    program: "{{ item.program }}"
    localport: "{{ item.localport }}"
    remoteip: "{{ item.remoteip }}"
    profiles: "{{ item.profiles }}"
  loop: "{{ __debug_firewall_plan.rules }}"
  loop_control:
    label: "{{ item.name }}"
