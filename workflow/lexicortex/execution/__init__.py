"""Running jobs: their paths, logs, resources, and the records of what made each output.

`provenance` computes a job's signature, and `outputs` preserves the files that the user edited.
`find_outdated_outputs` in `workflow/rules/provenance.smk` uses both to decide which jobs run.
"""
