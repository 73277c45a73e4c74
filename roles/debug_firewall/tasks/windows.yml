---
# The plan comes from plugins/plugin_utils/subjects/firewall/windows_plan.py.
- name: Remove debuglab's firewall rules that are out of date or no longer wanted
  community.windows.win_firewall_rule:
    name: "{{ item }}"
    state: absent
  loop: "{{ __debug_firewall_plan.remove }}"

- name: Add firewall rules that allow the listed clients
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
