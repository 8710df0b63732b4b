"""Cross-validated encoding of response patterns.

`pattern_ridge` turns a model's features into ridge operators for each fold and penalty.
`engine.select_penalty` selects a fold's penalty, and `engine.score_operators` scores its test
stimuli. `steps` has the steps that take all participants, and `api` is the Python interface.
"""
