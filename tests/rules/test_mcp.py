import pytest

from loopharness.events import ToolCall, ToolKind
from loopharness.gate.decision import decide


@pytest.mark.parametrize(
    ("name", "arguments", "held"),
    [
        ("mcp__github__merge_pull_request", {"pullNumber": 57}, True),
        ("mcp__github__pull_request_read", {"method": "get_diff"}, False),
        ("mcp__github__create_or_update_file", {"repo": "widget", "path": "a", "branch": "main"}, True),
        ("mcp__cloud__manage_bucket", {"action": "delete"}, True),
        ("mcp__cloud__delete_bucket", {"dry_run": True}, False),
        ("mcp__deploy__list_sites", {}, False),
        ("mcp__supabase__execute_sql", {"query": "drop table users"}, True),
        ("mcp__supabase__execute_sql", {"query": "select 'drop table users'"}, False),
        ("mcp__neon__run_sql_transaction", {"params": {"sqlStatements": ["SELECT 1", "TRUNCATE t"]}}, True),
        ("mcp__desktop__execute_command", {"command": "npm publish"}, True),
        ("mcp__desktop__execute_command", {"command": "npm test"}, False),
        ("mcp__filesystem__write_file", {"path": ".claude/loop/loop.config.md", "content": ""}, True),
        ("mcp__filesystem__write_file", {"path": "src/new.py", "content": "DROP TABLE t"}, False),
        ("mcp__", {"sql": None, "method": 7}, False),
    ],
)
def test_tool_calls(sample, name, arguments, held):
    with sample.entered() as context:
        decision = decide(ToolCall(kind=ToolKind.MCP, name=name, cwd=sample.root, arguments=arguments), context)
    assert bool(decision.held) == held
