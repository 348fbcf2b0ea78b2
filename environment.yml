# Python comes from conda-forge, and everything else from pyproject.toml.
name: logitlab
channels:
  - conda-forge
dependencies:
  - python=3.15
  - pip
  - pip:
      - --editable .
