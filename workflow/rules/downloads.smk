# Fills `resources/`.
#
# Only a missing file has a job. So neither `--forceall` nor a new version of the library downloads
# a file again, and a user without a network can copy the file there.

from lexicortex.execution.layout import DOWNLOAD_DIRECTORY
from lexicortex.study.downloads import find_missing_members, find_missing_sources, strip_member


def get_download_source(wildcards):
    sources = {source.path: source for source in map(strip_member, context.downloads.values())}
    return sources[DOWNLOAD_DIRECTORY / wildcards.file]


def get_archive_member(wildcards):
    return context.downloads[DOWNLOAD_DIRECTORY / wildcards.file]


rule fetch:
    """Download one file, and record its URL and checksum."""
    output:
        download="resources/{file}",
        record="resources/{file}.source.json",
    log:
        "<results>/logs/fetch/{file}.log",
    wildcard_constraints:
        file=match_any(find_missing_sources(context.downloads.values())),
    localrule: True
    params:
        source=get_download_source,
    script:
        "../scripts/downloads/fetch.py"


rule unpack:
    """Extract one file from a downloaded archive."""
    input:
        archive=lambda wildcards: strip_member(get_archive_member(wildcards)).path,
    output:
        extracted="resources/{file}",
    log:
        "<results>/logs/unpack/{file}.log",
    wildcard_constraints:
        file=match_any(find_missing_members(context.downloads.values())),
    localrule: True
    params:
        member=lambda wildcards: get_archive_member(wildcards).member,
    script:
        "../scripts/downloads/unpack.py"
