import agentlex


def test_a_chain_is_declared_simulated_only_if_its_source_is(directory):
    (directory / "scenes.csv").write_text("utterance,scene\n" + "dog,DOG\ncat,CAT\n" * 2)
    (directory / "lexicon.csv").write_text("word,feature\ndog,DOG\ncat,CAT\n")
    corpus = {"kind": "corpus", "path": "scenes.csv", "lexicon": "lexicon.csv"}
    for source, expected in ((corpus, False), ({"kind": "naming"}, True)):
        environment = {"kind": "chain", "source": source, "limit": 4}
        keys = {"environment": environment, "cohort": [{"strategy": "naming-game"}]}
        assert agentlex.load_scenario(keys).cohorts[0].environment.simulated is expected
