from contextlib import closing

import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from pulumi_dbjobs.core.noticeboard import Noticeboard, notices_in


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PULUMI_HOME", str(tmp_path / "home"))
    return tmp_path / "home/dbjobs"


def test_a_programs_notices_outlive_it_until_its_stacks_next_up():
    def run_program(operation):
        with closing(Noticeboard(operation, program_of="shop/dev")) as program:
            program.post("declared")

    run_program("one")
    assert list(notices_in(Noticeboard("one").program_file("shop/dev"))) == ["declared"]
    assert Noticeboard("one").program_file("shop/prod") is Noticeboard("two").program_file("shop/dev") is None
    run_program("two")
    assert Noticeboard("one").program_file("shop/dev") is None


def test_a_notice_reaches_its_own_operation_and_only_while_its_writer_lives():
    with closing(Noticeboard("one")) as writer:
        writer.post({"job": "é\n"})
        assert list(Noticeboard("one").from_others()) == [{"job": "é\n"}]
        assert list(Noticeboard("two").from_others()) == list(writer.from_others()) == []
    assert list(Noticeboard("one").from_others()) == []


def test_each_operation_clears_up_after_the_last(folder):
    for operation in ("one", "two", "three"):
        with closing(Noticeboard(operation)) as board:
            board.post(operation)
    assert [file.read_text() for file in folder.iterdir() if file.stat().st_size] == ['"three"\n']
    assert len(list(folder.iterdir())) <= 2


def test_a_home_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "home").touch()
    with pytest.raises(DbJobsError, match=r"cannot write to .*PULUMI_HOME"):
        Noticeboard("one").post("notice")
