---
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

# With async, the installer keeps running if the connection is lost. Installing a driver can break the connection.
- name: Start the installer
  debuglab.cuda.win_installer:
    name: "{{ __windows_common_step.installer.name }}"
    program: "{{ __windows_common_step.installer.program }}"
    arguments: "{{ __windows_common_step.installer.arguments }}"
    package: "{{ __windows_common_step.installer.package | default(omit) }}"
    sha256: "{{ __windows_common_step.installer.sha256 | default(omit) }}"
    signer: "{{ __windows_common_step.installer.signer | default(omit) }}"
    delete_package: "{{ __windows_common_step.installer.delete_package | default(omit) }}"
    creates: "{{ __windows_common_step.installer.creates | default(omit) }}"
    removes: "{{ __windows_common_step.installer.removes | default(omit) }}"
    owner: "{{ __windows_common_step.installer.owner | default(omit) }}"
    timeout: "{{ __windows_common_step.installer.timeout }}"
    reboot_codes: "{{ __windows_common_step.installer.reboot_codes | default(omit) }}"
    reboot_for: "{{ __windows_common_step.installer.reboot_for }}"
    meanings: "{{ __windows_common_step.installer.meanings }}"
    logs: "{{ __windows_common_step.installer.logs | default(omit) }}"
  async: "{{ 0 if ansible_check_mode else __windows_common_step.wait_seconds }}"
  poll: 0
  register: __windows_common_job
  changed_when: ansible_check_mode and __windows_common_job is changed
  vars:
    # A WinRM or SSH session can't pass its credentials on to a file server, so log on with the share's account.
    ansible_become: "{{ __windows_common_step.share_login }}"
    ansible_become_method: ansible.builtin.runas
    ansible_become_flags: logon_type=new_credentials logon_flags=netcredentials_only
    ansible_become_user: "{{ debuglab_share_user | default('') }}"
    ansible_become_password: "{{ debuglab_share_password | default('') }}"

- name: Wait for the installer
  debuglab.cuda.await_installer:
    name: "{{ __windows_common_step.installer.name }}"
    job: "{{ __windows_common_job.ansible_job_id }}"
    boot_id: "{{ __windows_common_step.boot_id }}"
    seconds: "{{ __windows_common_step.wait_seconds }}"
  when: not ansible_check_mode
