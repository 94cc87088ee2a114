# From the top of the checkout: conda env create -f environment.yml && conda activate trackbed
name: trackbed
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  # conda-forge's TensorFlow trails PyPI's, so it comes from pip, with the versions that it was tested with.
  - pip:
      - -c constraints.txt
      - jupyterlab
      - keras
      - tensorflow
      - scipy
      - matplotlib
      - ipywidgets
      - pytest
      - -e .[test,site,dask]
