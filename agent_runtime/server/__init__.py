"""`agent-runtime serve`: the HTTP API, the job queue and the web page."""
