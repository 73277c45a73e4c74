---
namespace: debuglab
name: cuda
version: 0.2.0
readme: README.md
description: Turn Windows and Linux machines into CUDA debug hosts, prove it, and audit them for drift
authors: [The debuglab authors]
license: [MIT]
tags: [cuda, nvidia, gpu, debugging, linux, windows]
dependencies:
  ansible.posix: ">=2.0.0"
  ansible.windows: ">=3.2.0"
  community.general: ">=11.0.0"
  community.windows: ">=3.0.0"
build_ignore:
  - .*
  - Makefile
  - ansible.cfg
  - benchmarks
  - collections
  - dist
  - molecule
  - pyproject.toml
  - reports
  - small
  - src
  - tests
  - tools
