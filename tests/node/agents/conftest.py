import os

# The frameworks under test must report to nobody. They read these as they are imported.
os.environ.update(LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false", AGNO_TELEMETRY="false")
