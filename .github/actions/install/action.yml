name: Install oodlib
description: Installs Python, and this checkout with the CPU build of torch.

inputs:
  python-version:
    description: The version of Python.
    default: "3.11"

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v7
      with:
        python-version: ${{ inputs.python-version }}
    # On Linux, pip would take torch's CUDA build: several GB, which can fill a runner's disk.
    - shell: bash
      run: |
        python -m pip install uv
        uv pip install --system --no-cache --torch-backend cpu -e ".[test,lint]"
