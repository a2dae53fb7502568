"""Test tools: stubs that the agent can call, with scripted replies and recorded calls."""
