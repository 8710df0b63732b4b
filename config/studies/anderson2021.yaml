# Anderson et al. (2021), "Deep artificial neural networks reveal a distributed cortical network
# encoding propositional sentence-level meaning", with the paper's settings.
# Supply the four files under data/ (config/README.md describes them). The rest is downloaded.
name: anderson2021

stimuli: data/stimuli.tsv        # the 240 sentences, with `roles`
recordings: data/recordings.tsv  # betas for each repeat of each sentence

models:
  infersent:
    kind: infersent
    vectors: &glove
      url: http://nlp.stanford.edu/data/glove.840B.300d.zip
      member: glove.840B.300d.txt
    weights: {url: "https://dl.fbaipublicfiles.com/infersent/infersent1.pkl"}
  seq: {kind: seq, vectors: *glove}
  gramm: {kind: gramm, vectors: *glove}
  bow: {kind: bow, vectors: *glove}
  grammar: {kind: grammar}
  char-stats: {kind: char-stats}
  word-overlay: {kind: word-overlay}
  elmo:
    kind: elmo
    options:
      url: https://allennlp.s3.amazonaws.com/models/elmo/2x4096_512_2048cnn_2xhighway/elmo_2x4096_512_2048cnn_2xhighway_options.json
    weights:
      url: https://allennlp.s3.amazonaws.com/models/elmo/2x4096_512_2048cnn_2xhighway/elmo_2x4096_512_2048cnn_2xhighway_weights.hdf5
  bert:
    kind: transformer
    model: google-bert/bert-large-uncased
    layers: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24]
  attribute:  # the experiential ratings of Binder et al. (2016)
    kind: seq
    words: content
    vectors:
      file:
        url: https://www.neuro.mcw.edu/representations/word_ratings.zip
        member: WordSet1_Ratings.xlsx
      id: Word
      columns: "Vision:Arousal"
      duplicates: mean  # "used" was rated as a verb and as an adjective
      empty: 0          # verbs and adjectives lack a few attributes
    aliases: {listened: listened (to), spoke: spoke (to)}

regions:
  # This copy of the Destrieux atlas is in MNI space. For betas in another space (the authors' are
  # in Talairach), give your own atlas and labels here, with their `space`.
  cortex:
    atlas: &destrieux
      url: &archive https://www.nitrc.org/frs/download.php/11942/destrieux2009.tgz
      member: destrieux2009_rois_lateralized.nii.gz
    labels: &destrieux-labels
      url: *archive
      member: destrieux2009_rois_labels_lateralized.csv
    space: MNI
    merge: true
    exclude: [L Pole_occipital, R Pole_occipital, L S_calcarine, R S_calcarine]
  language:
    atlas: data/parcels.nii.gz  # the 16 parcels of Fedorenko et al. (2010)
    space: MNI  # as published; change it once you have brought them into the betas' space
    labels: data/parcels.tsv
    anatomy: *destrieux  # Table 1
    anatomy_labels: *destrieux-labels

analyses:
  similarity:  # Figure 3
    kind: similarity
    models:
      [infersent, elmo.all, bert.L12, seq, gramm, bow, attribute, grammar, char-stats, word-overlay]
    permutations: 1000

  cortex:  # Figures 6 and 9
    kind: encoding
    models: [infersent, seq, gramm, bow, grammar, char-stats, word-overlay, elmo, elmo.all, bert,
             attribute, cross-participant]
    regions: cortex
    voxels: 500
    penalties: [1, 10, 100, 1000, 10000, 100000]
    chance: 0.5  # as published; the default, `measured`, is the safer test
    group_test: signed-rank  # likewise: the default also generalizes over stimuli
    test_cross_participant: true  # likewise
    permutations: 100
    permute: &primary [infersent, seq, gramm, bow, grammar]
    semipartial:
      primary: &controlled [infersent, seq, gramm, bow, grammar, char-stats, word-overlay]
      figure9-top: [infersent, elmo.all, bert.L12, attribute, grammar, char-stats, word-overlay]
      figure9-bottom: [cross-participant, infersent, elmo.all, bert.L12, attribute, grammar,
                       char-stats, word-overlay]
    compare:
      figure6: {models: *primary}
      figure9:
        models: &all-but-bert [cross-participant, infersent, elmo, elmo.all, attribute, seq, gramm,
                               bow, grammar, char-stats, word-overlay]
      bert-layers: {models: bert, versus: [infersent, elmo.all]}
    figures:
      figure6-rank: {models: *primary, compare: figure6}
      figure6-semipartial: {models: *primary, metric: "semipartial:primary"}
      figure9-rank: {models: *all-but-bert, compare: figure9}

  rois:  # Figures 7 and 8, Tables 1 and 2
    kind: encoding
    models: *controlled
    regions: language
    voxels: 50
    penalties: [1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000]
    chance: 0.5
    group_test: signed-rank
    permutations: 0
    semipartial:
      primary: *controlled
    compare:
      figure7: {models: infersent, versus: [seq, gramm, bow, grammar]}
    figures:
      figure7: {models: *primary}
      figure8: {models: *primary, metric: "semipartial:primary"}
