"""What the load drivers give each round."""

from harness import Repository, profduel_json


def test_both_commands_get_the_round_and_environments_of_one_size(tmp_path):
    log = tmp_path / "starts"
    repository = Repository(tmp_path / "repository")
    repository.write(
        "work.sh",
        f"echo $PROFDUEL_ROUND $(env | grep -v ^OLDPWD= | wc -c) >> {log}\n"
        "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done\n",
    )
    repository.write(".profduel.yml", "run: sh work.sh\nbudget: 1s\n")
    repository.commit()
    repository.git("switch", "-q", "-c", "change")
    repository.write("notes", "harmless")
    repository.commit()
    profduel_json("check", cwd=repository.path, code=(0, 1, 3))

    pilot, *starts = [tuple(map(int, line.split())) for line in log.read_text().splitlines()]
    offsets = [(number, size % 4096) for number, size in starts]
    assert pilot[0] == 0
    assert [number for number, _ in offsets[:4]] == [1, 1, 2, 2]
    assert offsets[0] == offsets[1] and offsets[2] == offsets[3]
    assert offsets[0][1] != offsets[2][1]
