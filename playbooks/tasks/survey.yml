---
- name: Survey the host and run the checks
  debuglab.cuda.run_survey:
    run: "{{ __debuglab_run }}"
  register: __debuglab_surveyed
  # Continue after any error on one host, so that the report is still written. It lists that host as unreachable.
  ignore_errors: true # noqa: ignore-errors
