# Dependencies are listed in pyproject.toml and pinned in requirements.lock.
name: vtecore
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.15
  - make
  - pip
  - pip:
      - --constraint requirements.lock
      - --editable .[dev]
