---
# Each job manages its own runner, from Ubuntu in WSL 1. A runner has no GPU, and a reboot would end the job.
name: Windows

"on":
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: windows-${{ github.ref }}
  cancel-in-progress: true

jobs:
  runner:
    name: ${{ matrix.job }}
    runs-on: ${{ matrix.image }}
    timeout-minutes: 150
    strategy:
      fail-fast: false
      matrix:
        # CUDA 12.9 needs the Visual Studio 2022 of windows-2022. That image also has the larger disk.
        include:
          - {job: settings-winrm, image: windows-2025, connection: winrm, inventory: settings_winrm}
          - {job: settings-ssh, image: windows-2025, connection: ssh, inventory: settings_ssh}
          - {job: install, image: windows-2022, connection: winrm, inventory: install}
          - {job: monitor, image: windows-2022, connection: winrm, inventory: install}
    env:
      INVENTORY: molecule/windows_runner/inventory/${{ matrix.inventory }}.yml
      # WSL sees only these variables. /p translates a Windows path.
      WSLENV: INVENTORY:GITHUB_WORKSPACE/p:RUNNER_TEMP/p
    defaults:
      run:
        shell: wsl-bash {0}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false

      - uses: Vampire/setup-wsl@d1da7f2c0322a5ee4f24975344f67fc0f5baf364 # v7.0.0
        with:
          distribution: Ubuntu-24.04
          # WSL 1 shares the runner's network, so the runner is localhost.
          wsl-version: 1
          additional-packages: git jq make openssh-client python3-venv

      # The Windows checkout can have CRLF and no symbolic links. Ansible also ignores an ansible.cfg in a folder that
      # everybody can write to, as all below /mnt are.
      - name: Copy the commit into WSL, and create the controller's SSH key
        run: |
          git -c safe.directory='*' -C "$GITHUB_WORKSPACE" -c core.autocrlf=false -c tar.umask=022 \
            archive --prefix=debuglab/ HEAD | tar -x -C ~
          mkdir -p ~/results ~/.ssh
          ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519
          cp ~/.ssh/id_ed25519.pub "$RUNNER_TEMP/controller.pub"

      - name: Create the accounts, and turn the firewall on
        shell: powershell
        run: .\.github\scripts\Initialize-Runner.ps1

      - name: Run the bootstrap script twice
        shell: powershell
        run: .\.github\scripts\Enable-RunnerAccess.ps1 -Connection ${{ matrix.connection }}

      # The audit of a new runner fails. Its verdict tells drift from a host that can't be reached or can't be set up.
      - name: Audit the new runner
        run: |
          cd ~/debuglab
          make audit ARGS="-i $INVENTORY -e debuglab_report_dir=$HOME/results/audit" ||
            echo "The audit failed, as it should."
          jq -e '.hosts.runner.verdict == "drifted"' ~/results/audit/report.json

      - name: Provision in check mode, provision twice, verify, and undo
        if: matrix.job != 'monitor'
        timeout-minutes: 120
        run: make -C ~/debuglab windows-own INVENTORY="$INVENTORY"

      - name: Install CUDA and Nsight
        id: nsight
        if: matrix.job == 'monitor'
        timeout-minutes: 100
        run: make -C ~/debuglab provision ARGS="-i $INVENTORY --tags cuda_toolkit,nsight"

      # An installation that failed or hung can still have left a Monitor.
      - name: Record what the Nsight Monitor writes
        if: ${{ !cancelled() && steps.nsight.outcome != 'skipped' }}
        timeout-minutes: 15
        run: |
          cd ~/debuglab
          .venv/bin/ansible-playbook .github/monitor/discover.yml -i "$INVENTORY" -e results="$HOME/results/monitor"

      - name: Collect the results
        if: always()
        run: |
          df -h /mnt/c
          cp -r ~/results "$RUNNER_TEMP"
          logs='/mnt/c/Program Files/debuglab/logs'
          if [ -d "$logs" ]; then cp -r "$logs" "$RUNNER_TEMP/results/installer-logs"; fi

      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: always()
        with:
          name: ${{ matrix.job }}
          path: ${{ runner.temp }}/results
