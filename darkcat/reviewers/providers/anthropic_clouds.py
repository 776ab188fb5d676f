"""Claude on Bedrock and Vertex. It is an adapter apart because these clients load all of the SDK."""

from typing import Any

from anthropic import AnthropicBedrock, AnthropicVertex, not_given

from darkcat.reviewers.providers import anthropic_messages
from darkcat.reviewers.providers.call import Call, Channel
from darkcat.reviewers.providers.endings import Ending


def ask(call: Call, channel: Channel) -> Ending:
    route = call.route

    def client(api_key: str | None, **shared: Any) -> AnthropicBedrock | AnthropicVertex:
        if call.reviewer.provider == "bedrock":
            return AnthropicBedrock(api_key=api_key, aws_region=route.region or None, **shared)
        project = route.project or not_given
        return AnthropicVertex(access_token=api_key, region=route.region or "global", project_id=project, **shared)

    return anthropic_messages.ask(call, channel, client)
