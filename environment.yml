name: bayescheck
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:
      - pymc
      - arviz
      - numpy
      - pandas
      - -e .[dev]
