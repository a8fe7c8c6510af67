from agentlex.io.data_files import DataFiles


def test_browsing_a_directory_does_not_change_its_checksum(tmp_path):
    def compute_checksums(*new_names):
        for name in new_names:
            (tmp_path / name).write_text(name)
        files = DataFiles(tmp_path)
        files.find(".")
        return files.checksums

    before = compute_checksums("a.csv")
    assert compute_checksums(".DS_Store", "._a.csv", "~$a.xlsx", "Thumbs.db") == before
    assert compute_checksums("b.csv") != before
