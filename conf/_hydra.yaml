# dialrl names its own folders and draws its own display, so Hydra writes and logs nothing.
hydra:
  output_subdir: null
  sweep:
    subdir: .
  job:
    name: dialrl
    chdir: false
  hydra_logging:
    root: null
  job_logging:
    root: null
