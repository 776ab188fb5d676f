"""Any program that reads the prompt on stdin and writes the reply to stdout."""

from darkcat.reviewers.model import Status
from darkcat.reviewers.providers import endings
from darkcat.reviewers.providers.call import Call, Channel
from darkcat.reviewers.providers.endings import Ending
from darkcat.reviewers.providers.process import run


def ask(call: Call, channel: Channel) -> Ending:
    done = run(call, channel, channel.write)
    if done.code == 0:
        return endings.COMPLETE
    fix = "Commands get an empty folder, and only the variables that `env` names."
    return Ending(Status.FAILED, f"the command exited with {done.code}: {done.last_words}. {fix}")
