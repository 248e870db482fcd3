format: jb-book
root: book/index
parts:
  - caption: Choosing outliers
    chapters:
      - file: notebooks/two_moons
      - file: notebooks/protection_metrics
      - file: notebooks/rejection
      - file: notebooks/calibrated_networks
      - file: notebooks/fgs_adversaries
  - caption: Reference
    chapters:
      - file: book/rerunning
      - file: book/data
      - file: book/detectors
      - file: book/departures
      - file: book/speed
      - file: book/api
      - file: book/bibliography
