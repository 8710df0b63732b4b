"""InferSent (Conneau et al. 2017): its tokens, encoder, weights and training."""
