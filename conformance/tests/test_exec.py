"""The `exec:` adapter. test_exec_slow.py has whole runs."""

import pytest

ONE_CASE = ("--filter", "planner.basic.two_buffers", "--shrink-time", 0)
# Puts each buffer after the one before.
BUMP = """awk -F, 'NR == 1 { print $0 ",offset"; next } { print $0 "," end + 0; end += $4 }'"""


@pytest.mark.parametrize("folder", ["plain", "a b'c\"d$(touch made) `touch made`;*\n{out}"])
@pytest.mark.parametrize(
    "command",
    [
        BUMP + " {in} > {out}",
        BUMP + " \"{in}\" > '{out}'",
        BUMP + " {in} > {out}.new && sh -c 'mv {out}.new {out}'",
        BUMP,
    ],
)
def test_paths_are_safe_in_any_quotes(conform, tmp_path, command, folder):
    (tmp_path / folder).mkdir()
    conform(f"exec:{command}", *ONE_CASE, env={"TMPDIR": str(tmp_path / folder)})
    assert sorted(path.name for path in tmp_path.rglob("*")) == sorted([folder, "report.json"])


def test_a_column_appears_only_where_it_is_tested(conform, tmp_path):
    def headers(*arguments):
        (tmp_path / "headers").write_text("")
        target = "exec:head -n 1 {in} >> headers; exit 1 # {out}"
        conform(target, *arguments, "--shrink-time", 0, expect=1)
        return set((tmp_path / "headers").read_text().split()) - {"id,lower,upper,size"}

    assert headers("--lacks", "alignment,pinned") == set()
    assert headers("--filter", "PLAN-8") == {"id,lower,upper,size,alignment"}
    assert headers("--filter", "*.pinned.random") == {"id,lower,upper,size,offset"}


def test_the_capacity_fits(conform, script):
    conform(script("from-the-top"), "--filter", "*.wide.pins,*.pinned.far_*,*.one_buffer")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "needs a command"),
        ("./no-such-planner {in} {out}", "cannot start"),
        ("echo 'unclosed {in} {out}", "cannot be parsed"),
    ],
)
def test_a_command_that_cannot_start_exits_2(run, command, message):
    assert message in run("berth-conform", f"exec:{command}", expect=2).stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("true {in} {out}", "wrote no plan"),
        ("mkfifo {out}", "wrote no plan"),
        ("echo broken >&2; exit 3", "exited with status 3, and printed:\nbroken"),
        (BUMP + "; kill -9 $$", "signal 9"),
        ("cp {in} {out}", "no offset for id 0"),
        ("echo 1,2", "cannot be read"),
        (BUMP + " | sed '$d'", "no row with the id 1"),
        (BUMP + " | sed '$p'", "line 4"),
        (BUMP + "; echo 9,0,1,1,0", "3 rows for 2 buffers"),
        (BUMP + " | sed 's/^1,1,3/1,2,3/'", "came back as"),
        (BUMP + " | sed 's/,0$/,-8/'", "negative"),
        (BUMP + " | sed 's/,1$/,0/'", "both hold bytes [0, 1) at time 1"),
    ],
)
def test_what_went_wrong_is_said(conform, command, message):
    assert message in conform(f"exec:{command}", *ONE_CASE, expect=1)["cases"][0]["message"]


def test_a_real_arena_shows_an_overlap(conform, script):
    target = script(fault="hole-in-whole-words")
    arguments = ("--filter", "*.arena.patterns_survive", "--shrink-time", 0)
    [case] = conform(target, *arguments, expect=1)["cases"]
    assert "in a real arena" in case["message"]


def test_shrinking_stays_with_the_fault_that_was_found(conform):
    target = (
        "exec:[ $(wc -l < {in}) -gt 3 ] && echo overwhelmed || echo another >&2; exit 1 # {out}"
    )
    [case] = conform(target, "--filter", "*.size.one_byte", "--shrink-time", 200, expect=1)["cases"]
    assert "from 180 rows to 3:" in case["message"]


def test_the_planner_does_not_inherit_the_runners_tunables(conform):
    target = f'exec:[ "$GLIBC_TUNABLES" = glibc.malloc.perturb=7 ] && {BUMP}'
    conform(target, *ONE_CASE, env={"GLIBC_TUNABLES": "glibc.malloc.perturb=7"})
