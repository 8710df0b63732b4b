# Check it:  lexicortex check study.yaml
# Run it:    lexicortex run study.yaml
#
# Everything in data/ is SIMULATED, with the `meaning` model planted in the left temporal lobe.
# Replace those files with your own. Paths here start from the folder where you run the command.
name: my-study  # results go to results/my-study/

stimuli: data/stimuli.tsv        # a row for each stimulus: its id and its text
recordings: data/recordings.tsv  # rows for each participant: betas, trials sheet, mask

models:
  meaning: {kind: bow, vectors: data/vectors.txt}  # the mean of GloVe, word2vec or fastText vectors
  # Controls, drawn beside the models. A model shows meaning only if it beats them.
  random: {kind: random}      # knows which word is which, and nothing else
  length: {kind: char-stats}  # knows how many words there are, and how long
  # More kinds:
  # bert: {kind: transformer, model: google-bert/bert-base-uncased}
  # mine: {kind: table, file: data/features.tsv}

regions:
  language:
    atlas: data/atlas.nii.gz  # in the same space as the betas
    labels: data/atlas.tsv
    include: [L_PosTemp, R_PosTemp]  # leave this out to use every label

analyses:
  encoding:
    kind: encoding
    regions: language     # leave this out to use the whole mask
    voxels: 30            # the most stable in each region; `all` if stimuli were not repeated
    split: word-disjoint  # for natural text, use `kfold`
    permutations: 100
    ceilings: repeats     # remove it if stimuli were not repeated
    # metrics: [rank, 2v2, rsa, decoding]
    compare:
      controls: {models: meaning, versus: [random, length]}
