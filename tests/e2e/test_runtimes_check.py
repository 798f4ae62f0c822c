"""`check` names a planted regression in each runtime's own language."""

import news
import pytest
from harness import Repository, profduel_json

LEAST_BUDGETS = {"go": 5, "rust": 5, "node": 10, "python": 12, "jvm": 40}


@pytest.mark.parametrize("language", news.PROGRAMS)
def test_check_names_the_planted_regression(tmp_path, language):
    repository = Repository(news.copy(language, tmp_path))
    with (tmp_path / ".profduel.yml").open("a") as config:
        config.write("warmup: 600\n")
    base = repository.commit()
    news.rank_everything(tmp_path)
    # On a busy machine a short budget holds too few starts, and the verdict says so.
    for factor in 1, 3, 9:
        flags = ["--base", base, "--budget", f"{LEAST_BUDGETS[language] * factor}s"]
        result = profduel_json("check", *flags, cwd=tmp_path, code=(1, 3), timeout=900)
        if result["verdict"] != "inconclusive":
            break
    finding = result["findings"][0]
    assert (finding["kind"], finding["function"]) == ("regression", news.RANKING[language])
    assert finding["in_repository"] and (tmp_path / finding["file"]).is_file()
