# allennlp is archived and needs torch 1.12, so ELMo runs in an environment of its own.
channels:
  - conda-forge
dependencies:
  - python=3.10
  - pytorch=1.12.1=cpu*
  - torchvision=0.13.0=cpu*
  - numpy=1.23
  - jsonnet
  - setuptools<70
  - pip
  - pip:
      - allennlp==2.10.1
