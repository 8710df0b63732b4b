include: "workflow/Snakefile"


# Snakemake ignores the default target of an included file.
rule results:
    default_target: True
    input:
        rules.all.input,
