"""Plain typed data that the stages exchange. Imports nothing else of turnloom.

Records are stored in workspaces and releases, so a new field needs a default and none is ever renamed.
"""
