# Oota et al. (2018), "fMRI semantic category decoding using linguistic encoding of word
# embeddings", on the recordings of Mitchell et al. (2008).
# Supply data/verbs.csv, or delete that model: a row per noun and a column per verb, from
# http://www.cs.cmu.edu/~tom/science2008/semanticFeatureVectors.html. The rest is downloaded.
name: oota2018

stimuli: config/studies/oota2018/stimuli.tsv        # the 60 nouns
recordings: config/studies/oota2018/recordings.tsv  # the address of each participant's file

models:
  word2vec:
    kind: bow
    vectors: &word2vec
      url: https://github.com/RaRe-Technologies/gensim-data/releases/download/word2vec-google-news-300/word2vec-google-news-300.gz
  verbs: {kind: table, file: data/verbs.csv}
  glove:
    kind: bow
    vectors: &glove {url: "http://nlp.stanford.edu/data/glove.840B.300d.zip"}
  meta:  # for a published meta-embedding instead: {kind: bow, vectors: FILE}
    kind: meta
    vectors: [*word2vec, *glove]
    dimensions: 200
  random: {kind: random}
  fasttext:
    kind: bow
    vectors: {url: "https://dl.fbaipublicfiles.com/fasttext/vectors-english/crawl-300d-2M.vec.zip"}

analyses:
  network:
    kind: mlp
    hidden: 100
    learning_rate: 0.001
    anova_p_values: true  # Tables 3 and 4, as published
    # Figure 1, Table 1, Figures 3 to 5 and Figure 6.
    words: [apartment, key, car, celery, bell, arm, bee, bicycle]
    draw: P2
    slices: [3, 7, 11, 15, 19]

  ridge:  # the linear model, with Mitchell's 500 most stable voxels and leave-two-out accuracy
    kind: encoding
    voxels: 500
    metrics: [rank, 2v2]
