from tests.support.talk import Talk, answered


def test_conversations_are_switched_on_read_and_deleted(run, ask, bot):
    agent = ask("agents set -p default bot --conversations --conversation-days 30")
    assert (agent["conversations"], agent["conversation_days"]) == (True, 30)
    Talk(bot, "ivan", "one").record("My kettle\x1b[2J leaks", answered("Sorry"))
    Talk(bot, "ivan", "two").record("Hello")
    ivans = "-p default --user ivan"
    assert [one["thread"] for one in ask(f"conversations list {ivans}")] == ["two", "one"]
    assert "My kettle\\u001b[2J leaks" in run(f"conversations show {ivans} one").out
    assert "Nothing was changed" in run(f"conversations delete {ivans} one", status=1).err
    assert run(f"conversations delete {ivans} one --yes").out == "Forgot 2 messages.\n"
    assert [one["thread"] for one in ask(f"conversations list {ivans}")] == ["two"]
