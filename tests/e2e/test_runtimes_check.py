"""`check` names a planted regression in each runtime's own language."""

import pytest

import news
from harness import Repository, profduel_json


@pytest.mark.parametrize("language", news.PROGRAMS)
def test_check_names_the_planted_regression(tmp_path, language):
    repository = Repository(news.copy(language, tmp_path))
    base = repository.commit()
    news.apply(tmp_path, "regression")
    result = profduel_json("check", "--base", base, cwd=tmp_path, code=1, timeout=600)
    finding = result["findings"][0]
    assert (finding["kind"], finding["function"]) == ("regression", news.RANKING[language])
    assert (tmp_path / finding["file"]).is_file()
