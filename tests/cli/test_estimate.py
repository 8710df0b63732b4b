from lexicortex.cli.check import PendingJob, describe_estimate


def test_work_is_shared_among_cores_but_one_job_is_not():
    jobs = [PendingJob("fit", 2, 595, 3000, True)] * 12 + [PendingJob("report", 1, 0, 1200, True)]
    count, time, memory = describe_estimate(jobs, 4, 16_000)
    assert count == "Jobs: 13 (fit 12, report 1)."
    assert "roughly 60 min (longest job: fit)" in time
    assert "3.0 GB" in memory
    assert "10 min" in list(describe_estimate(jobs, 1000, 16_000))[1]


def test_insufficient_memory_and_unknown_sizes_are_reported():
    *_, memory, size_note = describe_estimate([PendingJob("fit", 1, 0, 9000, False)], 1, 8000)
    assert "may not be enough" in memory
    assert "size of 1 job(s) is guessed" in size_note
