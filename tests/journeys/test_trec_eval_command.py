"""`rocsweep trec_eval` against the outputs that trec_eval ships."""

import pytest

CALLS = {
    "out.test": "qrels.test results.test",
    "out.test.a": "-m all_trec qrels.test results.test",
    "out.test.aq": "-m all_trec -q qrels.test results.test",
    "out.test.aqc": "-m all_trec -q -c qrels.test results.trunc",
    "out.test.aqcM": "-m all_trec -q -c -M100 qrels.test results.trunc",
    "out.test.aql": "-m all_trec -q -l2 qrels.rel_level results.test",
}


@pytest.mark.parametrize("name", CALLS)
def test_the_bytes_are_trec_evals_for_the_measures_that_are_here(
    reference, command, monkeypatch, name
):
    monkeypatch.chdir(reference / "trec")
    done = command("trec_eval", *CALLS[name].split())
    lacking = (
        tuple(done.err.partition("not here: ")[2].partition(".\n")[0].split(", "))
        if done.err
        else ()
    )
    known = (reference / "trec/v10.0" / name).read_text().splitlines(keepends=True)
    assert done.out == "".join(line for line in known if not line.startswith(lacking))


@pytest.fixture
def files(tmp_path):
    (tmp_path / "qrels").write_text("1 0 a 1\n2 0 b 1\n")
    (tmp_path / "run").write_text("1 Q0 x 1 2 mine\n1 Q0 a 2 1 mine\n")
    return tmp_path / "qrels", tmp_path / "run"


def test_without_c_the_mean_is_over_the_answered_queries_and_that_is_said(command, files):
    done = command("trec_eval", "-m", "P.10,2", "-m", "recip_rank", *files)
    assert done.out.split() == [
        "recip_rank",
        "all",
        "0.5000",
        "P_2",
        "all",
        "0.5000",
        "P_10",
        "all",
        "0.1000",
    ]
    assert "Left out 1 judged query" in done.err
    assert command("trec_eval", "-c", "-m", "recip_rank", *files).out.split()[2] == "0.2500"
    assert command("trec_eval", "-qn", "-m", "map", *files).out.split() == ["map", "1", "0.5000"]


@pytest.mark.parametrize("lacking", [["-m", "infAP"], ["-m", "ndcg.1=2"], ["-Z", "x"]])
def test_a_measure_or_flag_that_is_not_here_is_refused_by_name(command, files, lacking):
    done = command("trec_eval", *lacking, *files)
    assert (done.status, done.out) == (2, "")
    assert lacking[lacking[0] == "-m"] in done.err
