"""What a check builds, and what each side is given, before anything is measured."""

import pytest
from harness import profduel
from shop import Shop


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path / "shop", "build: touch built\nrun: echo token=$NPM_TOKEN. && false")


def test_build_only_warms_the_cache_and_leaves_the_working_tree(shop):
    assert "Building the base" in profduel("check", "--build-only", cwd=shop.path).stderr
    assert not (shop.path / "built").exists()
    shop.commit()
    assert "cached build of the base" in profduel("check", cwd=shop.path, code=2).stderr


def test_a_registry_token_reaches_the_build_and_not_the_service(shop):
    shop.configure("build: echo $NPM_TOKEN >built")
    said = profduel("check", cwd=shop.path, env={"NPM_TOKEN": "npm_planted"}, code=2).stderr
    assert "token=." in said and "npm_planted" not in said
    assert (shop.path / "built").read_text() == "npm_planted\n"


@pytest.mark.live
def test_a_pointer_on_one_side_only_is_a_warning(tmp_path):
    shop = Shop(tmp_path / "shop")
    shop.write(".profduel.yml", "run: cat data.bin\n")
    shop.write(".gitattributes", "*.bin filter=lfs\n")
    shop.write("data.bin", "version https://git-lfs.github.com/spec/v1\n")
    shop.commit()
    shop.git("config", "filter.lfs.smudge", "sed s/.*/content/")
    flags = "--base", "HEAD", "--budget", "5s", "--shard", "--out", tmp_path / "out"
    # An installed Git LFS has a filter there that would come before this one.
    done = profduel("check", *flags, cwd=shop.path, env={"GIT_CONFIG_NOSYSTEM": 1})
    assert "'data.bin' is a Git LFS pointer" in done.stderr
