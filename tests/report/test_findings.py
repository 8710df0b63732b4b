import numpy as np

from lexicortex.report.findings import list_findings
from lexicortex.stats import table
from tests.report.studies import make_row


def build_sentences(*rows, **columns):
    results = list_findings(table.tabulate_tests(rows).assign(**columns))
    return [sentence for finding in results for sentence in finding.sentences]


def test_only_what_survives_correction_is_claimed():
    rows = make_row("A", effect=0.2), make_row("B"), make_row("C", p=0.045), make_row("D", p=0.9)
    assert build_sentences(*rows) == [
        "a scored above chance in A and B (effect 0.1 to 0.2; q = 0.002)."
    ]
    [finding] = list_findings(table.tabulate_tests(rows))
    assert finding.summary == "rank · permutation test, n = 8 · 2 of 4 significant"
    assert build_sentences(*rows[2:]) == ["Nothing is significant (the smallest q is 0.09)."]


def test_directions_and_locations_get_separate_sentences():
    rows = [
        make_row("A", versus="b"),
        make_row("A", versus="c"),
        make_row("B", versus="d", effect=-0.3),
    ]
    rows += [make_row("A", versus="e"), make_row("B", versus="e")]
    assert [sentence.partition(" (")[0] for sentence in build_sentences(*rows)] == [
        "a scored below d in B",
        "a scored above b and c in A",
        "a scored above e in A and B",
    ]


def test_a_correlation_is_not_called_a_difference():
    assert build_sentences(make_row("", versus="b", metric="rho"))[0].startswith(
        "a correlated with b ("
    )


def test_conditions_and_trs_are_locations():
    [sentence] = build_sentences(make_row(), make_row("IFG"), condition=["3T", ""], tr=["0.5", "2"])
    assert "in the whole recording (3T, TR 0.5 s) and IFG (TR 2 s) (" in sentence
    assert "chance at TR 2 s (" in build_sentences(make_row(), condition="all", tr="2")[0]
    assert build_sentences(make_row()) == ["a scored above chance (effect 0.1; q = 0.001)."]


def test_notes_and_untested_rows_are_reported():
    rows = make_row("A", note="p is too small"), make_row("B", p=np.nan, note="No voxels.")
    assert build_sentences(*rows)[1:] == [
        "Caution (1 of 2): p is too small.",
        "Not tested (1 of 2): No voxels.",
    ]
    assert build_sentences(rows[1]) == ["Not tested (1 of 1): No voxels."]


def test_significant_effect_whose_interval_includes_zero_is_reported():
    rows = make_row("A"), make_row("B"), make_row("C", p=0.9)
    assert build_sentences(*rows, ci_low=[-0.1, 0.05, -0.1], ci_high=0.2)[1:] == [
        "Caution (1 of 3): the effect's interval includes 0."
    ]


def test_many_results_are_truncated_and_counted():
    sentences = build_sentences(
        *(make_row(f"r{r}", f"m{m}", effect=1 + m) for m in range(10) for r in range(9))
    )
    assert sentences[0].startswith("m9 scored above chance in r0, r1, r2, r3, r4, r5 and 3 more")
    assert sentences[8:] == ["The table has 18 more that are significant."]


def test_semipartial_finding_does_not_claim_added_information():
    claim, meaning = build_sentences(make_row("A"), metric="semipartial:primary")
    assert claim.startswith("a scored above chance in A")
    assert meaning.startswith("This does not show that a model adds information")
    assert len(build_sentences(make_row("A"), metric="gain:primary")) == 1
