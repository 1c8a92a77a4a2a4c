import pytest


@pytest.mark.parametrize(("typed", "meant"), [("trian", "train"), ("neighbours", "neighbors")])
def test_a_mistyped_command_gets_the_one_that_was_meant(rsv, typed, meant):
    result = rsv(typed, "anything")
    assert result.status == 2 and f"did you mean `rsv {meant}`" in result.err


@pytest.mark.parametrize("flag", ["--help", "-h", "--version"])
def test_flags_are_not_taken_for_mistyped_commands(rsv, flag):
    with pytest.raises(SystemExit, match="0"):
        rsv(flag)
