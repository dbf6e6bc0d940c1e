import os

# The frameworks under test must report to nobody. They read these as they are imported.
os.environ.update(LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false", AGNO_TELEMETRY="false")
# A hook takes its project from here, and the tests may well be run from within Claude Code.
os.environ.pop("CLAUDE_PROJECT_DIR", None)
