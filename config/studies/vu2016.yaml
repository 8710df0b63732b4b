# Vu et al. (2016), "Using precise word timing information improves decoding accuracy in a
# multiband-accelerated multimodal reading experiment", with the paper's settings.
# Supply data/runs.tsv: five sessions of ten motion-corrected, co-registered runs for each
# participant and `condition` (3T, 7T), with each run's events (`word`, `trial`).
name: vu2016

analyses:
  timing: &timing
    kind: word-timing
    runs: data/runs.tsv
    downsample: [1, 2, 4]  # TRs of 0.5, 1 and 2 s
    train_sessions: 2
    voxels: 10000
    min_ratio: 1.1
    min_cluster: 10
    frequent_words: 7
    permutations: 1000
    # The paper used ratings of 21 features. Those of Binder et al. (2016) stand in for them.
    semantics:
      file:
        url: https://www.neuro.mcw.edu/representations/word_ratings.zip
        member: WordSet1_Ratings.xlsx
      id: Word
      columns: "Vision:Arousal"
      duplicates: mean
      empty: 0

  # For comparison with the paper alone: this decodes above chance even where all words evoke the
  # same response, its F ratio is significant in pure noise, and its confusions follow meaning
  # wherever sentences have topics.
  as-published:
    <<: *timing
    common_response: keep
    onsets: rounded
    ratio_chance: 1
    group_test: t-test
    confusion_test: published
    t_maps: false
