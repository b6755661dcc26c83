# The libraries of every job under --sdm conda. sigweave itself comes from the host's installation.
channels:
  - conda-forge
dependencies:
  - python=3.15
  - pip
  - pip:
      - filelock==4.7.0
      - isal==1.9.1
      - jinja2==3.1.6
      - llvmlite==0.50.0
      - matplotlib==3.11.2
      - numba==0.68.1
      - numpy==2.5.5
      - pandas==3.1.2
      - platformdirs==4.16.0
      - plotly==7.3.0
      - pyarrow==27.0.0
      - pysam==0.24.1
      - scipy==1.18.1
      - xopen==2.1.0
      - zlib-ng==1.1.0
