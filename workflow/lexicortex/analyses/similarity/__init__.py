"""The `similarity` analysis: do two models find the same stimuli alike?"""
