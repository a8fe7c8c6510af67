def test_simulate_prints_the_notes_on_its_input(counting, cli, tmp_path):
    (tmp_path / "people.csv").write_text(
        "participant,word,objects,response\n1,dax,cup hat,cup\n1,wug,cup hat,\n"
    )
    counting.write_text(
        '[environment]\nkind = "experiment"\nresponses = "people.csv"\n'
        '[[cohort]]\nstrategy = "counting"\nlearners = 5\n'
    )
    status, _, errors = cli("simulate", counting, "--plugins", "plugins", "--out", "new.csv")
    assert status == 0, errors
    assert errors.count("1 of 2 questions have no response") == 1
    assert "cohort.counting.learners is not used" in errors
