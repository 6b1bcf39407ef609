"""Runs the service's processes and its private servers. Nothing here imports Django, so the supervisor stays small."""
