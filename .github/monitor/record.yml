---
# These are more places than capture_monitor.yml watches, to show whether it misses one.
- name: Read the registry and the files
  debuglab.cuda.win_monitor_snapshot:
    user: "{{ desktop_user }}"
    machine_keys:
      - SOFTWARE\NVIDIA Corporation
      - SOFTWARE\WOW6432Node\NVIDIA Corporation
      - SOFTWARE\Microsoft\Windows\CurrentVersion\Run
      - SOFTWARE\WOW6432Node\Microsoft\Windows\CurrentVersion\Run
      - SYSTEM\CurrentControlSet\Control\GraphicsDrivers
      - SYSTEM\CurrentControlSet\Control\Session Manager\Environment
    user_keys:
      - Software\NVIDIA Corporation
      - Software\Microsoft\Avalon.Graphics
      - Software\Microsoft\Windows\CurrentVersion\Run
      - Environment
    machine_folders:
      - '%ProgramData%\NVIDIA*\Nsight*'
      - "{{ monitor_program | win_dirname | win_dirname }}"
    user_folders: [AppData\*\*NVIDIA*, AppData\*\*Nsight*, AppData\*\IsolatedStorage, Documents\*NVIDIA*, Documents\*Nsight*]
    exclude: ["*.exe", "*.dll", "*.pdb", "*.msi", "*.dmp"]
  register: snapshot

- name: Write what is new since the last record
  ansible.builtin.template:
    src: changes.txt.j2
    dest: "{{ results }}/{{ moment }}.txt"
    mode: "0644"
  delegate_to: localhost

- name: Keep the snapshot for the next record
  ansible.builtin.set_fact:
    earlier: "{{ snapshot }}"
