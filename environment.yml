# conda env create -f environment.yml && conda activate oodlib
# The bounds are those of pyproject.toml; a test keeps the two in step.
name: oodlib
channels: [conda-forge, nodefaults]
dependencies:
  - python>=3.11
  - charset-normalizer>=3,<4
  - faiss-cpu>=1.9,<2
  - filelock>=3.13,<5
  - ipykernel>=6.17,<8  # Colab has 6.17
  - jinja2>=3.1,<4
  - jupyter-book>=1.0.4,<2
  - jupytext>=1.16,<2
  - lazy-loader>=0.4,<1
  - matplotlib-base>=3.9,<4
  - mlxtend>=0.23,<1
  - numpy>=2,<3
  - packaging>=23
  - pandas>=2.2,<4
  - papermill>=2.6,<3
  - pillow>=11,<14
  - platformdirs>=4,<5
  - pooch>=1.8,<2
  - pyarrow>=17,<28
  - pyyaml>=6,<7
  - requests>=2.31,<3
  - safetensors>=0.4.5,<1
  - scikit-image>=0.24,<1
  - scikit-learn>=1.5,<2
  - scipy>=1.15,<2
  - seaborn>=0.13.2,<0.14
  - pysoundfile>=0.12,<1
  - pytorch>=2.10,<2.17
  - torchvision>=0.25,<0.30
  - tqdm>=4.66,<5
  - hypothesis>=6.100,<7
  - jupyterlab>=4.2,<5
  - nbconvert>=7.16,<8
  - pytest>=8,<10
  - pytest-xdist>=3.6,<4
  - hatchling>=1.27,<2
  - distributed>=2025.1,<2028
  - pip
  - pip:
      - sphinx-mathjax-offline>=0.0.2,<0.1
      - playwright>=1.45,<2
      - timm>=1.0.17,<2
      - transformers>=5,<6
      - -e .
