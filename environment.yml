name: vimenc
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python =3.14
  - pip
  # The libraries come from PyPI, since conda-forge's torch is older than pyproject.toml asks for.
  - pip:
      - --editable .
