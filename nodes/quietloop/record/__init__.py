"""What a run leaves behind: its tables, its summary and the folder that holds them."""

from typing import Any

FORMAT = 1
"""The version of the folder's layout."""

Summary = dict[str, Any]
"""What `summary.json` holds."""
