"""The HTTP API's messages, which the server and the client share, and the client."""
