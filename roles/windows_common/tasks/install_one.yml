---
- name: Name the installer
  debuglab.cuda.announce_installer:
    name: "{{ __windows_common_step.installer.name }}"
    fetch: "{{ __windows_common_step.fetch }}"
  register: __windows_common_announced
  when: not ansible_check_mode

- name: Download or copy the installer to the host
  when: __windows_common_step.fetch != 'none' and not ansible_check_mode
  vars:
    __windows_common_source: "{{ __windows_common_step.source or lookup('vars', __windows_common_step.variable) | trim }}"
    __windows_common_proxy: "{{ debuglab_proxy | default('', true) }}"
  block:
    - name: Download the installer to the controller's cache
      debuglab.cuda.download:
        url: "{{ __windows_common_source }}"
        sha256: "{{ __windows_common_step.sha256 }}"
      register: __windows_common_download
      when: __windows_common_step.fetch == 'cache'

    - name: Create the folder for installers
      ansible.windows.win_file:
        path: "{{ __windows_common_step.folder }}"
        state: directory

    - name: Copy the installer from the controller
      ansible.windows.win_copy:
        src: "{{ __windows_common_download.path | default(__windows_common_source) }}"
        dest: "{{ __windows_common_step.installer.package }}"
      diff: false
      when: __windows_common_step.fetch != 'host'

    - name: Download the installer on the host
      ansible.windows.win_get_url:
        url: "{{ __windows_common_source }}"
        dest: "{{ __windows_common_step.installer.package }}"
        proxy_url: "{{ __windows_common_proxy or omit }}"
        proxy_username: "{{ __windows_common_proxy | urlsplit('username') | default('', true) | urldecode or omit }}"
        proxy_password: "{{ __windows_common_proxy | urlsplit('password') | default('', true) | urldecode or omit }}"
        force: false
        url_timeout: 120
      no_log: "{{ __windows_common_step.has_secret }}"
      register: __windows_common_fetched
      ignore_errors: true
      when: __windows_common_step.fetch == 'host'

    - name: Fail if the host could not download the installer
      ansible.builtin.fail:
        msg: >-
          {{ __windows_common_step.installer.name }} can't be downloaded.
          {{ '' if __windows_common_step.has_secret else __windows_common_fetched.msg }}
          Check the host's network and debuglab_proxy,
          or set the installer's location in {{ __windows_common_step.variable }}.
      when: __windows_common_fetched is failed

# A GPU job may have started during the download.
- name: Check again that no job blocks the driver change
  debuglab.cuda.plan:
    role: nvidia_driver
  when: __windows_common_step.installer.reboot_for == 'driver.version' and not ansible_check_mode

- name: Start the installer, with the inventory's own become settings
  ansible.builtin.include_tasks: start_installer.yml
  when: not __windows_common_step.share_login

# A WinRM or SSH session can't pass its credentials on to a file server, so log on with the share's account.
- name: Start the installer from a share
  ansible.builtin.include_tasks: start_installer.yml
  when: __windows_common_step.share_login
  vars:
    ansible_become: true
    ansible_become_method: ansible.builtin.runas
    ansible_become_flags: logon_type=new_credentials logon_flags=netcredentials_only
    ansible_become_user: "{{ debuglab_share_user }}"
    ansible_become_password: "{{ debuglab_share_password | default('') }}"

- name: Wait for the installer
  debuglab.cuda.await_installer:
    name: "{{ __windows_common_step.installer.name }}"
    job: "{{ __windows_common_job.ansible_job_id }}"
    boot_id: "{{ __windows_common_step.boot_id }}"
    began: "{{ __windows_common_announced.began }}"
    seconds: "{{ __windows_common_step.wait_seconds }}"
  when: not ansible_check_mode
