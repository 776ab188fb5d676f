import asyncio
import os

from mcp import Client, StdioServerParameters

from tests.support.panel import reply
from tests.support.shop import INJECTION, INJECTION_REWORDED
from tests.support.workspace import DARKCAT


def test_an_agent_reviews_lists_and_reads_but_cannot_decide(shop, panel):
    panel.seat(a=reply(INJECTION), b=reply(INJECTION_REWORDED))
    shop.write({"uncommitted.py": "x = 1\n"})
    server = StdioServerParameters(
        command=DARKCAT, args=["mcp", "--config", str(panel.config)], cwd=shop.path, env=dict(os.environ)
    )

    async def converse():
        async with Client(server) as client:
            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == ["review", "list_open_findings", "show_finding"]
            too_early = await client.call_tool("list_open_findings", {})
            assert too_early.is_error
            assert "no run here yet" in too_early.content[0].text
            reviewed = (await client.call_tool("review", {"intent": "Add a search."})).structured_content
            assert (await client.call_tool("list_open_findings", {})).structured_content == reviewed
            (finding,) = reviewed["findings"]
            shown = (await client.call_tool("show_finding", {"id": finding["id"]})).structured_content
            assert (reviewed["verdict"], shown["line"], len(shown["opinions"])) == ("fail", 10, 2)

    asyncio.run(converse())
    assert all(text in panel.prompts("a")[0] for text in ("uncommitted.py", "def search", "Add a search."))
    assert shop.darkcat("check").returncode == 1
    assert not (shop.path / ".darkcat").exists()
