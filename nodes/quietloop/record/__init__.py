"""What a run leaves behind: its tables, its summary and the folder that holds them."""

FORMAT = 1
"""The version of the folder's layout."""
