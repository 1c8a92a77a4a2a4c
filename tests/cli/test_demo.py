import pytest


@pytest.mark.slow
def test_the_demo_finds_related_words_and_leaves_nothing(rsv, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = rsv("demo")
    neighbours = {line.split()[0]: line.split()[2:] for line in result.out.splitlines()}
    assert result.status == 0
    assert {"two", "four"} & set(neighbours["three"])
    assert {"must", "will", "may"} & set(neighbours["should"])
    assert not list(tmp_path.iterdir())
