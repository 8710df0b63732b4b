# The demo: a simulated study with a known answer, for the methods of all four papers.
# It downloads nothing.
name: demo

simulate:
  participants: 8
  sentences: 60
  repeats: 4
  signal:  # the truth to be found; every other voxel is noise
    - {model: bow, regions: [L_AntTemp, L_PosTemp], strength: 0.5}
    - {model: gramm, regions: L_IFG, strength: 0.6}
    - {model: length, regions: R_AngG, strength: 0.3}
  runs:  # BOLD time series, in which each word has its own pattern while it is heard
    participants: 5
    tr: 0.5
    signal:
      - {response: word, regions: [L_AntTemp, L_PosTemp, L_IFG], strength: 1}
      - {response: common, regions: [L_AntTemp, L_PosTemp, L_IFG], strength: 0.3}
  spikes:  # single units, during five spoken vowels
    areas:
      STG: {cosine: 40, auditory: 8}
      rAC-MOF: {sharp: 12, unresponsive: 18, silent: 2}

models:
  bow: {kind: bow, vectors: {simulated: vectors.txt}}      # the words' meanings, averaged
  gramm: {kind: gramm, vectors: {simulated: vectors.txt}}  # the same, kept apart by role
  length: {kind: char-stats}                               # a control
  random: {kind: random, dimensions: 50}                   # a control

regions:
  language:
    atlas: {simulated: atlas.nii.gz}
    labels: {simulated: atlas.tsv}
    include: [L_AntTemp, L_PosTemp, L_IFG, R_PosTemp, R_IFG, R_AngG]
    anatomy: {simulated: anatomy.nii.gz}
    anatomy_labels: {simulated: anatomy.tsv}
  temporal:
    atlas: {simulated: atlas.nii.gz}
    labels: {simulated: atlas.tsv}
    include: [L_PosTemp, R_PosTemp]

analyses:
  regions:  # Anderson et al. (2021), with joint fits and ceilings
    kind: encoding
    regions: language
    voxels: 30
    ceilings: repeats
    semipartial:
      primary: [bow, gramm, length]
    joint:
      primary: [bow, gramm, length]
    compare:
      controls: {models: [bow, gramm], versus: [length, random]}
      roles: {models: gramm, versus: bow}

  whole-brain:
    kind: encoding
    models: [bow, random, cross-participant]
    voxels: 100

  similarity:
    kind: similarity

  maps:
    kind: voxelwise
    models: [bow, length]
    regions: language
    permutations: 50

  network:  # Oota et al. (2018)
    kind: mlp
    models: [bow, random]
    regions: temporal
    words: [s001, teacher]
    participants_per_job: 8

  localizer:
    kind: glm
    runs: {simulated: runs.tsv}
    regions: language
    contrasts: {language: sentence - probe}

  timing:  # Vu et al. (2016)
    kind: word-timing
    runs: {simulated: runs.tsv}
    voxels: 200
    semantics: {simulated: vectors.txt}
    t_maps: false

  vowels:  # Tankus et al. (2012)
    kind: unit-tuning
    spikes: {simulated: spikes.tsv}
    trials: {simulated: spike-trials.tsv}
