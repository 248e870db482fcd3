format: jb-book
root: notebooks/home
parts:
  - caption: Start
    chapters:
      - file: notebooks/what_held_up
  - caption: Choosing outliers
    chapters:
      - file: notebooks/two_moons
      - file: notebooks/protection_metrics
      - file: notebooks/rejection
      - file: notebooks/calibrated_networks
      - file: notebooks/fgs_adversaries
      - file: notebooks/sound
  - caption: Breaking detectors
    chapters:
      - file: notebooks/six_detectors
      - file: notebooks/corrupted_inputs
      - file: notebooks/end_to_end_attack
      - file: notebooks/robustness_tradeoff
      - file: notebooks/break_these_detectors
  - caption: Beyond the papers
    chapters:
      - file: notebooks/resize_artefact
      - file: notebooks/composing_outliers
      - file: notebooks/robust_detection
      - file: notebooks/own_data
      - file: notebooks/own_method
  - caption: Reference
    chapters:
      - file: book/networks
      - file: book/rerunning
      - file: book/paper_results
      - file: book/metrics
      - file: book/hardware
      - file: book/commands
      - file: book/data
      - file: book/detectors
      - file: book/departures
      - file: book/speed
      - file: book/teaching
      - file: book/publishing
      - file: book/glossary
      - file: book/api
      - file: book/code_map
      - file: book/bibliography
